"""The program that reads a workbook's cells, in a process with limited memory and time.

The library holds a whole sheet as a rectangle, so a tiny file can ask it for gigabytes, and it
aborts if they are refused. This file runs as a script, and imports nothing of psartm's, so that it
starts quickly. Both pipes carry pickles:

1. It receives a path, the bytes and seconds that it may use, a sheet's name or None, and a number.
2. It sends the names of all sheets, and that number of rows of the named or of each visible sheet.
3. It receives a sheet's name and the number of its header's row. It sends the rows below that in
   lists, of which the last is empty.

In place of any answer, it may send a string that says what went wrong.
"""

import pickle
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple
from xml.etree.ElementTree import iterparse

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

ROWS_AT_ONCE = 200
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Row = tuple[int, list[str]]


class Merge(NamedTuple):
    """Cells that are merged downward. Rows count from 1, and columns from 0."""

    first_row: int
    last_row: int
    column: int


def main() -> None:
    path, memory, seconds, chosen, n_rows = pickle.load(sys.stdin.buffer)
    _limit(memory, seconds)
    workbook = CalamineWorkbook.from_path(path)

    @lru_cache(1)
    def sheet(name: str) -> CalamineSheet:
        try:
            return workbook.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:
            return workbook.get_sheet_by_name(name, load_merged_cells=False)

    starts = {
        own.name: list(islice(_rows(sheet(own.name)), n_rows))
        for own in workbook.sheets_metadata
        if own.typ == SheetTypeEnum.WorkSheet
        and (
            own.name.lower() == chosen.lower()
            if chosen
            else own.visible == SheetVisibleEnum.Visible
        )
    }
    _send((workbook.sheet_names, starts))
    name, header = pickle.load(sys.stdin.buffer)
    try:
        ranges = sheet(name).merged_cell_ranges
        merges = [Merge(top + 1, bottom + 1, left) for (top, left), (bottom, _) in ranges]
    except MergedCellsNotSupported:
        merges = list(_merges_in_ods(path, name))
    rows = _body(_rows(sheet(name)), merges, header)
    while some := list(islice(rows, ROWS_AT_ONCE)):
        _send(some)
    _send([])


def _limit(memory: int, seconds: int) -> None:
    with suppress(ImportError):  # Windows has no such limits.
        from resource import RLIMIT_AS, RLIMIT_CORE, RLIMIT_CPU, setrlimit

        for kind, most in (RLIMIT_CORE, 0), (RLIMIT_CPU, seconds), (RLIMIT_AS, memory):
            with suppress(ValueError, OSError):  # A lower limit may be in force already.
                setrlimit(kind, (most, most))


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    """The filled rows with their numbers, each from the column A to its last filled cell."""
    if sheet.start is None:
        return
    margin = [""] * sheet.start[1]
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for number, values in enumerate(rows, 1):
        if values.count("") < len(values):
            cells = margin + list(map(_text, values))
            while cells and not cells[-1]:
                cells.pop()
            yield number, cells


def _body(rows: Iterator[Row], merges: list[Merge], header: int) -> Iterator[Row]:
    """The rows below the header. Only the first of some merged cells stores what all of them show.

    A row without a cell of its own is part of the row above it, and stays left out.
    """
    header_end = max((own.last_row for own in merges if own.first_row == header), default=header)
    starting: dict[int, list[Merge]] = {}
    for merge in merges:
        starting.setdefault(merge.first_row, []).append(merge)
    shown: dict[Merge, str] = {}
    for number, cells in rows:
        if number <= header_end:
            continue
        shown = {merge: value for merge, value in shown.items() if number <= merge.last_row}
        for merge, value in shown.items():
            cells += [""] * (merge.column + 1 - len(cells))
            cells[merge.column] = value
        for merge in starting.get(number, ()):
            if merge.column < len(cells):
                shown[merge] = cells[merge.column]
        yield number, cells


def _merges_in_ods(path: str, sheet: str) -> Iterator[Merge]:
    """The library does not report the merged cells of this format."""
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        is_chosen = False
        number = 1
        for event, element in iterparse(content, ["start", "end"]):
            if event == "start" and element.tag == f"{_ODS}table":
                is_chosen = element.get(f"{_ODS}name") == sheet
            elif event == "end" and element.tag == f"{_ODS}table-row":
                if is_chosen:
                    yield from _merges_in_row(element, number)
                    number += int(element.get(f"{_ODS}number-rows-repeated", 1))
                element.clear()


def _merges_in_row(row: Any, number: int) -> Iterator[Merge]:
    column = 0
    for cell in row:
        height = int(cell.get(f"{_ODS}number-rows-spanned", 1))
        if height > 1:
            yield Merge(number, number + height - 1, column)
        column += int(cell.get(f"{_ODS}number-columns-repeated", 1))


def _text(value: object) -> str:
    """A cell as CSV would hold it, so that both formats give the same documents."""
    if isinstance(value, CellError):
        return "#N/A"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).replace("\r\n", "\n").replace("\r", " ").strip()


def _send(answer: object) -> None:
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    try:
        main()
    except (CalamineError, OSError, ImportError) as error:
        _send(str(error))

"""The program that reads a workbook's cells, in a process with limited memory and time.

The library holds a whole sheet as a rectangle, so a tiny file can ask it for gigabytes, and it
aborts if they are refused. This file runs as a script, and imports nothing of psartm's, so that it
starts quickly. Both pipes carry pickles:

1. It receives a path, the bytes and seconds that it may use, a sheet's name or None, and a number.
2. It sends the names of all sheets, and that number of rows of the named or of each visible sheet.
3. It receives a sheet's name, and sends that sheet's rows in lists, of which the last is empty.

In place of any answer, it may send a string that says what went wrong.
"""

import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

ROWS_AT_ONCE = 200


def main() -> None:
    path, memory, seconds, chosen, n_rows = pickle.load(sys.stdin.buffer)
    _limit(memory, seconds)
    workbook = CalamineWorkbook.from_path(path)

    @lru_cache(1)
    def sheet(name: str) -> CalamineSheet:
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
    rows = _rows(sheet(pickle.load(sys.stdin.buffer)))
    while some := list(islice(rows, ROWS_AT_ONCE)):
        _send(some)
    _send([])


def _limit(memory: int, seconds: int) -> None:
    with suppress(ImportError):  # Windows has no such limits.
        from resource import RLIMIT_AS, RLIMIT_CORE, RLIMIT_CPU, setrlimit

        for kind, most in (RLIMIT_CORE, 0), (RLIMIT_CPU, seconds), (RLIMIT_AS, memory):
            with suppress(ValueError, OSError):  # A lower limit may be in force already.
                setrlimit(kind, (most, most))


def _rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[str]]]:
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

"""Reading a CSV or TSV file as a table."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from psartm.ingest.sheets.table import (
    HEADER_WITHIN,
    QUOTING_ADVICE,
    Header,
    Row,
    Table,
    find_header,
    numbered_header,
)
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.lines import (
    FIRST_LINE,
    MAX_LINE,
    Line,
    line_error,
    lines_of,
    number_at,
    read_blocks,
)

DELIMITERS = ",;\t"
NO_DELIMITER = "\0"  # No text holds it, so each row is one cell.
MAX_ROW_PARTS = 1_000_000
_QUOTED = re.compile(r'"([^"]*+(?:""[^"]*+)*+)"')
_UTF8 = InputOptions().changed(encoding=None)  # For a file that the user's options do not apply to.


class _EndlessRowError(csv.Error):
    """A quoted row has passed its limit."""


def rough_rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Split lines into rows for a first look at a file. A misplaced quote is no error here."""
    csv.field_size_limit(2 * MAX_LINE)
    for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        yield list(map(str.strip, cells))


def layout_of(lines: Sequence[str], delimiters: str) -> tuple[str, int]:
    """The delimiter and the width of a table without a header: those that most rows agree on."""
    layouts = []
    for delimiter in delimiters:
        widths = Counter(len(row) for row in rough_rows(lines, delimiter) if any(row))
        if delimiter == "\t":  # A lone quote is common in TSV, and would hide the rows after it.
            widths |= Counter(line.count("\t") + 1 for line in lines if "\t" in line)
        for width, rows in widths.items():
            if width > 1 and 2 * rows > widths.total():
                # A comma or a semicolon that a space follows is more likely punctuation.
                tight = sum(line.count(delimiter) - line.count(f"{delimiter} ") for line in lines)
                layouts.append((rows / widths.total(), delimiter == "\t", tight, delimiter, width))
    return max(layouts)[-2:] if layouts else (NO_DELIMITER, 1)


def split_rows(
    path: Path, lines: Iterator[Line], delimiter: str, width: int, is_tsv: bool
) -> Iterator[Row]:
    """Split lines into rows. Most programs do not quote TSV, so there a quote may be plain text.

    A blank line has no cells. That distinguishes it from a line that holds only `""`.
    """
    csv.field_size_limit(2 * MAX_LINE)
    for number, line in lines:
        while '"' in line:
            taken = [line]
            try:
                cells = _quoted_row(taken, lines, delimiter)
                if not (is_tsv and _reads_literally(taken, cells, width)):
                    break
            except csv.Error as error:
                # Every line fits a table of one column, so that must not excuse an endless row.
                may_be_literal = is_tsv and (width > 1 or not isinstance(error, _EndlessRowError))
                if not (may_be_literal and all(_fits(own, width) for own in taken[:-1] or taken)):
                    raise line_error(path, number, f"{error}. {QUOTING_ADVICE}") from error
            # The last of several lines is tried again, since it may open a quoted row of its own.
            *literal, line = taken
            if not literal:
                cells = _literal_row(line, delimiter)
                break
            yield from enumerate((_literal_row(own, delimiter) for own in literal), number)
            number += len(literal)
        else:
            cells = _literal_row(line, delimiter)
        yield number, cells


def _literal_row(line: str, delimiter: str) -> list[str]:
    return list(map(str.strip, line.split(delimiter))) if line.strip() else []


def _quoted_row(taken: list[str], lines: Iterator[Line], delimiter: str) -> list[str]:
    """The row that starts with the one line in `taken`. Any other lines that it needs are added."""
    if (cells := _usual_row(taken, lines, delimiter)) is not None:
        return cells

    def further() -> Iterator[str]:
        yield from taken[1:]
        for _, line in lines:
            taken.append(line)
            yield line

    def row_lines() -> Iterator[str]:
        size, n_cells = len(taken[0]), 1
        yield f"{taken[0].rstrip(' ')}\n"
        for line in further():
            size += len(line) + 1
            if size > MAX_ROW_PARTS:  # The line starts inside quotes, so its odd parts are outside.
                n_cells += "".join(line.split('"')[1::2]).count(delimiter)
            if size > MAX_LINE or max(len(taken), n_cells) > MAX_ROW_PARTS:
                limits = f"{MAX_LINE:,} characters and {MAX_ROW_PARTS:,} lines or cells"
                raise _EndlessRowError(f"a row holds {limits} at most, so a quote may be left open")
            yield f"{line.rstrip(' ')}\n"

    reader = csv.reader(row_lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    return list(map(str.strip, next(reader)))


def _usual_row(taken: list[str], lines: Iterator[Line], delimiter: str) -> list[str] | None:
    """The same row, if it is short and well formed, several times faster than `csv` reads it.

    It takes only lines that surely belong to the row, so that `csv` can go on from there.
    """
    if (cells := _usual_cells(first := taken[0], delimiter)) is not None:
        return cells
    if _usual_cells(f'{first}"', delimiter) is None:  # The line does not end inside quotes.
        return None
    size = len(first)
    for _, line in lines:
        taken.append(line)
        if (size := size + len(line) + 1) >= MAX_ROW_PARTS:
            return None
        if '"' in line and '"' in line.replace('""', ""):
            return _usual_cells("\n".join([own.rstrip(" ") for own in taken]), delimiter)
    return None


def _usual_cells(row: str, delimiter: str) -> list[str] | None:
    """The cells, or None unless each quote belongs to a whole quoted cell."""
    parts = _QUOTED.split(row)
    outside, quoted = '"'.join(parts[::2]), parts[-2::-2]
    cells = outside.split(delimiter)
    if not outside.count('"') == cells.count('"') == len(quoted):
        return None
    return [(quoted.pop().replace('""', '"') if cell == '"' else cell).strip() for cell in cells]


def _reads_literally(lines: list[str], cells: list[str], width: int) -> bool:
    """Whether each line is a row by itself, although their quotes happen to pair up."""
    if width == 1 or not all(_fits(line, width) for line in lines):
        return False
    # Lines that all start with a tab are the indented lines of one text.
    return len(cells) != width or any(line[:1].strip() for line in lines[1:])


def _fits(line: str, width: int) -> bool:
    """Whether a line of TSV is blank, or has so many cells when its quotes mean nothing."""
    has_enough = line.count("\t") >= width - 1
    return not line.strip() or (has_enough and line.rstrip().count("\t") < width)


class DelimitedTable(Table):
    """A CSV or TSV file. Its header is the first line that names the required columns."""

    def __init__(
        self, path: Path, required: Sequence[str], advice: str = "", options: InputOptions = _UTF8
    ) -> None:
        encoding, no_header = options.encoding, options.no_header
        is_tsv = options.format == "tsv" or ".tsv" in map(str.lower, path.suffixes)
        rest = lines_of(path, read_blocks(path, encoding, has_header=not no_header))
        start = list(islice(rest, HEADER_WITHIN))  # The file is read once, since it may be a pipe.
        if no_header:
            delimiter, width = layout_of([line for _, line in start], "\t" * is_tsv or DELIMITERS)
            header = numbered_header(width, required)
            found = f"Its rows have {width} cell{'s' * (width > 1)}"
        else:
            delimiter, header = _first_header(start, required)
            rows = (cells for d in DELIMITERS for _, cells in _split(start[:2], d))
            widest = max(rows, key=len, default=[])
            found = f"It begins with {', '.join(map(repr, widest)) or 'nothing':.200}"
        if header is None:
            needs = "the column" if no_header else "a header with"
            names = " and ".join(map(repr, required))
            raise InputError(f"{path} needs {needs} {names}. {found}{advice}.")
        width = len(header.names)
        self._delimiter = delimiter if width > 1 else NO_DELIMITER
        is_tsv = delimiter == "\t" if width > 1 else is_tsv
        lines = chain(start[header.line :], rest)
        super().__init__(path, header, split_rows(path, lines, self._delimiter, width, is_tsv))

    def number(self, line: int, cell: str) -> float:
        """A cell as a number. If semicolons divide the cells, the decimal mark is a comma."""
        text = cell.replace(",", ".") if self._delimiter == ";" else cell
        return number_at(self.path, line, text)


def _first_header(start: list[Line], required: Sequence[str]) -> tuple[str, Header | None]:
    """The topmost header, and the delimiter that gives it the most columns."""
    headers = ((d, find_header(_split(start, d), required)) for d in DELIMITERS)
    found = [(delimiter, header) for delimiter, header in headers if header]
    if not found:
        return NO_DELIMITER, None
    return min(found, key=lambda pair: (pair[1].line, -len(pair[1].names)))


def _split(lines: list[Line], delimiter: str) -> list[Row]:
    """Split each line by itself, so that a quote in a title cannot hide the header."""
    return [(n, next(rough_rows([line[:FIRST_LINE]], delimiter), [])) for n, line in lines]

"""Reading a CSV or TSV file as a table."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from psartm.ingest.sheets.quoting import escaped_row
from psartm.ingest.sheets.rows import Layout, RowReader
from psartm.ingest.sheets.table import (
    HEADER_WITHIN,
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
    number_at,
    read_blocks,
)
from psartm.util.messages import some

DELIMITERS = ",;\t"
NO_DELIMITER = "\0"  # No text holds it, so each row is one cell.
_UTF8 = InputOptions().changed(encoding=None)  # For a file that the user's options do not apply to.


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


class DelimitedTable(Table):
    """A CSV or TSV file. Its header is the first line that names the required columns."""

    def __init__(
        self, path: Path, required: Sequence[str], advice: str = "", options: InputOptions = _UTF8
    ) -> None:
        encoding = options.encoding
        no_header = options.no_header
        is_tsv = options.format == "tsv" or ".tsv" in map(str.lower, path.suffixes)
        reader = RowReader(path, read_blocks(path, encoding, has_header=not no_header))
        start = list(islice(reader.lines(), HEADER_WITHIN))
        if no_header:
            delimiters = "\t" if is_tsv else DELIMITERS
            delimiter, width = layout_of([line for _, line in start], delimiters)
            header = numbered_header(width, required)
            found = f"Its rows have {some(width, 'cell')}"
        else:
            delimiter, header = _first_header(start, required)
            split = (cells for d in DELIMITERS for _, cells in _split(start[:2], d))
            widest = max(split, key=len, default=[])
            found = f"It begins with {', '.join(map(repr, widest)) or 'nothing':.200}"
        if header is None:
            needs = "the column" if no_header else "a header with"
            names = " and ".join(map(repr, required))
            raise InputError(f"{path} needs {needs} {names}. {found}{advice}.")
        header_line = start[header.line - 1][1] if header.line else ""
        is_quoted = header_line.startswith('"') and header_line.rstrip().endswith('"')
        body = reader.start.split("\n")[header.line :]
        if header.line and (own := _row_name_delimiter(body, delimiter, header, is_quoted)):
            delimiter = own
            header = header._replace(names=["", *header.names])
        width = len(header.names)
        self._delimiter = delimiter if width > 1 else NO_DELIMITER
        is_tsv = delimiter == "\t" if width > 1 else is_tsv
        layout = Layout(self._delimiter, width, may_be_literal=is_tsv and not is_quoted)
        super().__init__(path, header, reader.rows(start[header.line :], layout))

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


def _row_name_delimiter(
    body: list[str], delimiter: str, header: Header, is_quoted: bool
) -> str | None:
    """The delimiter, if each row begins with a name that has no column in the header.

    R's `write.table` writes so. Without its quotes only tabs count, and not under a single name,
    because the further cell may then be the rest of a text.
    """
    width = len(header.names) + 1
    lines = list(filter(str.strip, body))
    if not is_quoted:
        rows = [line.split("\t") for line in lines[:HEADER_WITHIN]]
        are_longer = all(len(row) == width for row in rows) and any(row[-1].strip() for row in rows)
        return delimiter if delimiter == "\t" and are_longer else None
    if not (lines and lines[0].startswith('"')):
        return None
    for own in DELIMITERS if width == 2 else delimiter:
        escaped = escaped_row(lines, own, width)
        first = escaped[0] if escaped else next(rough_rows(lines, own))
        if len(first) == width and first[-1]:
            return own
    return None


def _split(lines: list[Line], delimiter: str) -> list[Row]:
    """Split each line by itself, so that a quote in a title cannot hide the header."""
    return [(n, next(rough_rows([line[:FIRST_LINE]], delimiter), [])) for n, line in lines]

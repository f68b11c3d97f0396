"""What all tables have in common: a header that names the columns, and the rows under it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from psartm.util.errors import InputError
from psartm.util.lines import line_error, without_filler
from psartm.util.text import MAX_TOKEN, canonical

HEADER_WITHIN = 20  # The header must be among so many rows. Rows above it are left out.
QUOTING_ADVICE = 'Put a cell that holds a delimiter or a " in quotes, and double its own "'

Row = tuple[int, list[str]]  # The line on which it starts, and its cells without outer spaces.

# R, pandas, databases and spreadsheets write an empty cell in these ways. `None` is not among
# them, because it is a common label.
MISSING = {"NA", "N/A", "n/a", "NaN", "nan", "NaT", "<NA>", "NULL", "null", r"\N"}
MISSING |= {"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"}
LONGEST_MISSING = max(map(len, MISSING))  # A cell's length is tested first, to hash no long text.


class Quoted(str):
    """A cell that stood in quotes, and so is text even if it spells one of `MISSING`."""


class Header(NamedTuple):
    """Where a table's rows begin, and what their cells are called."""

    line: int  # It is 0 where the columns are only numbered.
    names: list[str]
    rows_above: int = 0  # The number of rows above the header that look like rows of data.


class Table:
    """Named columns and the rows under them. A subclass finds both in a kind of file."""

    def __init__(self, path: Path, header: Header, body: Iterator[Row]) -> None:
        self.path = path
        self.header = header
        self._body = body
        self.names = header.names
        self.columns = list(map(column_key, header.names))

    def error(self, line: int, cause: object) -> InputError:
        return line_error(self.path, line, cause)

    def is_text(self, mark: str) -> bool:
        """Whether the file shows that a cell which spells one of `MISSING` is text after all."""
        return isinstance(mark, Quoted)

    def column(self, name: str) -> int | None:
        if self.columns.count(column_key(name)) > 1:
            raise self.error(self.header.line, f"two columns are called {name!r}")
        return self.columns.index(column_key(name)) if column_key(name) in self.columns else None

    def rows(self) -> Iterator[Row]:
        """Each row, as wide as the header. Empty rows and repeated headers are left out."""
        width = len(self.names)
        named = max(column for column, name in enumerate(self.columns, 1) if name)
        marked = [f"\N{BOM}{self.names[0]}", *self.names[1:]]  # Joined files keep their BOMs.
        headers = [self.names, marked] if self.header.line else []

        def is_filler(cells: list[str]) -> bool:
            is_empty_text = width == len(cells) == 1  # A lone column's empty cell is saved as "".
            return cells in headers or not (any(cells) or is_empty_text)

        for line, cells in without_filler(self.path, self._body, is_filler):
            if len(cells) < named or any(cells[width:]):
                cause = f"this row has {len(cells)} cells, and the table {width}"
                raise self.error(line, f"{cause}. {QUOTING_ADVICE}")
            yield line, cells + [""] * (width - len(cells))


def column_key(name: str) -> str:
    """A column's name in the form in which names are compared, ignoring case and spacing."""
    return " ".join(canonical(name[:MAX_TOKEN]).casefold().split())


def find_header(start: Sequence[Row], required: Sequence[str]) -> Header | None:
    """The first row that names all required columns. The first required one holds the text."""
    rows = [row for row in start if any(row[1])]
    wanted = list(map(column_key, required))
    for index, (line, cells) in enumerate(rows):
        columns = list(map(column_key, cells))
        if not set(wanted) <= set(columns):
            continue
        main = columns.index(wanted[0]) if wanted else 0
        above = [other for _, other in rows[:index] if _is_filled_like(other, cells, main)]
        below = rows[index + 1][1] if rows[index + 1 :] else []
        if not _is_data(cells, main, above[-1] if above else [], below):
            return Header(line, cells, len(above))
    return None


def numbered_header(width: int, required: Sequence[str]) -> Header | None:
    """The columns 1, 2, 3... of a table without a header, if the required ones are among them."""
    names = [str(column) for column in range(1, width + 1)]
    return Header(0, names) if names and set(map(column_key, required)) <= set(names) else None


def filled_columns(rows: Sequence[Row]) -> list[int]:
    return sorted({column for _, cells in rows for column, cell in enumerate(cells) if cell})


def _is_filled_like(row: list[str], header: list[str], main: int) -> bool:
    """Whether a row above the header looks like data. A title fills only one cell."""
    if len(header) == 1:
        return not row[0].startswith("sep=")
    return len(row) == len(header) and bool(row[main]) and sum(map(bool, row)) > 1


def _is_data(cells: list[str], main: int, above: list[str], below: list[str]) -> bool:
    """Whether a row holds a column's name only by chance, as the numbers around it show."""
    if set(_numbers(cells)) & set(_numbers(above)) & set(_numbers(below or above)):
        return True
    name = cells[main]
    if not (name.isdecimal() and len(name) < 9 and 1 <= int(name) <= len(cells)):
        return False
    # The name may be a column's number. That is a header only if pandas has numbered the columns.
    neighbours = {str(int(name) - 1), str(int(name) + 1)} & set(cells[max(main - 1, 0) : main + 2])
    return not neighbours or not below or main in _numbers(below)


def _numbers(cells: list[str]) -> Iterator[int]:
    return (column for column, cell in enumerate(cells) if cell.isdecimal())

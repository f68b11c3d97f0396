"""Tables in CSV or TSV, as spreadsheets save them."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from psartm.ingest.delimited import (
    DELIMITERS,
    NO_DELIMITER,
    QUOTING_ADVICE,
    layout_of,
    rough_rows,
    split_rows,
)
from psartm.ingest.header import HEADER_WITHIN, Header, Row, find_header, heading, numbered_header
from psartm.ingest.lines import (
    FIRST_LINE,
    Line,
    line_error,
    lines_of,
    number_at,
    read_blocks,
    without_filler,
)
from psartm.util.errors import InputError


def is_sheet(path: Path) -> bool:
    return not {".csv", ".tsv"}.isdisjoint(_suffixes(path))


class Table:
    """Named columns and the rows under them. A subclass finds both in a kind of file."""

    def __init__(self, path: Path, header: Header, body: Iterator[Row]) -> None:
        self.path, self.header, self._body = path, header, body
        self.names = header.names
        self.columns = list(map(heading, header.names))

    def error(self, line: int, cause: object) -> InputError:
        return line_error(self.path, line, cause)

    def column(self, name: str) -> int | None:
        if self.columns.count(heading(name)) > 1:
            raise self.error(self.header.line, f"two columns are called {name!r}")
        return self.columns.index(heading(name)) if heading(name) in self.columns else None

    def rows(self) -> Iterator[Row]:
        """Each row, as wide as the header. Empty rows and repeated headers are left out."""
        width = len(self.names)
        named = max(column for column, name in enumerate(self.columns, 1) if name)
        marked = [f"\N{BOM}{self.names[0]}", *self.names[1:]]  # Joined files keep their marks.
        headers = [self.names, marked] if self.header.line else []

        def is_filler(cells: list[str]) -> bool:
            is_empty_text = width == len(cells) == 1  # A lone column's empty cell is saved as "".
            return cells in headers or not (any(cells) or is_empty_text)

        for line, cells in without_filler(self.path, self._body, is_filler):
            if len(cells) < named or any(cells[width:]):
                cause = f"this row has {len(cells)} cells, and the table {width}"
                raise self.error(line, f"{cause}. {QUOTING_ADVICE}")
            yield line, cells + [""] * (width - len(cells))


class Sheet(Table):
    """A CSV or TSV file. Its header is the first line that names the required columns."""

    def __init__(
        self,
        path: Path,
        required: Sequence[str],
        advice: str = "",
        *,
        encoding: str | None = None,
        no_header: bool = False,
        is_tsv: bool = False,
    ) -> None:
        is_tsv = is_tsv or ".tsv" in _suffixes(path)
        rest = lines_of(path, read_blocks(path, encoding, has_header=not no_header))
        start = list(islice(rest, HEADER_WITHIN))  # The file is read once, since it may be a pipe.
        if no_header:
            delimiter, width = layout_of([line for _, line in start], "\t" * is_tsv or DELIMITERS)
            header = numbered_header(width, required)
            found = f"Its rows have {width} cell{'s' * (width > 1)}"
        else:
            delimiter, header = _first_header(start, required)
            widest = max(
                (cells for d in DELIMITERS for _, cells in _split(start[:2], d)),
                key=len,
                default=[],
            )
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
        """Where cells are divided by semicolons, the decimal mark is a comma."""
        return number_at(
            self.path, line, cell.replace(",", ".") if self._delimiter == ";" else cell
        )


def _suffixes(path: Path) -> list[str]:
    return [suffix.lower() for suffix in path.suffixes]


def _first_header(start: list[Line], required: Sequence[str]) -> tuple[str, Header | None]:
    """The highest header and its delimiter, which is the one that gives it the most columns."""
    headers = ((d, find_header(_split(start, d), required)) for d in DELIMITERS)
    found = [(delimiter, header) for delimiter, header in headers if header]
    if not found:
        return NO_DELIMITER, None
    return min(found, key=lambda pair: (pair[1].line, -len(pair[1].names)))


def _split(lines: list[Line], delimiter: str) -> list[Row]:
    """Each line is split alone, so that a quote in a title cannot hide the header."""
    return [
        (number, next(rough_rows([line[:FIRST_LINE]], delimiter), [])) for number, line in lines
    ]

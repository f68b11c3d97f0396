"""Cutting the lines of a CSV or TSV file into rows."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

from psartm.ingest.sheets.table import QUOTING_ADVICE, Row
from psartm.kernels.cells import usual_rows
from psartm.util.lines import MAX_LINE, Line, LineReader, line_error

MAX_ROW_PARTS = 1_000_000


class _EndlessRowError(csv.Error):
    """A quoted row has passed its limit."""


class RowReader:
    """Reads a file's first lines, and then its rows. The file is read once, as a pipe must be."""

    def __init__(self, path: Path, blocks: Iterable[str]) -> None:
        self._reader = LineReader(path, blocks)
        self._waiting: Iterator[Line] = iter(())  # Lines that have been numbered, and not used.
        self._unread = io.StringIO()  # The text that has been read after those.

    def lines(self) -> Iterator[Line]:
        """The next lines. They are numbered one by one, so that the others remain a text."""
        yield from self._waiting_lines()
        while True:
            if line := self._unread.readline():
                yield from self._reader.numbered(line)
            elif text := self._reader.read():
                self._unread = io.StringIO(text)
            else:
                return

    def rows(self, start: list[Line], delimiter: str, width: int, is_tsv: bool) -> Iterator[Row]:
        """The rows of the lines in `start`, and of those that follow.

        A kernel takes the usual rows. From any other row on, one block is split line by line.
        """
        reader, layout, rest = self._reader, (delimiter, width, is_tsv), ""
        self._waiting = iter(start)
        while True:
            yield from _split_rows(reader.path, self._waiting_lines(), self.lines(), *layout)
            if not (text := self._unread.read() or reader.read(rest)):
                return
            if len(rest) < len(text) < MAX_ROW_PARTS:
                cells, lines, text, is_open = usual_rows(text, delimiter, width, not is_tsv)
                cells, first = list(map(str.strip, cells)), reader.number
                for row, line in enumerate(lines[:-1]):
                    yield first + line, cells[row * width : (row + 1) * width]
                reader.skip(lines[-1], len(lines) - 1)
                if is_open:
                    rest = text
                    continue
            rest, self._waiting = "", reader.numbered(text)

    def _waiting_lines(self) -> Iterator[Line]:
        while line := next(self._waiting, None):
            yield line


def _split_rows(
    path: Path,
    lines: Iterator[Line],
    more: Iterator[Line],
    delimiter: str,
    width: int,
    is_tsv: bool,
) -> Iterator[Row]:
    """Split lines into rows. Most programs do not quote TSV, so there a quote may be plain text.

    A blank line has no cells. That distinguishes it from a line that holds only `""`.
    A row that spans lines takes the further ones from `more`, which may read on.
    """
    csv.field_size_limit(2 * MAX_LINE)
    for number, line in lines:
        while '"' in line:
            taken = [line]
            try:
                cells = _quoted_row(taken, more, delimiter)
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

    def row_lines() -> Iterator[str]:
        size, n_cells = len(taken[0]), 1
        yield f"{taken[0].rstrip(' ')}\n"
        for _, line in lines:
            taken.append(line)
            size += len(line) + 1
            if size > MAX_ROW_PARTS:  # The line starts inside quotes, so its odd parts are outside.
                n_cells += "".join(line.split('"')[1::2]).count(delimiter)
            if size > MAX_LINE or max(len(taken), n_cells) > MAX_ROW_PARTS:
                limits = f"{MAX_LINE:,} characters and {MAX_ROW_PARTS:,} lines or cells"
                raise _EndlessRowError(f"a row holds {limits} at most, so a quote may be left open")
            yield f"{line.rstrip(' ')}\n"

    reader = csv.reader(row_lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    return list(map(str.strip, next(reader)))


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

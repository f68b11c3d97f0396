"""Cutting the lines of a CSV or TSV file into rows."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from psartm.ingest.sheets import quoting
from psartm.ingest.sheets.table import LONGEST_MISSING, MISSING, QUOTING_ADVICE, Quoted, Row
from psartm.kernels.cells import UsualRows, usual_rows
from psartm.util.lines import MAX_LINE, Line, LineReader, line_error
from psartm.util.messages import warn

MAX_ROW_PARTS = 1_000_000
FIRST_BLOCKS = 4  # They make the file's `start`, which shows how it is quoted.


class Layout(NamedTuple):
    delimiter: str
    width: int
    may_be_literal: bool  # Whether a quote may be plain text, as in most TSV files.


class _EndlessRowError(csv.Error):
    """A quoted row has passed its limit."""


class RowReader:
    """Reads a file's first lines, and then its rows. The file is read once, as a pipe must be."""

    def __init__(self, path: Path, blocks: Iterable[str]) -> None:
        blocks = iter(blocks)
        start = list(islice(blocks, FIRST_BLOCKS))
        self.start = "".join(start)
        self._reader = LineReader(path, chain(start, blocks))
        self._waiting = deque[Line]()  # Lines that have been numbered, and not used.
        self._unread = io.StringIO()  # The text that has been read after those.
        self._has_stray_quotes = quoting.has_stray_quotes(self.start)
        self._has_escapes = False
        self._has_warned = False

    def lines(self) -> Iterator[Line]:
        """The next lines. They are numbered one by one, so that the others remain a text."""
        while True:
            if self._waiting:
                yield self._waiting.popleft()
            elif line := self._unread.readline():
                yield from self._reader.numbered(line)
            elif text := self._reader.read():
                self._unread = io.StringIO(text)
            else:
                return

    def rows(self, start: list[Line], layout: Layout) -> Iterator[Row]:
        """The rows of the lines in `start`, and of those that follow.

        A kernel takes the usual rows. From any other row on, one block is split line by line.
        A blank line has no cells. That distinguishes it from a line that holds only `""`.
        """
        csv.field_size_limit(2 * MAX_LINE)
        delimiter, width, may_be_literal = layout
        reader = self._reader
        rest = ""
        self._waiting.extend(start)
        while True:
            while self._waiting:
                yield from self._next_rows(layout)
            text = self._unread.read() or reader.read(rest)
            if not text:
                return
            is_escaped = self._has_escapes and quoting.ESCAPED_QUOTE in text
            if len(rest) < len(text) < MAX_ROW_PARTS and not is_escaped:
                usual = usual_rows(text, delimiter, width, spans_lines=not may_be_literal)
                cells = _cells_of(usual)
                first = reader.number
                for row, line in enumerate(usual.lines[:-1]):
                    yield first + line, cells[row * width : (row + 1) * width]
                reader.skip(usual.lines[-1], len(usual.lines) - 1)
                text = usual.rest
                if usual.is_open:
                    rest = text
                    continue
            rest = ""
            self._waiting.extend(reader.numbered(text))

    def _next_rows(self, layout: Layout) -> Iterator[Row]:
        """The row that starts with the next waiting line, or several if its quote opens no cell."""
        number, line = self._waiting.popleft()
        taken = [line]
        if '"' in line:
            try:
                cells = self._quoted_row(number, taken, layout)
            except csv.Error as error:
                if not _excuses(error, taken, layout):
                    cause = f"{error}. {QUOTING_ADVICE}"
                    raise line_error(self._reader.path, number, cause) from error
            else:
                if not (layout.may_be_literal and self._are_rows(number, taken, cells, layout)):
                    yield number, cells
                    return
            self._has_stray_quotes = True
        # The last of several lines is tried again, since it may open a quoted row of its own.
        self._put_back(number, taken, max(len(taken) - 1, 1))
        yield from enumerate((quoting.literal_row(own, layout.delimiter) for own in taken), number)

    def _quoted_row(self, number: int, taken: list[str], layout: Layout) -> list[str]:
        """The row that starts with the one line in `taken`. Any others that it needs are added."""
        if self._has_escapes and (escaped := self._escaped_row(number, taken, layout)):
            return escaped
        try:
            cells = quoting.quoted_row(self._row_lines(taken, layout), layout.delimiter)
        except csv.Error:
            if escaped := self._first_escaped_row(number, taken, layout):
                return escaped
            raise
        if len(cells) == layout.width:
            return cells
        return self._first_escaped_row(number, taken, layout) or cells

    def _first_escaped_row(self, number: int, taken: list[str], layout: Layout) -> list[str] | None:
        """Try R's quoting on a malformed row. If it fits, it is tried first from then on."""
        if self._has_escapes or not any(quoting.ESCAPED_QUOTE in line for line in taken):
            return None
        cells = self._escaped_row(number, taken, layout)
        self._has_escapes = cells is not None
        return cells

    def _escaped_row(self, number: int, taken: list[str], layout: Layout) -> list[str] | None:
        n_taken = len(taken)
        found = None
        with suppress(_EndlessRowError):
            lines = self._row_lines(taken, layout)
            found = quoting.escaped_row(lines, layout.delimiter, layout.width)
        cells, n_lines = found or (None, n_taken)
        self._put_back(number, taken, n_lines)
        return cells

    def _row_lines(self, taken: list[str], layout: Layout) -> Iterator[str]:
        """The lines in `taken`, and then further ones, which are added to it."""
        yield from taken
        size = sum(map(len, taken))
        n_cells = 1
        for _, line in self.lines():
            taken.append(line)
            size += len(line) + 1
            if size > MAX_ROW_PARTS:  # The line starts inside quotes, so its odd parts are outside.
                n_cells += "".join(line.split('"')[1::2]).count(layout.delimiter)
            if size > MAX_LINE or max(len(taken), n_cells) > MAX_ROW_PARTS:
                limits = f"{MAX_LINE:,} characters and {MAX_ROW_PARTS:,} lines or cells"
                raise _EndlessRowError(f"a row holds {limits} at most, so a quote may be left open")
            yield line

    def _put_back(self, number: int, taken: list[str], n_kept: int) -> None:
        """Shorten `taken`, whose first line has this number. The other lines wait again."""
        while len(taken) > n_kept:
            line = taken.pop()
            self._waiting.appendleft((number + len(taken), line))

    def _are_rows(self, number: int, lines: list[str], cells: list[str], layout: Layout) -> bool:
        """Whether each line of TSV is a row by itself, although their quotes happen to pair up."""
        if layout.width == 1 or not all(quoting.fits(line, layout.width) for line in lines):
            return False
        if len(cells) != layout.width:
            return True
        # Lines that all start with a tab are the indented lines of one text.
        if not any(line[:1].strip() for line in lines[1:]):
            return False
        if self._has_stray_quotes:
            return True
        filled = list(filter(str.strip, lines))
        if len(filled) < 3:
            return False
        if quoting.count_on(filled):
            return True
        if not self._has_warned:
            self._has_warned = True
            warn(
                f"{self._reader.path}: the lines {number} to {number + len(lines) - 1} are read as "
                "one row, because quotes enclose them. If each is a row, remove those quotes."
            )
        return False


def _cells_of(rows: UsualRows) -> list[str]:
    cells = list(map(str.strip, rows.cells))
    for index in rows.quoted:
        cell = cells[index]
        if len(cell) <= LONGEST_MISSING and cell in MISSING:
            cells[index] = Quoted(cell)
    return cells


def _excuses(error: csv.Error, taken: list[str], layout: Layout) -> bool:
    """Whether lines whose quotes are malformed can be read as rows without any quoting."""
    # Every line fits a table of one column, so that must not excuse an endless row.
    if not layout.may_be_literal or (layout.width == 1 and isinstance(error, _EndlessRowError)):
        return False
    return all(quoting.fits(line, layout.width) for line in taken[:-1] or taken)

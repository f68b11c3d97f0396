"""Matrix Market: a header, and then a line `row column count` for each entry, in any order."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from psartm.ingest.matrices.annotated import MAIN, Annotated, Layer, RowReader, Table, Workplace
from psartm.ingest.matrices.layouts import check_counts
from psartm.ingest.matrices.transposing import Pile, Piles, entries_of
from psartm.util.errors import InputError
from psartm.util.lines import MAX_LINE, FillerLimit, LineReader, line_error, read_blocks

BANNER = "%%MatrixMarket"
PIECE_BYTES = 2**23
# Documents without an entry still count, so a wrong header could ask for billions of them.
MAX_EMPTY_DOCUMENTS = 1_000_000

_CONTENT = re.compile(rb"^[ \t]*[^%\s]", re.MULTILINE)
_PLACE = [("row", np.int64), ("column", np.int64)]

Piece = Callable[[], bytes]  # It gives some whole lines, in any process.


def described(path: Path, words: list[str], encoding: str | None) -> Annotated:
    """A file whose documents are its rows, or its columns if only the rows match the words."""
    market = Market.of(path, encoding)
    rows, columns = market.shape
    if len(words) not in (rows, columns):
        raise ValueError(f"the matrix is {rows} by {columns}, and there are {len(words)} words")
    if len(words) != columns:
        market = market.transposed()
    if market.shape[0] > market.n_entries + MAX_EMPTY_DOCUMENTS:
        raise ValueError(f"more than {MAX_EMPTY_DOCUMENTS:,} documents would be empty")
    layer = Layer(market, Table(words))
    return Annotated(str(path), {MAIN: lambda: layer}, Table(None), has_weights=True)


class _Header(NamedTuple):
    rows: int
    columns: int
    n_entries: int
    has_counts: bool  # A `pattern` lists only places, each of which counts once.
    is_symmetric: bool  # Such a file leaves out the entries above the diagonal.
    n_lines: int
    is_transposed: bool = False  # Whether the documents are the columns.


class _Parsed(NamedTuple):
    pile: Pile
    n_lines: int
    n_entries: int


class _Fault(NamedTuple):
    line: int  # From 1, within the piece.
    cause: str


@dataclass(frozen=True)
class Market:
    """The counts in a file. They can be read only once, because the file may be a pipe."""

    path: Path
    header: _Header
    pieces: Iterable[Piece]

    @classmethod
    def of(cls, path: Path, encoding: str | None) -> Self:
        blocks = read_blocks(path, encoding)
        lines = LineReader(path, blocks)
        header, rest = _read_header(lines)
        start = _start_of_entries(path, header)
        if start is None:
            return cls(path, header, _streamed_pieces(lines, rest))
        blocks.close()
        firsts = range(start, path.stat().st_size, PIECE_BYTES)
        pieces = [partial(_lines_from, path.absolute(), first, PIECE_BYTES) for first in firsts]
        return cls(path, header, pieces)

    def transposed(self) -> Self:
        return type(self)(self.path, self.header._replace(is_transposed=True), self.pieces)

    @property
    def shape(self) -> tuple[int, int]:
        header = self.header
        if header.is_transposed:
            return header.columns, header.rows
        return header.rows, header.columns

    @property
    def n_entries(self) -> int:
        return self.header.n_entries

    def sample(self) -> np.ndarray:
        return np.empty(0)

    def by_rows(self, size: int, place: Workplace) -> RowReader:
        piles = Piles(place.folder, size, self.shape[1])
        parse = partial(_parsed, self.header, piles)
        limit = FillerLimit(self.path)
        n_lines = self.header.n_lines
        n_entries = 0
        saved = []
        for found in place.runner.map(parse, self.pieces, "Sorting", holds_gil=True):
            if isinstance(found, _Fault):
                raise line_error(self.path, n_lines + found.line, found.cause)
            n_lines += found.n_lines
            n_entries += found.n_entries
            limit.count_contents(found.n_entries)
            limit.count_filler(n_lines, found.n_lines - found.n_entries)
            saved.append(found.pile)
        if n_entries != self.n_entries:
            raise InputError(
                f"{self.path}: the header promises {self.n_entries:,} entries, and there are "
                f"{n_entries:,}. Is the file cut short, or joined from several?"
            )
        return piles.reader(saved, place.runner)


def _read_header(lines: LineReader) -> tuple[_Header, str]:
    """The header, and the text after it that has been read already."""
    banner: list[str] = []
    limit = FillerLimit(lines.path)
    while text := lines.read():
        first = lines.number
        for number, line in lines.numbered(text):
            fields = line.split()
            if fields and not banner:
                banner = _banner(lines.path, number, fields)
            elif fields and not fields[0].startswith("%"):
                rest = text.split("\n", number - first + 1)[-1]
                return _header(lines.path, number, fields, banner), rest
            limit.count(number, line, is_filler=True)
    raise InputError(f"{lines.path} has no header of a matrix. Is the file cut short?")


def _banner(path: Path, number: int, fields: list[str]) -> list[str]:
    """The words that say what kind of matrix follows."""
    kind = [field.lower() for field in fields[2:5]]
    if fields[0].lstrip("%").lower() != "matrixmarket" or len(kind) < 3:
        cause = f"expected `{BANNER} matrix coordinate integer general`"
        raise line_error(path, number, f"{cause}, found {' '.join(fields)!r:.60}")
    if kind[0] != "coordinate" or kind[1] == "complex" or kind[2] not in ("general", "symmetric"):
        cause = f"expected a `coordinate` matrix of counts, found `{' '.join(kind):.60}`"
        raise line_error(path, number, cause)
    return kind


def _header(path: Path, number: int, fields: list[str], kind: list[str]) -> _Header:
    if len(fields) != 3 or not all(field.isdecimal() and len(field) < 19 for field in fields):
        cause = "expected 3 whole numbers (rows, columns, entries)"
        raise line_error(path, number, f"{cause}, found {' '.join(fields)!r:.60}")
    rows, columns, n_entries = map(int, fields)
    if "symmetric" in kind and rows != columns:
        raise line_error(path, number, f"a symmetric matrix is square, not {rows} by {columns}")
    return _Header(
        rows=rows,
        columns=columns,
        n_entries=n_entries,
        has_counts="pattern" not in kind,
        is_symmetric="symmetric" in kind,
        n_lines=number,
    )


def _start_of_entries(path: Path, header: _Header) -> int | None:
    """The offset after the header, if the file is plain text that can be cut at line feeds."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        banner = file.readline(1000)
        if not banner.startswith(BANNER.encode()) or b"\r" in banner.rstrip():
            return None
        for _ in range(header.n_lines - 1):
            file.readline()
        return file.tell()


def _lines_from(path: Path, first: int, size: int) -> bytes:
    """The lines that begin within some bytes of a file."""
    with path.open("rb") as file:
        file.seek(first - 1)
        file.readline(size + 1)
        text = file.read(first + size - file.tell())
        if text and not text.endswith(b"\n"):
            text += file.readline(MAX_LINE)
    return text


def _streamed_pieces(lines: LineReader, start: str) -> Iterator[Piece]:
    """A compressed file has no places to begin at, so this process unpacks it for the others."""
    piece = bytearray(start.encode())
    for text in chain(iter(lines.read, ""), [""]):
        piece += text.encode()
        if len(piece) >= PIECE_BYTES or not text:
            yield partial(bytes, bytes(piece))
            piece.clear()


def _parsed(header: _Header, piles: Piles, piece: Piece) -> _Parsed | _Fault:
    text = piece().replace(b"\r", b" ")
    try:
        rows, columns, counts = _triples(header, text)
    except ValueError:
        return _first_fault(header, text.split(b"\n"))
    documents, words = (columns, rows) if header.is_transposed else (rows, columns)
    entries = entries_of(documents - 1, words - 1, counts)
    if header.is_symmetric:
        mirrored = entries_of(words - 1, documents - 1, counts)
        entries = np.concatenate([entries, mirrored[rows != columns]])
    return _Parsed(piles.save(entries), text.count(b"\n"), len(counts))


def _triples(header: _Header, text: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows and the columns from 1, and the counts. An error is worded for a single line."""
    fields = [*_PLACE, ("count", np.float64)] if header.has_counts else _PLACE
    table = np.empty(0, fields)
    try:
        if _CONTENT.search(text):
            table = np.loadtxt(io.BytesIO(text), fields, comments="%", ndmin=1, encoding="latin-1")
    except ValueError as error:
        expected = " ".join(name for name, _ in fields)
        found = text[:100].decode(errors="replace").strip()
        raise ValueError(f"expected `{expected}`, found {found!r:.60}") from error
    for name, most in ("row", header.rows), ("column", header.columns):
        if table[name].min(initial=1) < 1 or table[name].max(initial=0) > most:
            raise ValueError(f"{name}s are numbered from 1 to {most}, and this is {table[name][0]}")
    counts = table["count"] if header.has_counts else np.ones(len(table))
    check_counts(counts)
    return table["row"], table["column"], counts


def _first_fault(header: _Header, lines: list[bytes]) -> _Fault:
    """Some of the lines are wrong. Halving them finds the first."""
    first = 0
    size = len(lines)
    while True:
        size = (size + 1) // 2
        try:
            _triples(header, b"\n".join(lines[first : first + size]))
        except ValueError as error:
            if size == 1:
                return _Fault(first + 1, str(error))
        else:
            first += size

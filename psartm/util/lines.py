"""Reading the text of a file, compressed or not, in blocks or in numbered lines."""

import codecs
import io
import os
import re
import sys
import zipfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar, cast

from xopen import xopen

from psartm.util.errors import InputError

MAX_LINE = 50_000_000
MAX_NUMBER = 1e15
MAX_FILLER = 2_000_000  # Excel may save all 1,048,576 rows of a sheet, however few are filled.
# Both sizes are in characters.
BLOCK = 2**16
FIRST_LINE = 2**20
STDIN = Path("-")
COMPRESSIONS = ".gz", ".bz2", ".xz", ".zst", ".zip"

_NAMES_OF_STDIN = STDIN, Path("/dev/stdin"), Path("/dev/fd/0")
_WINDOWS_END = re.compile(r"\r\r?\r?\n")  # A careless conversion adds a return.

Line = tuple[int, str]  # A line's number from 1, and its text without the line end.
Content = TypeVar("Content", bound=Sized)

# Bytes that cannot be decoded become a NUL, which no text holds, so that their line can be named.
codecs.register_error("psartm.nul", lambda error: ("\0", cast(UnicodeDecodeError, error).end))


def line_error(path: Path, line: int, cause: object) -> InputError:
    return InputError(f"{path}, line {line}: {cause}.")


def number_at(path: Path, line: int, text: str) -> float:
    with suppress(ValueError):
        value = float(text)
        if abs(value) <= MAX_NUMBER:
            return value
    raise line_error(path, line, f"expected a number up to {MAX_NUMBER:g}, found {text!r:.40}")


class FillerLimit:
    """Refuses a file with too much filler: blank lines, empty rows and comments.

    A very small compressed file can unpack to so much filler that reading it would take hours.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._left = MAX_FILLER

    def count(self, number: int, line: Sized, is_filler: bool) -> None:
        """Count one line. Each line with content allows 100 more lines of filler."""
        if is_filler:
            self.count_filler(number, 1 + len(line) // 100)
        else:
            self.count_contents(1)

    def count_filler(self, number: int, n_lines: int) -> None:
        self._left -= n_lines
        if self._left < 0:
            cause = f"a file holds {MAX_FILLER:,} blank lines, empty rows or comments at most"
            raise line_error(self._path, number, cause)

    def count_contents(self, n_lines: int) -> None:
        self._left += 100 * n_lines

    def count_lines(self, first: int, lines: list[str]) -> Iterator[Line]:
        """Count lines of text, whose numbers begin at `first`, and give them with those numbers."""
        spaces = list(filter(str.isspace, lines))
        n_blank = lines.count("") + len(spaces)
        cost = n_blank + sum(len(line) // 100 for line in spaces)
        if cost > self._left:
            return self._counted_singly(enumerate(lines, first))
        self._left -= cost
        self.count_contents(len(lines) - n_blank)
        return enumerate(lines, first)

    def _counted_singly(self, lines: Iterable[Line]) -> Iterator[Line]:
        for number, line in lines:
            self.count(number, line, not line or line.isspace())
            yield number, line


def without_filler(
    path: Path, lines: Iterable[tuple[int, Content]], is_filler: Callable[[Content], bool]
) -> Iterator[tuple[int, Content]]:
    limit = FillerLimit(path)
    for number, line in lines:
        skipped = is_filler(line)
        limit.count(number, line, skipped)
        if not skipped:
            yield number, line


def read_lines(path: Path, encoding: str | None = None) -> Generator[Line, None, None]:
    """The numbered lines of a file. Pass no encoding if --encoding does not apply to the file."""
    return lines_of(path, read_blocks(path, encoding))


def lines_between(path: Path, start: int, stop: int, first: int) -> Generator[Line, None, None]:
    """The whole lines between two offsets of a plain UTF-8 file, numbered from `first`."""
    return lines_of(path, _blocks_between(path, start, stop, first), first)


def lines_of(path: Path, blocks: Iterable[str], first: int = 1) -> Generator[Line, None, None]:
    reader = LineReader(path, blocks)
    reader.number = first
    while text := reader.read():
        yield from reader.numbered(text)


class LineReader:
    """Reads whole lines, many at a time. Each must then go to `numbered` or to `skip`."""

    def __init__(self, path: Path, blocks: Iterable[str]) -> None:
        self.path = path
        self._blocks = iter(blocks)
        self._limit = FillerLimit(path)
        self._unfinished = ""
        self.number = 1  # The number of the next line.

    def read(self, start: str = "") -> str:
        """`start`, and more lines if there are any. Each line ends with a line feed."""
        parts = [start, self._unfinished]
        size = len(self._unfinished)
        for block in self._blocks:
            end = block.rfind("\n") + 1
            size += block.find("\n") if end else len(block)
            if size > MAX_LINE:
                cause = f"a line holds {MAX_LINE:,} characters at most"
                raise line_error(self.path, self.number + start.count("\n"), cause)
            parts.append(block[:end] if end else block)
            if end:
                self._unfinished = block[end:]
                return "".join(parts)
        self._unfinished = ""
        if size:
            parts.append("\n")
        return "".join(parts)

    def numbered(self, text: str) -> Iterator[Line]:
        lines = text.split("\n")[:-1]
        self.number += len(lines)
        return self._limit.count_lines(self.number - len(lines), lines)

    def skip(self, n_lines: int, n_documents: int) -> None:
        self.number += n_lines
        self._limit.count_contents(n_documents)


def read_blocks(
    path: Path, encoding: str | None = None, has_header: bool = False
) -> Generator[str, None, None]:
    """The text without its byte-order mark, and with a line feed as the end of each line."""
    with _failure_reported(path), _decoded(_opened(path), encoding) as file:
        yield from _without_nul(path, _with_line_feeds(file, has_header), encoding, 1)


def is_compressed(path: Path) -> bool:
    with _failure_reported(path), _opened(path) as unpacked, path.open("rb") as stored:
        return unpacked.read(BLOCK) != stored.read(BLOCK)


def _blocks_between(path: Path, start: int, stop: int, first: int) -> Iterator[str]:
    """Each block ends with a line, unless that is too long anyway."""

    def blocks(file: IO[bytes]) -> Iterator[str]:
        while (offset := file.tell()) < stop and (stored := file.read(min(BLOCK, stop - offset))):
            if not stored.endswith(b"\n"):
                stored += file.readline(4 * MAX_LINE + 4)
            block = stored.decode(errors="psartm.nul")
            yield _without_returns(block if offset else block.removeprefix("\N{BOM}"), " ")

    with _failure_reported(path), path.open("rb") as file:
        file.seek(start)
        yield from _without_nul(path, blocks(file), "utf-8", first)


def _decoded(file: IO[bytes], encoding: str | None) -> IO[str]:
    return io.TextIOWrapper(file, encoding or "utf-8", "psartm.nul", "\n")


def _without_nul(
    path: Path, blocks: Iterable[str], encoding: str | None, number: int
) -> Iterator[str]:
    """`number` is that of the first line."""
    for block in blocks:
        at = block.find("\0")
        if at >= 0:
            raise line_error(path, number + block.count("\n", 0, at), _no_text(encoding))
        number += block.count("\n")
        yield block


@contextmanager
def _failure_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each decompressor has errors of its own.
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}.") from error


def _with_line_feeds(file: IO[str], has_header: bool) -> Iterator[str]:
    """A lone carriage return is a space, unless the first line ends with one."""
    text = file.readline(FIRST_LINE).removeprefix("\N{BOM}")
    first, lone_return, _ = text.rstrip("\r\n").partition("\r")
    # Old Macs save tables with line feeds inside the cells, so there the header's end decides.
    ends_header = has_header and lone_return and first.count('"') % 2 == 0
    ends_lines = ends_header or (not text.endswith("\n") and "\r" in text[: FIRST_LINE - 3])
    while text:
        more = file.read(BLOCK)
        # Returns at the end wait for the next block, which may start with their line feed.
        end = max(len(text.rstrip("\r")), len(text) - 2) if more else len(text)
        block = text[:end]
        text = text[end:] + more
        yield _without_returns(block, "\n" if ends_lines else " ")


def _without_returns(block: str, for_lone_return: str) -> str:
    if "\r" not in block:
        return block
    return _WINDOWS_END.sub("\n", block).replace("\r", for_lone_return)


def _no_text(encoding: str | None) -> str:
    cause = f"this is not {(encoding or 'utf-8').upper()} text, or it holds a NUL character"
    if encoding is None:
        return f"{cause}. Save the file as UTF-8"
    return f"{cause}. Name the file's encoding with --encoding, such as cp1252, cp1251 or utf-16"


def _opened(path: Path) -> IO[bytes]:
    # Some versions never pass on the end of the input, and others repeat or lose parts of it.
    if path in _NAMES_OF_STDIN and "OMPI_COMM_WORLD_RANK" in os.environ:
        raise InputError(
            "Open MPI's mpirun does not pass standard input on reliably. Name a file or a named "
            "pipe, or run this command without mpirun."
        )
    if path.suffix.lower() != ".zip":
        return xopen(sys.stdin.buffer if path == STDIN else path, "rb", threads=0)
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files, and not one. Unpack it.")
        return archive.open(names[0])

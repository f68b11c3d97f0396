"""Numbered lines of a UTF-8 file, gzipped or not."""

import zlib
from collections.abc import Generator
from fileinput import hook_compressed
from pathlib import Path

import regex

from psartm.errors import InputError

MAX_LINE = 50_000_000

# A NUL, or a byte that did not decode.
_NOT_TEXT = regex.compile("[\0\udc80-\udcff]")


class LineError(InputError):
    def __init__(self, path: Path, line: int, cause: object) -> None:
        super().__init__(f"{path}, line {line}: {cause}.")


def read_lines(path: Path) -> Generator[tuple[int, str], None, None]:
    """Yield each line, without its end, and its number from 1."""
    number = 0
    try:
        with hook_compressed(path, "r", encoding="utf-8-sig", errors="surrogateescape") as file:
            while line := file.readline(MAX_LINE + 1):
                number += 1
                line = line.removesuffix("\n")
                if _NOT_TEXT.search(line):
                    raise LineError(path, number, "this is not UTF-8 text. Save the file as UTF-8")
                if len(line) > MAX_LINE:
                    raise LineError(path, number, f"a line holds {MAX_LINE:,} characters at most")
                yield number, line
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}.") from error

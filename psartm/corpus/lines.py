"""Numbered lines of a UTF-8 file, compressed or not."""

import io
import re
import sys
import zipfile
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import IO

from xopen import xopen

from psartm.errors import InputError

MAX_LINE, MAX_NUMBER = 50_000_000, 1e15
STDIN = Path("-")
COMPRESSIONS = ".gz", ".bz2", ".xz", ".zst", ".zip"

_UNDECODED = re.compile("[\udc80-\udcff]")


def line_error(path: Path, line: int, cause: object) -> InputError:
    return InputError(f"{path}, line {line}: {cause}.")


def number_at(path: Path, line: int, text: str) -> float:
    with suppress(ValueError):
        if abs(value := float(text)) <= MAX_NUMBER:
            return value
    raise line_error(path, line, f"expected a number up to {MAX_NUMBER:g}, found {text!r:.40}")


def read_lines(path: Path) -> Generator[tuple[int, str], None, None]:
    """Yield each line, without its end, and its number from 1."""
    number = 0
    try:
        with io.TextIOWrapper(_opened(path), "utf-8-sig", "surrogateescape") as file:
            while line := file.readline(MAX_LINE + 1):
                number += 1
                line = line.removesuffix("\n")
                if "\0" in line or (not line.isascii() and _UNDECODED.search(line)):
                    raise line_error(path, number, "this is not UTF-8 text. Save the file as UTF-8")
                if len(line) > MAX_LINE:
                    raise line_error(path, number, f"a line holds {MAX_LINE:,} characters at most")
                yield number, line
    except InputError:
        raise
    except Exception as error:  # Each decompressor has errors of its own.
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}.") from error


def _opened(path: Path) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return xopen(sys.stdin.buffer if path == STDIN else path, "rb", threads=0)
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files, and not one. Unpack it.")
        return archive.open(names[0])

"""Plain text: a file with a document on each line, or a folder with a document in each file."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path

from psartm.ingest.document import Document
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.lines import COMPRESSIONS, MAX_LINE, Line, read_lines
from psartm.util.messages import warn

SUFFIXES = ".txt", ".text", ".md", ".rst"
FIELD = "folder"  # This field holds the name of the subfolder that a file is in.


def read(path: Path, options: InputOptions) -> Iterator[Document]:
    return documents_in(read_lines(path, options.encoding), 1)


def documents_in(lines: Iterable[Line], first: int) -> Iterator[Document]:
    """Each line is a document, so a blank line is an empty one, except at the end."""
    last = first - 1
    for number, line in lines:
        if line.strip():
            if number > last + 1:
                yield from repeat(Document(), number - last - 1)
            yield Document(text=line)
            last = number


def read_folder(path: Path, options: InputOptions) -> Iterator[Document]:
    """Each text file is a document, and its path within the folder is its id."""
    names = visible_files(path)
    others = [name for name in names if not _is_text(name)]
    if len(others) == len(names):
        raise InputError(f"{path} holds no {', '.join(SUFFIXES)} or .batch file. Name its files.")
    if others:
        warn(f"{path}: left out {len(others):,} files that are no text, such as {others[0]}.")
    for name in filter(_is_text, names):
        own = _id(name)
        is_tagged = FIELD in options.modality_fields and len(name.parts) > 1
        bags = {FIELD: {own.rpartition("/")[0]: 1}} if is_tagged else {}
        yield Document(bags, own, text="\n".join(_lines(path / name, options.encoding)))


def files_in(folder: Path) -> list[Path]:
    """The files that `read_folder` reads, each by its path within the folder."""
    return list(filter(_is_text, visible_files(folder)))


def visible_files(folder: Path) -> list[Path]:
    return sorted(map(Path, _names_below(os.fspath(folder))), key=_id)


def _names_below(folder: str, prefix: str = "") -> Iterator[str]:
    """It is several times as fast as `rglob`, which asks the disk about every file."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from _names_below(entry.path, f"{prefix}{entry.name}/")
            elif (Path(entry) if entry.is_symlink() else entry).is_file():  # A link may loop.
                yield prefix + entry.name


def _id(name: Path) -> str:
    return unicodedata.normalize("NFC", name.as_posix())


def _is_text(name: Path) -> bool:
    suffixes = [suffix for suffix in map(str.lower, name.suffixes) if suffix not in COMPRESSIONS]
    return suffixes[-1] in SUFFIXES if suffixes else not name.suffix


def _lines(path: Path, encoding: str | None) -> Iterator[str]:
    size = 0
    for _, line in read_lines(path, encoding):
        size = size + len(line) + 1
        if size > MAX_LINE:
            raise InputError(f"{path}: a document holds {MAX_LINE:,} characters at most.")
        yield line

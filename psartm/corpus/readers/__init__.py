"""One module per input format, and the choice among them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from psartm.corpus.document import Source
from psartm.corpus.lines import line_error, read_lines
from psartm.corpus.readers import corpus_file, jsonl, text, uci, vowpal
from psartm.corpus.reading import Reading
from psartm.errors import InputError

READERS: dict[str, Callable[[Path, Reading], Iterator[Source]]] = {
    "text": text.read,
    "jsonl": jsonl.read,
    "uci": uci.read,
    "vw": vowpal.read,
    "corpus": corpus_file.read,
}
RAW_TEXT = {"text", "jsonl"}

# A part of a file's name, between dots, and the format that it shows. The first match wins.
_NAMES = {
    "h5": "corpus",
    "hdf5": "corpus",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "jsonl",
    "docword": "uci",
    "vw": "vw",
    "txt": "text",
}
# Any file can be read as plain text, so one that only has such a name must not look like these.
_LOOKS = {
    "jsonl": re.compile(r'^\s*\{\s*"'),
    "vw": re.compile(r"^\S* +\|[\w@]|^\S+ +[^\s:\d][^\s:]*:[\d.]+(\s|$)"),
    "uci": re.compile(r"^\d+\s+\d+\s+\d+\s*$"),
}


def read_documents(paths: Sequence[Path], reading: Reading) -> Iterator[Source]:
    """The documents of all files, in order. A missing or unnamed file is refused before any."""
    formats = [format_of(path, reading) for path in paths]
    if reading.vocab and "uci" not in formats:
        raise InputError("--vocab names the words of a UCI docword file, and no input is one.")
    return (
        document
        for path, name in zip(paths, formats, strict=True)
        for document in READERS[name](path, reading)
    )


def format_of(path: Path, reading: Reading) -> str:
    choices = ", ".join(READERS)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the files in it.")
    if reading.format is not None:
        if reading.format not in READERS:
            raise InputError(f"Unknown format {reading.format!r}. Choose from {choices}.")
        return reading.format
    parts = path.name.lower().split(".")
    name = next((name for part, name in _NAMES.items() if part in parts), None)
    if reading.vocab and name in (None, "text"):
        return "uci"
    if name is None:
        raise InputError(f"The name {path} does not show a format. Give --format: {choices}.")
    if name == "text" and path.is_file():  # A pipe can be read only once.
        _refuse_other_looks(path)
    return name


def _refuse_other_looks(path: Path) -> None:
    with closing(read_lines(path)) as lines:
        start = [line for _, line in islice(lines, 3)]
    for name, look in _LOOKS.items():
        if start and (look.match(start[0]) or look.match(" ".join(start))):
            cause = f"this looks like {name}, not plain text. Give --format {name} or --format text"
            raise line_error(path, 1, cause)

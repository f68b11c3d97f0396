"""One module per input format, and the choice among them."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from psartm.corpus.document import Source
from psartm.corpus.file import Corpus
from psartm.corpus.lines import STDIN, line_error, read_lines
from psartm.corpus.readers import (
    batches,
    corpus_file,
    folder,
    jsonl,
    ldac,
    matrix_market,
    parquet,
    sheet,
    text,
    uci,
    vowpal,
)
from psartm.corpus.reading import Reading
from psartm.errors import InputError

READERS: dict[str, Callable[[Path, Reading], Iterator[Source]]] = {
    "text": text.read,
    "folder": folder.read,
    "csv": sheet.read,
    "tsv": sheet.read,
    "parquet": parquet.read,
    "jsonl": jsonl.read,
    "vw": vowpal.read,
    "uci": uci.read,
    "ldac": ldac.read,
    "mm": matrix_market.read,
    "batches": batches.read,
    "corpus": corpus_file.read,
}
WITH_CELLS = {"csv", "tsv", "parquet"}
WITH_FIELDS = {*WITH_CELLS, "jsonl"}
WITH_TEXT = {*WITH_FIELDS, "text", "folder"}
NUMBERED = {"uci", "ldac", "mm"}
_NEED_A_FILE = {"folder", "parquet", "batches", "corpus"}

# A part of a file's name, between dots, and the format that it shows. The first match wins.
_NAMES = {
    "h5": "corpus",
    "hdf5": "corpus",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "jsonl",
    "csv": "csv",
    "tsv": "tsv",
    "parquet": "parquet",
    "pq": "parquet",
    "batch": "batches",
    "mtx": "mm",
    "mm": "mm",
    "ldac": "ldac",
    "lda-c": "ldac",
    "docword": "uci",
    "vw": "vw",
    "txt": "text",
}
# Any file can be read as plain text, so one that only has such a name must not look like these.
_LOOKS = {
    "jsonl": re.compile(r'^\s*\{\s*"'),
    "vw": re.compile(r"^\S* +\|[\w@]|^\S+ +[^\s:\d][^\s:]*:[\d.]+(\s|$)"),
    "mm": re.compile(r"^%%MatrixMarket"),
    "ldac": re.compile(r"^\d+( +\d+:[\d.]+)+\s*$"),
    "tsv": re.compile(r"(?i)^(.{0,200}\t)?text(\t.{0,200})?$(?<!^text)"),
    "uci": re.compile(r"^\d+\s+\d+\s+\d+\s*$"),
}


def read_documents(
    paths: Sequence[Path], reading: Reading, digests: list[str] | None = None
) -> Iterator[Source]:
    """The documents of all files, in order. A missing or unnamed file is refused before any.

    `digests` gets one for each input as it ends: of its documents, however they were packed.
    """
    formats = [format_of(path, reading) for path in paths]

    def documents() -> Iterator[Source]:
        for path, name in zip(paths, formats, strict=True):
            own = READERS[name](path, reading)
            if digests is not None and name == "corpus":
                with Corpus(path) as corpus:
                    digests.extend(corpus.vocabulary.sources)
            yield from own if digests is None or name == "corpus" else _digested(own, digests)

    return documents()


def format_of(path: Path, reading: Reading) -> str:
    choices, name = ", ".join(READERS), reading.format
    if name is not None and name not in READERS:
        raise InputError(f"Unknown format {name!r}. Choose from {choices}.")
    if path == STDIN:
        if name is None or name in _NEED_A_FILE:
            streams = ", ".join(name for name in READERS if name not in _NEED_A_FILE)
            raise InputError(f"Standard input needs --format: {streams}.")
        return name
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        if name not in (None, "folder", "batches"):
            raise InputError(f"{path} is a folder. Name the files in it.")
        return name or ("batches" if batches.files_in(path) else "folder")
    return name or _format_by_name(path, reading)


def _format_by_name(path: Path, reading: Reading) -> str:
    parts = path.name.lower().split(".")
    name = next((name for part, name in _NAMES.items() if part in parts), None)
    look = _look(path) if name in (None, "text") and path.is_file() else None  # A pipe has none.
    if reading.vocab and name in (None, "text"):
        return look if look in NUMBERED else "uci"
    if name is None:
        choices = ", ".join(READERS)
        raise InputError(f"The name {path} does not show a format. Give --format: {choices}.")
    if look:
        cause = f"this looks like {look}, not plain text. Give --format {look} or --format text"
        raise line_error(path, 1, cause)
    return name


def _look(path: Path) -> str | None:
    if not {".xlsx", ".xls", ".ods"}.isdisjoint(map(str.lower, path.suffixes)):
        raise InputError(f"{path} is a workbook. Save its sheet as CSV in UTF-8.")
    with closing(read_lines(path)) as lines:
        start = [line for _, line in islice(lines, 3)] or [""]
    fitting = (
        n for n, look in _LOOKS.items() if look.match(start[0]) or look.match(" ".join(start))
    )
    return next(fitting, None)


def _digested(sources: Iterator[Source], digests: list[str]) -> Iterator[Source]:
    digest = hashlib.sha256()
    for source in sources:
        content = source.text or repr(getattr(source, "bags", ""))
        digest.update(content.encode(errors="surrogatepass"))
        yield source
    digests.append(digest.hexdigest())

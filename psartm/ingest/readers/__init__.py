"""One module per input format, and the choice among them."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from psartm.ingest.document import Source
from psartm.ingest.readers import (
    bigartm,
    corpus_file,
    json_files,
    ldac,
    matrix_market,
    table,
    text,
    uci,
    vowpal,
)
from psartm.ingest.readers.guessing import look_of
from psartm.ingest.sheets import workbooks
from psartm.storage.corpus_file import Corpus
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.lines import STDIN, line_error

READERS: dict[str, Callable[[Path, InputOptions], Iterator[Source]]] = {
    "text": text.read,
    "folder": text.read_folder,
    "csv": table.read_delimited,
    "tsv": table.read_delimited,
    "xlsx": table.read_workbook,
    "parquet": table.read_parquet,
    "json": json_files.read_json,
    "jsonl": json_files.read_json_lines,
    "vw": vowpal.read,
    "uci": uci.read,
    "ldac": ldac.read,
    "mm": matrix_market.read,
    "batches": bigartm.read,
    "corpus": corpus_file.read,
}
WITH_HEADER = {"csv", "tsv", "xlsx"}
WITH_CELLS = {*WITH_HEADER, "parquet"}
WITH_FIELDS = {*WITH_CELLS, "json", "jsonl"}
WITH_TEXT = {*WITH_FIELDS, "text", "folder"}
NUMBERED = {"uci", "ldac", "mm"}
BINARY = {"xlsx", "parquet", "batches", "corpus"}
_NEED_A_FILE = {*BINARY, "folder"}

# A part of a file's name, between dots, and the format that it shows. The first match wins.
_NAMES = {
    "h5": "corpus",
    "hdf5": "corpus",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "json",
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


def read_documents(
    paths: Sequence[Path], options: InputOptions, digests: list[str] | None = None
) -> Iterator[Source]:
    """The documents of all files, in order. A missing or unnamed file is refused before any.

    `digests` gets one for each input as it ends: of its documents, however they were packed.
    """
    formats = [format_of(path, options) for path in paths]

    def documents() -> Iterator[Source]:
        for path, name in zip(paths, formats, strict=True):
            own = READERS[name](path, options)
            if digests is not None and name == "corpus":
                with Corpus(path) as corpus:
                    digests.extend(corpus.vocabulary.sources)
            yield from own if digests is None or name == "corpus" else _digested(own, digests)

    return documents()


def format_of(path: Path, options: InputOptions) -> str:
    choices, name = ", ".join(READERS), options.format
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
        return name or ("batches" if bigartm.files_in(path) else "folder")
    return name or _format_by_name(path, options)


def _format_by_name(path: Path, options: InputOptions) -> str:
    if path.suffix.lower() in workbooks.SUFFIXES:
        return "xlsx"
    parts = path.name.lower().split(".")
    name = next((name for part, name in _NAMES.items() if part in parts), None)
    # A pipe can be read only once, so it is not looked into.
    may_look = (name == "text" or (name is None and options.vocab)) and path.is_file()
    look = look_of(path, options.encoding) if may_look else None
    if options.vocab and name in (None, "text"):
        return look if look in NUMBERED else "uci"
    if name is None:
        choices = ", ".join(READERS)
        raise InputError(f"The name {path} does not show a format. Give --format: {choices}.")
    if look:
        cause = f"this looks like {look}, not plain text. Give --format {look} or --format text"
        raise line_error(path, 1, cause)
    return name


def _digested(sources: Iterator[Source], digests: list[str]) -> Iterator[Source]:
    digest = hashlib.sha256()
    for source in sources:
        content = source.text or repr(getattr(source, "bags", ""))
        digest.update(content.encode(errors="surrogatepass"))
        yield source
    digests.append(digest.hexdigest())

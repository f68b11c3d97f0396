"""A reader for each input format, and the choice among them."""

import hashlib
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from pathlib import Path

from psartm.ingest.document import RawDocument, parsed
from psartm.ingest.matrices import tenx
from psartm.ingest.readers import (
    bibliographies,
    bigartm,
    corpus_file,
    json_files,
    matrix_files,
    numbered,
    parquet,
    shards,
    table,
    text,
    vowpal,
)
from psartm.ingest.readers.guessing import guessed_format
from psartm.ingest.sheets import workbooks
from psartm.storage.corpus_file import Corpus
from psartm.storage.orders import Orders
from psartm.storage.portions import Portion, portions_of
from psartm.util.errors import InputError
from psartm.util.hdf5_kinds import matrix_format
from psartm.util.input_options import InputOptions
from psartm.util.lines import STDIN, line_error

BIBLIOGRAPHIES = "ris", "pubmed", "wos", "bibtex"
READERS: dict[str, Callable[[Path, InputOptions], Iterator[RawDocument]]] = {
    "text": text.read,
    "folder": text.read_folder,
    "csv": table.read_delimited,
    "tsv": table.read_delimited,
    "xlsx": table.read_workbook,
    "parquet": parquet.read,
    "arrow": parquet.read,
    "json": json_files.read,
    "jsonl": partial(json_files.read, lists_are_tokens=True),
    **{name: partial(bibliographies.read, name) for name in BIBLIOGRAPHIES},
    "vw": vowpal.read,
    "uci": numbered.read_uci,
    "ldac": numbered.read_ldac,
    "mm": partial(matrix_files.read, "mm"),
    "h5ad": partial(matrix_files.read, "h5ad"),
    "10x": partial(matrix_files.read, "10x"),
    "batches": bigartm.read,
    "corpus": corpus_file.read,
}
WITH_HEADER = {"csv", "tsv", "xlsx"}
WITH_CELLS = {*WITH_HEADER, "parquet", "arrow"}
WITH_FIELDS = {*WITH_CELLS, "json", "jsonl", *BIBLIOGRAPHIES}
WITH_TEXT = {*WITH_FIELDS, "text", "folder"}
NUMBERED = {"uci", "ldac", "mm"}
WITH_METADATA = {*WITH_FIELDS, "h5ad"}
ANNOTATED = {"h5ad", "10x"}
MATRICES = {*ANNOTATED, "mm"}
BINARY = {"xlsx", "parquet", "arrow", "h5ad", "batches", "corpus"}
# These formats are read from the start of one file, and need no other file and no child process.
STREAMED = {"text", "csv", "tsv", "json", "jsonl", "vw", "parquet", "arrow", *BIBLIOGRAPHIES}
_NEED_A_FILE = {*BINARY, "folder", "10x"}

# These parts of a file's name, between dots, show its format. The first format that fits wins.
_NAMES = {
    "h5ad": {"h5ad"},
    "corpus": {"h5", "hdf5"},
    "jsonl": {"jsonl", "ndjson"},
    "json": {"json"},
    "csv": {"csv"},
    "tsv": {"tsv"},
    "parquet": {"parquet", "pq"},
    "arrow": {"arrow", "feather"},
    "batches": {"batch"},
    "mm": {"mtx", "mm"},
    "ldac": {"ldac", "lda-c"},
    "uci": {"docword"},
    "vw": {"vw"},
    "text": {"txt"},
    "ris": {"ris"},
    "pubmed": {"nbib"},
    "wos": {"ciw"},
    "bibtex": {"bib", "bibtex"},
}


def read_documents(
    paths: Sequence[Path], options: InputOptions, portions: list[Portion] | None = None
) -> Generator[RawDocument, None, None]:
    """The documents of all files, in order. A missing or unnamed file is refused before any.

    When a file ends, it is added to `portions`, with the SHA-256 of its documents. Compression does
    not change that digest, so an update can recognize an input that the model has seen.
    """
    formats = [format_of(path, options) for path in paths]

    def documents() -> Generator[RawDocument, None, None]:
        for path, name in zip(paths, formats, strict=True):
            own = READERS[name](path, options)
            if portions is not None and name == "corpus":
                with Corpus(path) as corpus:
                    portions.extend(portions_of(corpus))
            yield from own if portions is None or name == "corpus" else _digested(own, portions)

    return documents()


def files_of(path: Path, options: InputOptions) -> list[Path]:
    """The shards of a folder that holds a table, or else the path itself."""
    if path.is_dir() and options.format in (None, *STREAMED) and not tenx.matrices_in(path):
        return shards.files_in(path) or [path]
    return [path]


def orders_in(path: Path, options: InputOptions) -> Orders:
    """The levels of a file's ordered fields. Most formats cannot store any."""
    name = format_of(path, options)
    if name == "corpus":
        with Corpus(path) as corpus:
            return corpus.orders
    if name == "h5ad":
        return matrix_files.orders(path)
    return parquet.orders(path) if name in ("parquet", "arrow") else {}


def format_of(path: Path, options: InputOptions) -> str:
    choices = ", ".join(READERS)
    name = options.format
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
        if name not in (None, "folder", "batches", "10x"):
            raise InputError(f"{path} is a folder. Name the files in it.")
        if name is None and tenx.matrices_in(path):
            return "10x"
        return name or ("batches" if bigartm.files_in(path) else "folder")
    return name or _format_by_name(path, options)


def _format_by_name(path: Path, options: InputOptions) -> str:
    if path.suffix.lower() in workbooks.SUFFIXES:
        return "xlsx"
    parts = path.name.lower().split(".")
    name = next((name for name, own in _NAMES.items() if own.intersection(parts)), None)
    if name == "corpus" and path.is_file():
        return matrix_format(path) or name
    if name == "mm" and not options.vocab and tenx.has_lists(path):
        return "10x"
    # A pipe can be read only once, so it is not looked into.
    may_guess = (name == "text" or (name is None and options.vocab)) and path.is_file()
    guess = guessed_format(path, options.encoding) if may_guess else None
    if options.vocab and name in (None, "text"):
        return guess if guess in NUMBERED else "uci"
    if name is None:
        choices = ", ".join(READERS)
        raise InputError(f"The name {path} does not show a format. Give --format: {choices}.")
    if guess in BIBLIOGRAPHIES:  # These begin with a mark of their own, and are exported as .txt.
        return guess
    if guess:
        cause = f"this looks like {guess}, not plain text. Give --format {guess} or --format text"
        raise line_error(path, 1, cause)
    return name


def digested_bytes(document: RawDocument) -> bytes:
    content = document.text or repr(getattr(document, "bags", ""))
    return content.encode(errors="surrogatepass")


def _digested(documents: Iterator[RawDocument], portions: list[Portion]) -> Iterator[RawDocument]:
    digest = hashlib.sha256()
    n_documents = 0
    has_ids = False
    for document in documents:
        digest.update(digested_bytes(document))
        if not n_documents:
            has_ids = parsed(document).id is not None
        n_documents += 1
        yield document
    portions.append(Portion(digest.hexdigest(), n_documents, has_ids))

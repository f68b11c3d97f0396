"""What an estimator accepts as X: counts, token lists, texts, or the path of a corpus file."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from numbers import Real
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from psartm.corpus.document import MAX_COUNT, UNNAMED, Document, bag_of
from psartm.corpus.file import Corpus
from psartm.corpus.importing import ImportOptions, import_documents, import_matrix
from psartm.corpus.reading import Reading
from psartm.corpus.tokenizer import Tokenizer
from psartm.errors import InputError


class Counts(NamedTuple):
    matrix: sparse.csr_array
    columns: list[str] | None  # Their names, if X had any.


class Items(NamedTuple):
    """Texts, token lists, mappings of tokens to counts, or mappings of modalities to those."""

    items: Iterable[Any]
    raw_text: bool

    def documents(self) -> Iterator[Document]:
        for index, item in enumerate(self.items):
            try:
                if isinstance(item, bytes):
                    raise ValueError("it is bytes. Decode it first")
                yield _document(item)
            except ValueError as error:
                raise InputError(f"X[{index}]: {error}.") from error


def _document(item: Any) -> Document:
    if isinstance(item, str):
        return Document(text=item)
    if not _has_modalities(item):
        return Document({UNNAMED: bag_of(item)})
    text = item["text"] if isinstance(item.get("text"), str) else None
    bags = {str(name): bag_of(own) for name, own in item.items() if name != "text"}
    return Document(bags | {UNNAMED: bag_of(None if text else item.get("text"))}, text=text)


def _has_modalities(item: Any) -> bool:
    return isinstance(item, Mapping) and not all(isinstance(value, Real) for value in item.values())


def classify(data: Any) -> Path | Counts | Items:
    if isinstance(data, str | PathLike):
        if isinstance(data, str) and " " in data and not Path(data[:255]).exists():
            raise InputError("A single string is taken for a path. Put one text in a list: [text].")
        return Path(data)
    if sparse.issparse(data) or hasattr(data, "columns") or _is_numeric_array(data):
        return _counts(data)
    if not isinstance(data, Iterable) or isinstance(data, Mapping):
        raise InputError(
            f"X must be counts, token lists, texts or a path, not {type(data).__name__}."
        )

    # The first document with any content tells the kind. An iterator can be read only once.
    rest, start = iter(data), []
    for item in rest:
        start.append(item)
        if isinstance(item, str) or (hasattr(item, "__len__") and len(item)):
            break
    items, sample = chain(start, rest), start[-1] if start else None
    if (
        isinstance(sample, list | tuple | np.ndarray)
        and len(sample)
        and isinstance(sample[0], Real)
    ):
        return _counts(list(items))
    text = sample.get("text") if isinstance(sample, Mapping) else sample
    return Items(items, isinstance(text, str))


@contextmanager
def as_corpus(source: Path | Counts | Items) -> Iterator[Corpus]:
    """A corpus file, made just as `psartm import` would make it, so that the model is the same."""
    with TemporaryDirectory(prefix="psartm-") as folder:
        path = source if isinstance(source, Path) else Path(folder, "corpus.h5")
        if not isinstance(source, Path):
            _import(source, path)
        with Corpus(path) as corpus:
            yield corpus


def _import(source: Counts | Items, path: Path) -> None:
    with path.open("wb+") as stream:
        if isinstance(source, Counts):
            words = source.columns or [str(column) for column in range(source.matrix.shape[1])]
            import_matrix(source.matrix, words, stream, ImportOptions())
        else:
            reading = Reading() if source.raw_text else Reading(tokenizer=Tokenizer(()))
            documents = source.documents()
            options = ImportOptions(raw_text=source.raw_text)
            import_documents(documents, stream, reading, options, source="X")


def _is_numeric_array(data: Any) -> bool:
    return isinstance(data, np.ndarray) and (data.dtype.kind in "biufc")


def _counts(data: Any) -> Counts:
    try:
        checked = check_array(data, accept_sparse="csr", ensure_non_negative=True, input_name="X")
    except ValueError as error:
        raise InputError(f"X is read as a matrix of counts (documents, words). {error}") from error
    matrix = sparse.csr_array(checked, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    if matrix.data.max(initial=0) > MAX_COUNT:
        raise InputError(f"A count is at most {MAX_COUNT:g}, and X holds {matrix.data.max():g}.")
    columns = [str(name) for name in data.columns] if hasattr(data, "columns") else None
    if columns and len(set(columns)) < len(columns):
        raise InputError("Two columns of X have the same name.")
    return Counts(matrix.astype(np.float32), columns)

"""What an estimator accepts as X: counts, token lists, texts, or a path."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from psartm.corpus.batch import Batch
from psartm.corpus.chunks import CHUNK_DOCUMENTS, Chunk
from psartm.corpus.document import MAX_COUNT, UNNAMED, Document, bag_of
from psartm.corpus.readers.records import document_from
from psartm.corpus.reading import Reading
from psartm.errors import InputError


class Counts(NamedTuple):
    matrix: sparse.csr_array
    columns: list[str] | None  # Their names, if X had any.

    def chunks(self, modality: str, words: list[str]) -> Iterator[Chunk]:
        for start in range(0, self.matrix.shape[0], CHUNK_DOCUMENTS):
            batch = Batch.from_matrix(self.matrix[start : start + CHUNK_DOCUMENTS])
            labels = [Document().label_at(start + d) for d in range(batch.n_documents)]
            yield Chunk(labels, [(modality, [words[row] for row in batch.rows])], batch.matrix())

    def documents(self, words: Sequence[str]) -> Iterator[Document]:
        for start, stop in pairwise(self.matrix.indptr):
            columns, counts = self.matrix.indices[start:stop], self.matrix.data[start:stop].tolist()
            yield Document(
                {UNNAMED: {words[c]: n for c, n in zip(columns, counts, strict=True) if n}}
            )


class Items(NamedTuple):
    """Texts, token lists, mappings of tokens to counts, or records with a text and other fields."""

    items: Iterable[Any]

    def documents(self, reading: Reading) -> Iterator[Document]:
        for index, item in enumerate(self.items):
            try:
                yield _document(item, reading)
            except ValueError as error:
                raise InputError(f"X[{index}]: {error}.") from error


def _document(item: Any, reading: Reading) -> Document:
    if isinstance(item, bytes):
        raise ValueError("it is bytes. Decode it first")
    if isinstance(item, str):
        return Document(text=item)
    if not _has_modalities(item):
        return Document({UNNAMED: bag_of(item)})
    record = {str(name): None if _is_missing(value) else value for name, value in item.items()}
    if reading.modality_fields or reading.text_fields != ("text",):
        return document_from(record, reading)._replace(metadata={})
    tags = tuple(n for n in record if n not in ("text", reading.id_field, reading.date_field))
    return document_from({"text": None} | record, replace(reading, modality_fields=tags))


def _is_missing(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _has_modalities(item: Any) -> bool:
    return isinstance(item, Mapping) and not all(isinstance(value, Real) for value in item.values())


def classify(data: Any) -> Path | Counts | Items:
    if isinstance(data, str | PathLike):
        if isinstance(data, str) and " " in data and not Path(data[:255]).exists():
            raise InputError("A single string is taken for a path. Put one text in a list: [text].")
        return Path(data)
    if hasattr(data, "columns") and any(isinstance(v, str | list) for v in _first_row(data)):
        return Items(data.to_dict("records"))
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
    return Items(items)


def _first_row(frame: Any) -> list[Any]:
    return np.asarray(frame[:1], object).ravel().tolist()


def _is_numeric_array(data: Any) -> bool:
    if isinstance(data, Iterable):
        if not isinstance(data, np.ndarray):
            return False
        return data.dtype.kind in "biufc" or (
            data.dtype == object
            and data.ndim == 2
            and any(isinstance(value, Real) for value in data.flat[-1:])
        )
    return hasattr(data, "__array__")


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

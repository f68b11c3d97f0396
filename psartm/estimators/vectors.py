"""The vectors that a program gives beside X."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from psartm.ingest.document import RawDocument, Vector, parsed
from psartm.ingest.input import Input
from psartm.ingest.records.vectors import vector_of
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions


def vectors_in(given: Any) -> list[Vector] | None:
    """A vector or None for each row of an array, a frame or a list. None if nothing is given."""
    if given is None:
        return None
    if sparse.issparse(given):
        given = given.toarray()
    elif hasattr(given, "__array__"):
        given = np.asarray(given)
    if isinstance(given, str | Mapping) or not np.iterable(given):
        raise InputError(
            f"vectors must have a row for each document, and is {given!r:.60}. Name a column of X "
            "in input_options={'vector_field': ...}."
        )
    return list(_checked(given))


def check_number(vectors: list[Vector], n_documents: int) -> None:
    if len(vectors) != n_documents:
        raise InputError(
            f"vectors has {len(vectors):,} rows, and X has {n_documents:,} documents. Give a row "
            "of NaN for a document without a vector."
        )


def with_vectors(source: Input, vectors: list[Vector] | None) -> Input:
    """The same input, with these vectors in its documents. Its options must be complete."""
    if vectors is None:
        return source

    def documents(_: InputOptions) -> Iterator[RawDocument]:
        rest = source.documents()
        n_documents = 0
        for vector, own in zip(vectors, rest, strict=False):
            document = parsed(own)
            metadata = {k: v for k, v in document.metadata.items() if not _is_copy(v, vector)}
            yield document._replace(vector=vector, metadata=metadata)
            n_documents += 1
        check_number(vectors, n_documents + sum(1 for _ in rest))

    return replace(source, given=documents)


def is_of_floats(value: Any) -> bool:
    """Whether a field's value looks like a vector, and not like a list of tags."""
    return isinstance(value, list) and len(value) > 1 and all(type(n) is float for n in value)


def _is_copy(value: Any, vector: Vector) -> bool:
    """X may still have the column from which the vectors were taken."""
    return vector is not None and is_of_floats(value) and len(value) == len(vector)


def _checked(rows: Iterable[Any]) -> Iterator[Vector]:
    size = None
    for index, row in enumerate(rows):
        try:
            vector = vector_of(row, size)
        except ValueError as error:
            raise InputError(f"vectors[{index}]: {error}.") from error
        if vector is not None:
            size = len(vector)
        yield vector

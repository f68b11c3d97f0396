"""Fields that a program gives beside X, as `effects` takes them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from psartm.ingest.records.values import json_value
from psartm.storage.chunk import Chunk
from psartm.util.errors import InputError


def with_fields(chunks: Iterable[Chunk], fields: Mapping[str, Iterable[Any]]) -> Iterator[Chunk]:
    """The chunks with more metadata. Each field has a value for each document, in input order."""
    columns, n_documents = {str(name): list(values) for name, values in fields.items()}, 0
    fewest = min(map(len, columns.values()), default=0)
    for chunk in chunks:
        n_documents += len(chunk.labels)
        if all(label.position < fewest for label in chunk.labels):
            labels = [
                label._replace(metadata={**label.metadata, **_row(columns, label.position)})
                for label in chunk.labels
            ]
            yield chunk._replace(labels=labels)
    for name, values in columns.items():
        if len(values) != n_documents:
            raise InputError(
                f"The field {name!r} has {len(values):,} values for {n_documents:,} documents."
            )


def _row(columns: Mapping[str, list[Any]], position: int) -> dict[str, Any]:
    return {name: json_value(values[position]) for name, values in columns.items()}

"""Fields that a program gives beside X, as `effects` takes them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from psartm.ingest.records.values import json_value, level_text
from psartm.storage.chunk import Chunk
from psartm.storage.orders import Orders
from psartm.util.errors import InputError


def orders_of(fields: Mapping[Any, Any]) -> Orders:
    """The levels of the ordered categories among the columns of a frame or a dict."""
    return {
        str(name): list(map(level_text, values.dtype.categories))
        for name, values in fields.items()
        if getattr(getattr(values, "dtype", None), "ordered", False)
    }


def with_fields(chunks: Iterable[Chunk], fields: Mapping[str, Iterable[Any]]) -> Iterator[Chunk]:
    """The chunks with more metadata. Each field has a value for each document, in input order."""
    columns, n_documents = {str(name): list(values) for name, values in fields.items()}, 0
    fewest = min(map(len, columns.values()), default=0)
    orders = orders_of(fields)
    for chunk in chunks:
        n_documents += len(chunk.labels)
        if all(label.position < fewest for label in chunk.labels):
            labels = [
                label._replace(metadata={**label.metadata, **_row(columns, label.position)})
                for label in chunk.labels
            ]
            others = {name: own for name, own in chunk.orders.items() if name not in columns}
            yield chunk._replace(labels=labels, orders={**others, **orders})
    for name, values in columns.items():
        if len(values) != n_documents:
            raise InputError(
                f"The field {name!r} has {len(values):,} values for {n_documents:,} documents."
            )


def _row(columns: Mapping[str, list[Any]], position: int) -> dict[str, Any]:
    return {name: json_value(values[position]) for name, values in columns.items()}

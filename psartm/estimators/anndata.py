"""X as an AnnData, in memory or backed by a file. psartm does not need that library itself."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from scipy import sparse

from psartm.estimators.fields import orders_of
from psartm.ingest.document import Document
from psartm.ingest.matrices.annotated import MAIN, RAW, Annotated, Counts, Layer, Table
from psartm.ingest.matrices.layouts import Dense, compressed
from psartm.ingest.matrices.reading import documents_of
from psartm.util.input_options import InputOptions


def is_anndata(data: Any) -> bool:
    return hasattr(data, "obs_names") and hasattr(data, "layers")


def annotated(data: Any) -> Annotated:
    layers: dict[str, Callable[[], Layer]] = {}
    for name in filter(None, data.layers):
        layers[name] = partial(_named_layer, data, name)
    if data.raw is not None:
        layers.setdefault(RAW, lambda: _layer(data.raw.X, data.raw.var))
    if data.isbacked or data.X is not None:
        layers[MAIN] = lambda: _layer(data.X, data.var)
    return Annotated("The AnnData", layers, _table(data.obs))


def annotated_documents(
    matrix: Annotated, options: InputOptions, tag_field: str | None = None
) -> Iterator[Document]:
    """`tag_field` is read as a modality even if no option names it."""
    if tag_field and tag_field in matrix.documents.fields:
        options = options.changed(modality_fields=(*options.modality_fields, tag_field))
    return documents_of(matrix.name, lambda _: matrix, options)


def _named_layer(data: Any, name: str) -> Layer:
    return _layer(data.layers[name], data.var)


def _layer(values: Any, var: Any) -> Layer:
    return Layer(_counts(values), _table(var))


def _counts(values: Any) -> Counts:
    if sparse.issparse(values):
        matrix = values if values.format == "csc" else values.tocsr()
        return compressed(matrix.format, [matrix.data, matrix.indices, matrix.indptr], matrix.shape)
    if hasattr(values, "group"):  # A sparse matrix that stays in its file.
        arrays = [values.group[name] for name in ("data", "indices", "indptr")]
        return compressed(values.format, arrays, values.shape)
    return Dense(values)


def _table(frame: Any) -> Table:
    columns = {str(name): column for name, column in frame.items()}
    fields = {name: _Column(column.array) for name, column in columns.items()}
    return Table(_Column(frame.index), fields, orders_of(columns))


@dataclass(frozen=True)
class _Column:
    """A column of pandas, whose missing values become None."""

    values: Any

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, span: slice) -> Any:
        values = self.values[span]
        if values.dtype.kind == "f":
            return values.to_numpy(na_value=float("nan"))
        return values.to_numpy(object, na_value=None)

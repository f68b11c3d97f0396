"""Recognizing what an estimator's X is: a path, counts, an AnnData, or a series of documents."""

from collections.abc import Iterable, Mapping, Sized
from itertools import chain
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from psartm.estimators.anndata import annotated, is_anndata
from psartm.estimators.counts import Counts, counts_of_matrix, counts_of_pairs
from psartm.estimators.fields import orders_of
from psartm.estimators.frames import columns_of, index_of
from psartm.estimators.items import Items, Row
from psartm.ingest.matrices.annotated import Annotated
from psartm.util.errors import InputError

Data = Path | Counts | Annotated | Items


def data_of(data: Any) -> Data:
    if isinstance(data, str | PathLike):
        if isinstance(data, str) and " " in data and not Path(data[:255]).exists():
            raise InputError("A single string is taken for a path. Put one text in a list: [text].")
        return Path(data)
    if is_anndata(data):
        return annotated(data)
    data = _in_memory(data)
    if hasattr(data, "columns"):
        return _of_frame(data.to_pandas() if hasattr(data, "to_pandas") else data)
    if sparse.issparse(data) or _is_numeric_array(data):
        return counts_of_matrix(data)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return _of_strings(data)
    if not isinstance(data, Iterable) or isinstance(data, Mapping):
        raise InputError(
            f"X must be counts, token lists, texts or a path, not {type(data).__name__}."
        )
    return _of_series(data)


def _in_memory(data: Any) -> Any:
    """The table of a lazy frame or of a reader, and the values of one of Arrow's columns."""
    library = type(data).__module__.partition(".")[0]
    if library not in ("polars", "pyarrow") or hasattr(type(data), "column_names"):
        return data
    for method in "collect", "read_all", "to_table", "to_pylist":
        if hasattr(data, method):
            return getattr(data, method)()
    return data


def _of_frame(frame: Any) -> Data:
    if all(kind.kind in "biufc" for kind in frame.infer_objects().dtypes):
        return counts_of_matrix(frame)
    names = list(map(str, frame.columns))
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two columns of X are called {repeated[0]!r}.")
    columns = columns_of(frame)
    rows = zip(*columns.values(), strict=True)
    records = [Row(zip(columns, row, strict=True)) for row in rows]
    return Items(records, in_cells=True, orders=orders_of(columns), index=index_of(frame))


def _of_strings(array: np.ndarray) -> Items:
    """A single column holds texts. Several columns hold the tokens of each document."""
    if array.shape[1] == 1:
        return Items(array[:, 0].tolist())
    if any(isinstance(cell, str) and " " in cell.strip() for cell in array.flat):
        raise InputError(
            f"X has {array.shape[1]} columns of texts. Give a data frame, and name its columns of "
            "text in input_options={'text_field': [...]}. Give tokens as a list of lists."
        )
    return Items(array.tolist())


def _of_series(data: Iterable[Any]) -> Data:
    """The first document that is not empty decides the kind. An iterator is read only once."""
    rest = iter(data)
    start = []
    for item in rest:
        start.append(item)
        if isinstance(item, str) or (isinstance(item, Sized) and len(item)):
            break
    items = chain(start, rest)
    sample = start[-1] if start else None
    if isinstance(sample, list | tuple | np.ndarray) and len(sample):
        if isinstance(sample[0], Real):
            return counts_of_matrix(list(items))
        if isinstance(sample[0], list | tuple) and all(isinstance(n, Real) for n in sample[0]):
            return counts_of_pairs(list(items))
    return Items(data if isinstance(data, Sized) else items, index=index_of(data))


def _is_numeric_array(data: Any) -> bool:
    if isinstance(data, Iterable):
        if not isinstance(data, np.ndarray):
            return False
        return data.dtype.kind in "biufc" or (
            data.dtype == object
            and data.ndim == 2
            and not any(isinstance(value, str) for value in data.flat)
            and any(isinstance(value, Real) for value in data.flat[-1:])
        )
    return hasattr(data, "__array__")

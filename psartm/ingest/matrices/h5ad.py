"""AnnData's files, from version 0.7 of that library on. They are read without it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from psartm.ingest.matrices.annotated import MAIN, RAW, Annotated, Counts, Layer, Sliced, Table
from psartm.ingest.matrices.hdf5_arrays import Hdf5Array, open_file, text_of
from psartm.ingest.matrices.layouts import Dense, compressed
from psartm.ingest.records.values import level_text

_LAYOUTS = {"csr_matrix": "csr", "csc_matrix": "csc"}
_FEW_CATEGORIES = 10_000  # So many are read at once. A column may have one for each document.


def described(path: Path) -> Annotated:
    layers: dict[str, Callable[[], Layer]] = {}
    with open_file(path) as file:
        if "obs" not in file:
            raise ValueError("this is no file of AnnData, since it has no `obs`")
        if not isinstance(file["obs"], h5py.Group):
            raise ValueError("this layout is older than anndata 0.7. Have anndata write it again")
        for name in file.get("layers", ()):
            layers[name] = partial(_layer, path, f"layers/{name}", "var")
        if "raw/X" in file:
            layers.setdefault(RAW, partial(_layer, path, "raw/X", "raw/var"))
        if "X" in file:
            layers[MAIN] = partial(_layer, path, "X", "var")
        return Annotated(str(path), layers, _table(file["obs"]))


def _layer(path: Path, counts: str, words: str) -> Layer:
    with open_file(path) as file:
        return Layer(counts_in(file[counts]), _table(file[words]))


def counts_in(stored: h5py.Group | h5py.Dataset) -> Counts:
    if isinstance(stored, h5py.Dataset) and stored.ndim == 2:
        return Dense(Hdf5Array.of(stored))
    layout = _LAYOUTS.get(text_of(stored.attrs.get("encoding-type", "")))
    if layout is None:
        raise ValueError(f"{stored.name} is no dense, CSR or CSC matrix")
    n_documents, n_words = map(int, stored.attrs["shape"])
    arrays: list[Sliced] = [Hdf5Array.of(stored[name]) for name in ("data", "indices", "indptr")]
    return compressed(layout, arrays, (n_documents, n_words))


def _table(frame: h5py.Group) -> Table:
    index = text_of(frame.attrs["_index"])
    fields = {}
    orders = {}
    for name in map(text_of, np.atleast_1d(frame.attrs["column-order"])):
        column = _column(frame[name])
        fields[name] = column
        if isinstance(column, _Categorical) and column.is_ordered:
            orders[name] = list(map(level_text, column.categories[:]))
    return Table(_column(frame[index]), fields, orders)


def _column(stored: h5py.Group | h5py.Dataset) -> Sliced:
    if "categories" in stored.attrs:  # Version 0.7 refers to them from the codes.
        categories = stored.file[stored.attrs["categories"]]
        return _categorical(stored, categories, categories.attrs)
    if isinstance(stored, h5py.Dataset):
        return Hdf5Array.of(stored)
    if "codes" in stored:
        return _categorical(stored["codes"], stored["categories"], stored.attrs)
    if "mask" in stored:
        return _Nullable(Hdf5Array.of(stored["values"]), Hdf5Array.of(stored["mask"]))
    raise ValueError(f"the column {stored.name} has an unknown encoding. Remove it")


def _categorical(codes: h5py.Dataset, categories: Any, marks: Any) -> "_Categorical":
    is_ordered = text_of(marks.get("ordered", False)) in ("True", "1")
    return _Categorical(Hdf5Array.of(codes), _column(categories), is_ordered)


@dataclass(frozen=True)
class _Nullable:
    values: Hdf5Array
    is_missing: Hdf5Array

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> np.ndarray:
        return np.where(self.is_missing[index], np.array(None), self.values[index])


@dataclass(frozen=True)
class _Categorical:
    codes: Hdf5Array  # A negative one is a missing value.
    categories: Sliced
    is_ordered: bool

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: Any) -> np.ndarray:
        codes = self.codes[index]
        is_given = codes >= 0
        used, places = np.unique(codes[is_given], return_inverse=True)
        if used.max(initial=-1) >= len(self.categories):
            raise ValueError(f"the column {self.codes.name} has more codes than categories")
        is_few = len(self.categories) <= _FEW_CATEGORIES
        categories = self.categories[:][used] if is_few else self.categories[used]
        values = np.full(len(codes), None)
        values[is_given] = np.array(list(categories), object)[places]
        return values

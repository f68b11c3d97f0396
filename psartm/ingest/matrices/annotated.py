"""A matrix with a table of its rows and one of its columns, as AnnData has it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from psartm.storage.orders import NO_ORDERS, Orders
from psartm.util.runner import Runner

MAIN = "X"  # The name of the layer that is read by default.
RAW = "raw"


class Sliced(Protocol):
    """An array, or something on disk whose slices are arrays or lists."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: Any, /) -> Any: ...


class Table(NamedTuple):
    """The names and the fields of the documents, or those of the words."""

    names: Sliced | None
    fields: Mapping[str, Sliced] = {}
    orders: Orders = NO_ORDERS


class Workplace(NamedTuple):
    """What a reader needs to put a matrix in order."""

    runner: Runner
    folder: Path  # It lasts until all documents are read.


class RowReader(Protocol):
    def part(self, documents: range) -> Callable[[], sparse.csr_array]:
        """A function that reads the counts of some documents, and is small enough to be sent."""


class Counts(Protocol):
    """A matrix (documents, words) in some layout. A fault in it raises a ValueError."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def n_entries(self) -> int:
        """About how many values are not zero."""

    def sample(self) -> np.ndarray:
        """Some values that are cheap to read. There may be none."""

    def by_rows(self, size: int, place: Workplace) -> RowReader:
        """Get ready to read `size` documents at a time."""


class Layer(NamedTuple):
    counts: Counts
    words: Table


class Annotated(NamedTuple):
    """Several layers of values for the same documents, such as counts and their logarithms."""

    name: str  # What a message calls it.
    layers: Mapping[str, Callable[[], Layer]]  # A layer that is not used may be unreadable.
    documents: Table
    has_weights: bool = False  # Whether fractions are usual in its format.

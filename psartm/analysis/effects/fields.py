"""A field of all documents, as it was given."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from scipy import sparse

from psartm.ingest.records.values import int_if_whole
from psartm.storage.orders import joined_orders


class Field:
    """The values of one field, collected from one chunk after another.

    Each different value has a number, and V counts them. Ask only after the last `add`.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._orders: list[Sequence[str]] = []
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._codes: list[np.ndarray] = []
        self._sizes: list[np.ndarray] = []

    def add(self, values: Sequence[Any]) -> None:
        """Take the next documents' values. A list gives a document several."""
        codes = [[self._numbers[text] for text in dict.fromkeys(_texts(own))] for own in values]
        self._codes.append(np.fromiter((code for own in codes for code in own), np.int32))
        self._sizes.append(np.fromiter(map(len, codes), np.int32))

    def add_order(self, order: Sequence[str]) -> None:
        """Take the order of the values that one part of the input has stored."""
        if order not in self._orders:
            self._orders.append(order)

    @cached_property
    def order(self) -> list[str]:
        """The values in their stored order. Most fields have none."""
        joined = joined_orders({self.name: order} for order in self._orders)
        return list(_texts(list(joined.get(self.name, ()))))

    @cached_property
    def texts(self) -> list[str]:
        """The V values."""
        return list(self._numbers)

    @cached_property
    def holders(self) -> sparse.csr_array:
        """(D, V) bool: the values of each document."""
        codes = np.concatenate(self._codes)
        entries = np.ones(len(codes), bool), codes, self._starts
        return sparse.csr_array(entries, (len(self._starts) - 1, len(self.texts)))

    @cached_property
    def firsts(self) -> np.ndarray:
        """(D,): each document's first value, or -1."""
        codes = np.concatenate([*self._codes, [-1]])
        return np.where(np.diff(self._starts) > 0, codes[self._starts[:-1]], -1)

    @property
    def has_lists(self) -> bool:
        return bool((np.diff(self._starts) > 1).any())

    def sizes(self, used: np.ndarray) -> np.ndarray:
        """(V,): how many of the `used` (D,) documents hold each value."""
        return used.astype(np.int64) @ self.holders

    def holds(self, chosen: np.ndarray) -> np.ndarray:
        """(D,): whether each document has one of the `chosen` (V,) values."""
        return self.holders @ chosen

    def members(self, group_of: np.ndarray, used: np.ndarray) -> sparse.csr_array:
        """(D, groups) bool: the groups of the `used` documents, given each value's group or -1."""
        values = np.flatnonzero(group_of >= 0)
        entries = np.ones(len(values), bool), (values, group_of[values])
        members = self.holders @ sparse.csr_array(entries, (len(group_of), group_of.max() + 1))
        members.data &= np.repeat(used, np.diff(members.indptr))
        members.eliminate_zeros()
        return members

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum(np.concatenate([[0], *self._sizes]))


def _texts(value: Any) -> Iterable[str]:
    """A value as the texts that name its levels. A missing value has none."""
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    if value is None:
        return ()
    if not isinstance(value, str):
        return [json.dumps(int_if_whole(value), ensure_ascii=False)]
    text = unicodedata.normalize("NFC", value.strip())
    return [text] if text else ()

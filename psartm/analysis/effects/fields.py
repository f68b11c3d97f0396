"""A field as it was given: its values in some documents, and what all documents have of it."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.ingest.records.values import int_if_whole
from psartm.storage.orders import joined_orders
from psartm.util.iterables import lengths_of, starts_of
from psartm.util.keyed import text_hashes

NO_SOURCE = -1


class Column(NamedTuple):
    """The values of one field in D documents. A list gives a document several."""

    texts: list[str]  # The different values, as they first appear.
    codes: np.ndarray  # The values of one document after another, as places in `texts`.
    sizes: np.ndarray  # (D,): each document's number of values.

    @classmethod
    def of(cls, values: Sequence[Any]) -> Self:
        # A list cannot be a key, and as keys True and 1 would be the same.
        keys = [own if type(own) is str else (repr(own),) for own in values]
        different = dict(zip(keys, values, strict=True))
        spelled = [dict.fromkeys(_texts(own)) for own in different.values()]
        numbers = _numbered(list(chain.from_iterable(spelled)))
        codes = _looked_up(list(chain.from_iterable(spelled)), numbers)
        starts = starts_of(np.fromiter(map(len, spelled), np.int32))
        kinds = _looked_up(keys, _numbered(list(different)))
        sizes = lengths_of(starts)[kinds]
        shifts = np.repeat(starts[kinds] - starts_of(sizes)[:-1], sizes)
        return cls(list(numbers), codes[np.arange(len(shifts)) + shifts], sizes.astype(np.int32))

    @classmethod
    def joined(cls, columns: Sequence[Self]) -> Self:
        numbers = _numbered([text for own in columns for text in own.texts])
        codes = np.concatenate([_looked_up(own.texts, numbers)[own.codes] for own in columns])
        return cls(list(numbers), codes, np.concatenate([own.sizes for own in columns]))

    def tally(self) -> dict[str, int]:
        """How many documents hold each value."""
        return dict(zip(self.texts, np.bincount(self.codes).tolist(), strict=True))


class Sources(NamedTuple):
    """A field that says where D documents come from. It may have as many values as documents.

    So its values are never listed. Only their hashes are compared.
    """

    keys: np.ndarray  # (D,) int64: the hash of each document's first value, or NO_SOURCE.
    has_lists: bool

    @classmethod
    def of(cls, values: Sequence[Any]) -> Self:
        firsts = [next(_texts(own), "") for own in values]
        numbers = _numbered(["", *firsts])
        hashes = text_hashes(numbers)
        hashes[0] = NO_SOURCE
        lists = (own for own in values if isinstance(own, list) and len(own) > 1)
        has_lists = any(len(set(_texts(own))) > 1 for own in lists)
        return cls(hashes[_looked_up(firsts, numbers)], has_lists)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        keys = np.concatenate([own.keys for own in parts])
        return cls(keys, any(own.has_lists for own in parts))


class Field:
    """The V different values of a field in all documents."""

    def __init__(
        self, name: str, tally: Counter[str], orders: Sequence[Sequence[str]], has_lists: bool
    ) -> None:
        """`orders` are those that the parts of the input have stored for the values."""
        self.name = name
        self.texts = list(tally)
        self.sizes = np.array(list(tally.values()))  # (V,): the documents that hold each value.
        joined = joined_orders({name: order} for order in orders)
        self.order = list(_texts(list(joined.get(name, ()))))  # Most fields have none.
        self.has_lists = has_lists

    def holders(self, column: Column) -> sparse.csr_array:
        """(D, V) bool: the values of some documents."""
        codes = _looked_up(column.texts, self._numbers)[column.codes]
        entries = np.ones(len(codes), bool), codes, starts_of(column.sizes)
        return sparse.csr_array(entries, (len(column.sizes), len(self.texts)))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return _numbered(self.texts)


def grouping(group_of: np.ndarray) -> sparse.csr_array:
    """(V, groups) bool, from each value's group or -1."""
    values = np.flatnonzero(group_of >= 0)
    entries = np.ones(len(values), bool), (values, group_of[values])
    return sparse.csr_array(entries, (len(group_of), group_of.max() + 1))


def _numbered(keys: Sequence[Any]) -> dict[Any, int]:
    """A number for each different key, in the order in which they first appear."""
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}


def _looked_up(keys: Sequence[Any], numbers: dict[Any, int]) -> np.ndarray:
    return np.fromiter(map(numbers.__getitem__, keys), np.int32, len(keys))


def _texts(value: Any) -> Iterator[str]:
    """A value as the texts that name its levels. A missing value has none."""
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str):
            if text := unicodedata.normalize("NFC", item.strip()):
                yield text
        elif isinstance(item, list):
            yield from _texts(item)
        elif item is not None:
            yield json.dumps(int_if_whole(item), ensure_ascii=False)

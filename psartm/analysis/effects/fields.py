"""A field as it was given: its values in some documents, and what all documents have of it."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.ingest.records.values import int_if_whole
from psartm.storage.orders import joined_orders
from psartm.util.iterables import starts_of
from psartm.util.keyed import text_hashes

NO_SOURCE = -1


class Column(NamedTuple):
    """The values of one field in D documents. A list gives a document several."""

    texts: list[str]  # The different values, as they first appear.
    codes: np.ndarray  # The values of one document after another, as places in `texts`.
    sizes: np.ndarray  # (D,): each document's number of values.

    @classmethod
    def of(cls, values: Sequence[Any]) -> Self:
        lists = [_items(own) if type(own) is list else (own,) for own in values]
        items = list(chain.from_iterable(lists))
        # A mapping cannot be a key, and as keys True and 1 would be the same.
        keys = [own if type(own) is str else (repr(own),) for own in items]
        different = dict(zip(keys, items, strict=True))
        spelled = list(map(_text, different.values()))
        numbers = _numbered(["", *spelled])
        codes = _looked_up(spelled, numbers)[_looked_up(keys, _numbered(different))]
        owners = np.arange(len(lists)).repeat(np.fromiter(map(len, lists), np.int64, len(lists)))
        pairs = np.unique((owners * len(numbers) + codes)[codes > 0])
        owners, codes = np.divmod(pairs, len(numbers))
        sizes = np.bincount(owners, minlength=len(lists))
        return cls(list(numbers)[1:], codes.astype(np.int32) - 1, sizes.astype(np.int32))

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
    has_more: np.ndarray  # (D,) bool: whether it has other values too.

    @classmethod
    def of(cls, values: Sequence[Any]) -> Self:
        if all(value is None for value in values):
            return cls(np.full(len(values), NO_SOURCE, np.int64), np.zeros(len(values), bool))
        firsts = []
        has_more = []
        for value in values:
            texts = _texts(value)
            first = next(texts, "")
            firsts.append(first)
            has_more.append(any(map(first.__ne__, texts)))
        numbers = _numbered(["", *firsts])
        hashes = text_hashes(numbers)
        hashes[0] = NO_SOURCE
        return cls(hashes[_looked_up(firsts, numbers)], np.array(has_more, bool))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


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


def _numbered(keys: Iterable[Any]) -> dict[Any, int]:
    """A number for each different key, in the order in which they first appear."""
    return dict(zip(dict.fromkeys(keys), count()))


def _looked_up(keys: Sequence[Any], numbers: dict[Any, int]) -> np.ndarray:
    return np.fromiter(map(numbers.__getitem__, keys), np.int32, len(keys))


def _texts(value: Any) -> Iterator[str]:
    """A value as the texts that name its levels. A missing value has none."""
    return filter(None, map(_text, _items(value) if type(value) is list else (value,)))


def _items(values: list[Any]) -> list[Any]:
    """The items of a list, and of any lists in it."""
    if list not in map(type, values):
        return values
    return [item for own in values for item in (_items(own) if type(own) is list else (own,))]


def _text(item: Any) -> str:
    """It is empty for a missing value."""
    if isinstance(item, str):
        return unicodedata.normalize("NFC", item.strip())
    return "" if item is None else json.dumps(int_if_whole(item), ensure_ascii=False)

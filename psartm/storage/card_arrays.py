"""The cards of many documents in a few arrays, in which form they are sorted into batches."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, pairwise
from typing import Any, Self

import numpy as np
from pydantic_core import to_json

from psartm.kernels.entries import taken
from psartm.kernels.strings import END, Strings
from psartm.storage.batch import Card
from psartm.util.iterables import starts_of


@dataclass(frozen=True, eq=False)
class Metadata:
    """The metadata of D documents. A *cell* is one field of one document, and there are C."""

    names: list[str]  # Those of the fields.
    indptr: np.ndarray  # (D + 1,) int64: document d has the cells indptr[d] : indptr[d + 1].
    fields: np.ndarray  # (C,) int32: each cell's index into `names`.
    values: Strings  # Each cell's value in JSON.

    @classmethod
    def of(cls, records: Sequence[Mapping[str, object]]) -> Self:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        fields = np.fromiter(map(numbers.__getitem__, chain.from_iterable(records)), np.int32)
        values = [value for record in records for value in record.values()]
        return cls(
            names=list(numbers),
            indptr=starts_of(np.fromiter(map(len, records), np.int64, len(records))),
            fields=fields,
            values=in_json(values),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        fields = [
            np.array([numbers[name] for name in part.names], np.int32)[part.fields]
            for part in parts
        ]
        return cls(
            names=list(numbers),
            indptr=starts_of(np.concatenate([np.diff(part.indptr) for part in parts])),
            fields=np.concatenate(fields),
            values=Strings.joined([part.values for part in parts]),
        )

    @property
    def n_bytes(self) -> int:
        return self.indptr.nbytes + self.fields.nbytes + self.values.n_bytes

    def records(self) -> list[dict[str, Any]]:
        names = [self.names[field] for field in self.fields.tolist()]
        cells = list(zip(names, values_in(self.values.content.tobytes()), strict=True))
        return [dict(cells[start:stop]) for start, stop in pairwise(self.indptr.tolist())]

    def take(self, documents: np.ndarray) -> Self:
        cells = taken(self.indptr, np.arange(len(self.fields)), documents)
        indptr = starts_of(np.diff(self.indptr)[documents])
        return type(self)(self.names, indptr, self.fields[cells], self.values.take(cells))

    def between(self, start: int, stop: int) -> Self:
        indptr = self.indptr[start : stop + 1]
        first, end = indptr[[0, -1]].tolist()
        values = self.values.between(first, end)
        own = type(self)(self.names, indptr - first, self.fields[first:end], values)
        # Where each document has fields of its own, a small piece must not carry all their names.
        return own.tidied() if len(self.names) > end - first else own

    def tidied(self) -> Self:
        """The same with only the names that are in use, as they first appear."""
        firsts = np.full(len(self.names), len(self.fields))
        np.minimum.at(firsts, self.fields, np.arange(len(self.fields)))
        used = np.argsort(firsts)[: np.count_nonzero(firsts < len(self.fields))]
        numbers = np.empty(len(self.names), np.int32)
        numbers[used] = np.arange(len(used))
        names = [self.names[field] for field in used.tolist()]
        return replace(self, names=names, fields=numbers[self.fields])


def in_json(values: Sequence[object]) -> Strings:
    """pydantic's encoder is several times as fast, but only Python's takes a lone surrogate."""
    try:
        return Strings.of_encoded(list(map(to_json, values)))
    except ValueError:
        return Strings.of(map(json.dumps, values))


def values_in(content: bytes) -> list[Any]:
    """Decode the content of `Strings` that are in JSON."""
    return json.loads(b"[%b]" % content[:-1].replace(END, b","))


@dataclass(frozen=True, eq=False)
class CardArrays(Sequence[Card]):
    """The cards of D documents, with a member for each member of a `Card`."""

    positions: np.ndarray  # (D,) int64
    ids: Strings
    metadata: Metadata
    dates: Strings
    snippets: Strings

    @classmethod
    def of(cls, cards: Sequence[Card]) -> Self:
        if isinstance(cards, cls):
            return cards
        return cls(
            positions=np.array([card.position for card in cards], np.int64),
            ids=Strings.of(card.id for card in cards),
            metadata=Metadata.of([card.metadata for card in cards]),
            dates=Strings.of(card.date for card in cards),
            snippets=Strings.of(card.snippet for card in cards),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            positions=np.concatenate([part.positions for part in parts]),
            ids=Strings.joined([part.ids for part in parts]),
            metadata=Metadata.joined([part.metadata for part in parts]),
            dates=Strings.joined([part.dates for part in parts]),
            snippets=Strings.joined([part.snippets for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def n_bytes(self) -> int:
        members = self.ids, self.metadata, self.dates, self.snippets
        return self.positions.nbytes + sum(member.n_bytes for member in members)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def __iter__(self) -> Iterator[Card]:
        columns: Iterable[Iterable[Any]] = (
            self.positions.tolist(),
            self.ids,
            self.metadata.records(),
            self.dates,
            self.snippets,
        )
        return map(Card._make, zip(*columns, strict=True))

    def take(self, documents: np.ndarray) -> Self:
        return type(self)(
            positions=self.positions[documents],
            ids=self.ids.take(documents),
            metadata=self.metadata.take(documents),
            dates=self.dates.take(documents),
            snippets=self.snippets.take(documents),
        )

    def between(self, start: int, stop: int) -> Self:
        return type(self)(
            positions=self.positions[start:stop],
            ids=self.ids.between(start, stop),
            metadata=self.metadata.between(start, stop),
            dates=self.dates.between(start, stop),
            snippets=self.snippets.between(start, stop),
        )

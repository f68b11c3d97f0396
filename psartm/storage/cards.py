"""The cards of a batch as columns, of which a reader decodes only those that it needs."""

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from psartm.kernels.strings import Strings, texts_in
from psartm.storage.batch import Card
from psartm.storage.blocks import Block, block_of, numbers_in, planes_of
from psartm.storage.card_arrays import CardArrays, Metadata, values_in
from psartm.util.iterables import starts_of

# The sections of a block of cards. From _VALUES on, each field has one.
_POSITIONS, _IDS, _DATES, _SNIPPETS, _NAMES, _N_CELLS, _FIELDS, _VALUES = range(8)


class Quotes(NamedTuple):
    """What a list of results shows of some documents. A reader decodes only the few it needs."""

    ids: Strings
    dates: Strings
    snippets: Strings


class CardColumns:
    """The cards of some documents, field by field. Each list has a value for each document."""

    def __init__(self, cards: Sequence[Card]) -> None:
        self._cards = cards

    @cached_property
    def positions(self) -> np.ndarray:
        return np.array([card.position for card in self._cards], np.int64)

    @cached_property
    def ids(self) -> list[str]:
        return [card.id for card in self._cards]

    @cached_property
    def dates(self) -> list[str]:
        return [card.date for card in self._cards]

    @cached_property
    def snippets(self) -> list[str]:
        return [card.snippet for card in self._cards]

    @cached_property
    def field_names(self) -> list[str]:
        """The names in any document's metadata, as they first appear."""
        return list(dict.fromkeys(name for card in self._cards for name in card.metadata))

    def field(self, name: str) -> list[Any]:
        """The value is None for a document whose metadata lacks the name."""
        return [card.metadata.get(name) for card in self._cards]

    def id_hashes(self) -> np.ndarray:
        return Strings.of(self.ids).hashes()

    def quotes(self) -> Quotes:
        return Quotes._make(map(Strings.of, (self.ids, self.dates, self.snippets)))

    def cards(self) -> list[Card]:
        return list(self._cards)

    def arrays(self) -> CardArrays:
        return CardArrays.of(self._cards)


def cards_block(cards: CardArrays) -> bytes:
    metadata = cards.metadata.tidied()
    by_field = metadata.values.take(np.argsort(metadata.fields, kind="stable"))
    borders = by_field.starts[starts_of(np.bincount(metadata.fields))]
    return block_of(
        [
            planes_of(cards.positions),
            cards.ids.content,
            cards.dates.content,
            cards.snippets.content,
            json.dumps(metadata.names).encode(),
            planes_of(np.diff(metadata.indptr)),
            planes_of(metadata.fields),
            *(by_field.content[start:stop] for start, stop in pairwise(borders)),
        ],
        quick=[_SNIPPETS],
    )


class StoredColumns(CardColumns):
    """The columns that `cards_block` has packed. They stay readable after the file is closed."""

    def __init__(
        self, block: Block, n_documents: int, reporting: Callable[[], AbstractContextManager[None]]
    ) -> None:
        """The context that `reporting` gives words the errors of a damaged block."""
        self._block = block
        self._n_documents = n_documents
        self._reporting = reporting

    @cached_property
    def positions(self) -> np.ndarray:
        with self._reporting():
            return numbers_in(self._block[_POSITIONS], self._n_documents)

    @cached_property
    def ids(self) -> list[str]:
        return self._texts(_IDS)

    @cached_property
    def dates(self) -> list[str]:
        return self._texts(_DATES)

    @cached_property
    def snippets(self) -> list[str]:
        return self._texts(_SNIPPETS)

    @cached_property
    def field_names(self) -> list[str]:
        with self._reporting():
            return json.loads(self._block[_NAMES])

    def field(self, name: str) -> list[Any]:
        column: list[Any] = [None] * self._n_documents
        if name not in self.field_names:
            return column
        number = self.field_names.index(name)
        with self._reporting():
            values = values_in(self._block[_VALUES + number])
            if len(values) == self._n_documents:
                return values
            indptr, fields = self._cells
            owners = np.searchsorted(indptr, np.flatnonzero(fields == number), side="right") - 1
            for owner, value in zip(owners.tolist(), values, strict=True):
                column[owner] = value
        return column

    def id_hashes(self) -> np.ndarray:
        with self._reporting():
            return Strings.of_content(self._block[_IDS]).hashes()

    def quotes(self) -> Quotes:
        with self._reporting():
            sections = (self._block[section] for section in (_IDS, _DATES, _SNIPPETS))
            return Quotes._make(map(Strings.of_content, sections))

    def cards(self) -> list[Card]:
        with self._reporting():
            return list(self.arrays())

    def arrays(self) -> CardArrays:
        with self._reporting():
            indptr, fields = self._cells
            sections = [self._block[_VALUES + number] for number in range(len(self.field_names))]
            places = np.empty(len(fields), np.int64)
            places[np.argsort(fields, kind="stable")] = np.arange(len(fields))
            values = Strings.of_content(b"".join(sections)).take(places)
            return CardArrays(
                positions=self.positions,
                ids=Strings.of_content(self._block[_IDS]),
                metadata=Metadata(self.field_names, indptr, fields, values),
                dates=Strings.of_content(self._block[_DATES]),
                snippets=Strings.of_content(self._block[_SNIPPETS]),
            )

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray]:
        """The `indptr` and the `fields` of the metadata."""
        n_cells = numbers_in(self._block[_N_CELLS], self._n_documents, np.uint32)
        indptr = starts_of(n_cells)
        return indptr, numbers_in(self._block[_FIELDS], int(indptr[-1]), np.int32)

    def _texts(self, section: int) -> list[str]:
        with self._reporting():
            texts = texts_in(self._block[section])
            if len(texts) != self._n_documents:
                raise ValueError("some of its ids or texts are missing")
        return texts

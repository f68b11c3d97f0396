"""Giving each document an id of its own, when several inputs use the same ids.

A document's *mark* says what its id becomes: AS_GIVEN keeps it, NUMBERED replaces it by the
document's number in the collection, and a mark of 2 or more is appended to it, as in `intro.txt#2`.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from psartm.storage.batch import Card
from psartm.storage.chunk import Chunk
from psartm.util.messages import warn

NUMBERED = 0
AS_GIVEN = 1


def marked(card: Card, mark: int) -> Card:
    return card._replace(id=_marked_id(card.id, card.position, mark))


def marked_ids(ids: Sequence[str], positions: np.ndarray, marks: np.ndarray) -> list[str]:
    return list(map(_marked_id, ids, positions.tolist(), marks.tolist()))


def _marked_id(name: str, position: int, mark: int) -> str:
    if mark == AS_GIVEN:
        return name
    return str(position + 1) if mark == NUMBERED else _with_suffix(name, mark)


class Marker:
    """Takes the inputs in their order. So an update never changes the id of an earlier document."""

    def __init__(self) -> None:
        self._taken: dict[str, int] = {}  # Each id in use, with the last mark that it has got.
        self._n_documents = 0
        self._has_warned = False

    def of_input(self, ids: Sequence[str], are_numbers: bool = False) -> list[int]:
        """The marks for the next input. An id that it repeats itself stays one id, as given.

        `are_numbers` says that the ids only count the documents, because the input had none.
        """
        first = self._n_documents + 1
        self._n_documents += len(ids)
        if are_numbers and not self._are_free(ids):
            numbers = list(map(str, range(first, first + len(ids))))
            if self._are_free(numbers):
                self._taken |= dict.fromkeys(numbers, AS_GIVEN)
                return [NUMBERED] * len(ids)
        marks = {name: self._next_mark(name) for name in dict.fromkeys(ids)}
        return [marks[name] for name in ids]

    def of_several_inputs(self, ids: Sequence[str]) -> list[int]:
        """The marks for the next documents, of which it is not known where an input ends."""
        self._n_documents += len(ids)
        return list(map(self._next_mark, ids))

    def _are_free(self, ids: Sequence[str]) -> bool:
        return self._taken.keys().isdisjoint(ids)

    def _next_mark(self, name: str) -> int:
        if name not in self._taken:
            self._taken[name] = AS_GIVEN
            return AS_GIVEN
        mark = self._taken[name] + 1
        while (new := _with_suffix(name, mark)) in self._taken:
            mark += 1
        self._taken[name] = mark
        self._taken[new] = AS_GIVEN
        if not self._has_warned:
            self._has_warned = True
            warn(
                f"The inputs repeat ids, such as {name!r:.60}. To tell the documents apart, each "
                f"later one gets a suffix, as in {new!r:.70}."
            )
        return mark


def with_distinct_ids(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """The chunks of several inputs, which come in their order."""
    marker = Marker()
    for chunk in chunks:
        marks = marker.of_several_inputs([card.id for card in chunk.cards])
        yield chunk._replace(cards=list(map(marked, chunk.cards, marks)))


def _with_suffix(name: str, mark: int) -> str:
    return f"{name}#{mark}"

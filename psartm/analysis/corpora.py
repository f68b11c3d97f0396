"""Some corpus files as one collection, in which each document comes once and has its own id."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np

from psartm.analysis.ids import Marker, marked
from psartm.analysis.repeats import Span, repeats_in, spans_in
from psartm.storage.chunk import Chunk
from psartm.storage.corpus_file import Corpus
from psartm.storage.edges import Edges
from psartm.storage.joined import opened

LEFT_OUT = -1
MOST_DIGITS = 12  # No document's number has more.


@dataclass(frozen=True)
class Corpora:
    """Iterate over it to get the paths. Positions run on from file to file."""

    paths: Sequence[Path]
    is_history: bool = False  # Whether they are those of a training and its updates.

    def __iter__(self) -> Iterator[Path]:
        return iter(self.paths)

    @property
    def n_documents(self) -> int:
        return sum(span.n_documents for span, is_kept in self._spans if is_kept)

    @property
    def has_repeats(self) -> bool:
        """Whether some documents of the files are left out of the collection."""
        return self.is_history and not all(is_kept for _, is_kept in self._spans)

    @cached_property
    def positions(self) -> np.ndarray:
        """For each document of the files, its position in the collection, or LEFT_OUT."""
        spans, are_kept = zip(*self._spans, strict=True)
        is_kept = np.repeat(are_kept, [span.n_documents for span in spans])
        return np.where(is_kept, np.cumsum(is_kept) - 1, LEFT_OUT)

    @cached_property
    def marks(self) -> np.ndarray | None:
        """For each position, what becomes of the id. It is None if all stay as they are."""
        kept = [span for span, is_kept in self._spans if is_kept]
        is_one_input = len(kept) == 1 and len(kept[0].digests) <= 1
        if is_one_input or _all_ids_differ(self.paths):
            return None
        marker = Marker()
        marks: list[int] = []
        all_ids = chain.from_iterable(map(_ids_in, self.paths))
        for span, is_kept in self._spans:
            ids = list(islice(all_ids, span.n_documents))
            if not is_kept:
                continue
            are_numbers = not span.has_ids and _count_up(ids)
            if len(span.digests) > 1 and not are_numbers:
                marks += marker.of_several_inputs(ids)
            else:
                marks += marker.of_input(ids, are_numbers)
        return np.array(marks)

    def without_repeats(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """Take the documents of the files, in any order, and give those of the collection."""
        if not self.has_repeats:
            yield from chunks
            return
        for chunk in chunks:
            positions = self.positions[[card.position for card in chunk.cards]]
            if (positions != LEFT_OUT).any():
                yield at_positions(chunk, positions)

    def with_distinct_ids(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """Take the documents of the collection, in any order."""
        if self.marks is None:
            yield from chunks
            return
        for chunk in chunks:
            marks = self.marks[[card.position for card in chunk.cards]].tolist()
            yield chunk._replace(cards=list(map(marked, chunk.cards, marks)))

    @cached_property
    def _spans(self) -> list[tuple[Span, bool]]:
        """The spans of all files, each with whether it is part of the collection."""
        by_corpus = list(spans_in(self.paths))
        spans = list(chain.from_iterable(by_corpus))
        if not self.is_history:
            return [(span, True) for span in spans]
        repeats = repeats_in(self.paths, by_corpus)
        return [(span, not is_repeat) for span, is_repeat in zip(spans, repeats, strict=True)]


def _all_ids_differ(paths: Sequence[Path]) -> bool:
    """This is the usual case. To see it takes far less memory than a `Marker` does."""
    with opened(paths) as corpora:
        if len(corpora) == 1 and corpora[0].ids_differ:
            return True
        hashes = [
            corpus.columns(index).id_hashes()
            for corpus in corpora
            for index in range(corpus.n_batches)
        ]
    return bool(np.diff(np.sort(np.concatenate(hashes))).all())


def _ids_in(path: Path) -> list[str]:
    """In the order of the input."""
    ids: dict[int, str] = {}
    with Corpus(path) as corpus:
        for columns in map(corpus.columns, range(corpus.n_batches)):
            ids.update(zip(columns.positions.tolist(), columns.ids, strict=True))
    return [ids[position] for position in sorted(ids)]


def _count_up(ids: Sequence[str]) -> bool:
    """Whether the ids are consecutive numbers, as those that an import gives."""
    if not ids[0].isdecimal() or len(ids[0]) > MOST_DIGITS:
        return False
    return all(name == str(number) for number, name in enumerate(ids, int(ids[0])))


def at_positions(chunk: Chunk, positions: np.ndarray) -> Chunk:
    """The chunk's documents at these new positions, without those that are LEFT_OUT."""
    is_kept = positions != LEFT_OUT
    pairs = compress(zip(chunk.cards, positions.tolist(), strict=True), is_kept)
    cards = [card._replace(position=position) for card, position in pairs]
    edges = None
    if chunk.edges:
        edges = Edges.of(list(compress(chunk.edges.documents(), is_kept)))
    return chunk._replace(cards=cards, counts=chunk.counts[np.flatnonzero(is_kept)], edges=edges)

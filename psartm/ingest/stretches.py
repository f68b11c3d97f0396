"""The part of an import that any process can do: counting a stretch of the input into the spool.

A process that reads one file of several does not know how many documents come before it. So nothing
here depends on a document's position. The result does not depend on where the stretches end either.
"""

import gc
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from heapq import nsmallest
from itertools import chain
from typing import NamedTuple

import numpy as np

from psartm.ingest.chunks import CHUNK_CHARACTERS, CHUNK_DOCUMENTS, Group, counted, parsed_all
from psartm.ingest.counting import Tally, tally_of
from psartm.ingest.document import Document
from psartm.ingest.language.phrases import SAMPLE_CHARACTERS
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.storage.entries import Entries
from psartm.storage.labels import JsonLabels
from psartm.storage.spool import Saved, Spool
from psartm.util.errors import InputError
from psartm.util.keyed import keyed_hash

STRETCH_DOCUMENTS, STRETCH_CHARACTERS = 8 * CHUNK_DOCUMENTS, 2 * CHUNK_CHARACTERS
LANGUAGE_SAMPLE = 300  # The language is told from so many documents.

# Texts with a random number each. Those with the lowest numbers are a uniform sample.
Sample = list[tuple[float, str]]


class Findings(NamedTuple):
    """What the import must know of a stretch to choose the vocabulary and to inform the user."""

    tally: Tally
    dates: Counter[str]
    sample: Sample


class CountedStretch(NamedTuple):
    """A stretch in the spool. Its labels lack their positions, and its rows are the tally's."""

    findings: Saved[Findings]
    entries: Saved[Entries]
    n_bytes: int


@dataclass(frozen=True)
class StretchCounter:
    """Call it with a stretch. It can be sent to another process."""

    spool: Spool
    tokenizer: Tokenizer
    word_order: bool

    def __call__(self, stretch: list[Group]) -> CountedStretch:
        with collector_paused():
            done = self._counted(stretch)
            gc.collect(0)  # A user's tokenizer may leave cycles.
        return done

    def _counted(self, stretch: list[Group]) -> CountedStretch:
        chunks, labels, dates, sample = [], [], Counter[str](), Sample()
        for group in stretch:
            documents, ready = parsed_all(group.documents)
            chunks.append(counted(documents, ready, self.tokenizer, self.word_order))
            labels.append(JsonLabels.of(map(Document.label_fields, documents)))
            dates.update(document.date for document in documents if document.date)
            dice = np.random.default_rng(keyed_hash(group.position, labels[-1].texts[0]))
            draws = dice.random(len(documents))
            highest = sample[-1][0] if len(sample) == LANGUAGE_SAMPLE else 1
            drawn = ((draws.item(d), documents[d].text) for d in np.flatnonzero(draws < highest))
            sample = lowest(sample, [(n, text[:SAMPLE_CHARACTERS]) for n, text in drawn if text])

        tally, parts = tally_of(chunks), []
        for chunk, own, sums in zip(chunks, labels, tally.sums, strict=True):
            counts, edges = chunk.counts, chunk.edges
            kinds = np.array(list(map(tally.types.index, chunk.types)))
            indptr, rows = counts.indptr.astype(np.int64), sums.numbers.take(counts.indices)
            edges = edges and edges.renumbered(sums.numbers, kinds)
            parts.append(Entries(own, indptr, rows, counts.data, edges))
        entries, findings = Entries.joined(parts), Findings(tally, dates, sample)
        return CountedStretch(self.spool.save(findings), self.spool.save(entries), entries.n_bytes)


def stretches_of(groups: Iterable[Group]) -> Iterator[list[Group]]:
    """Join groups into stretches. The groups before an error come first, as in `groups_of`."""
    stretch, documents, characters = list[Group](), 0, 0
    try:
        for group in groups:
            stretch.append(group)
            documents, characters = documents + len(group.documents), characters + group.characters
            if documents >= STRETCH_DOCUMENTS or characters >= STRETCH_CHARACTERS:
                yield stretch
                stretch, documents, characters = [], 0, 0
    except InputError:
        yield from filter(None, [stretch])
        raise
    yield from filter(None, [stretch])


@contextmanager
def collector_paused() -> Iterator[None]:
    """Keep Python's cycle collector from running by itself.

    The many small objects of the documents would make it scan the whole heap again and again.
    `StretchCounter` has it look at the new objects once for each stretch.
    """
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def lowest(*samples: Sample) -> Sample:
    return nsmallest(LANGUAGE_SAMPLE, chain(*samples))

"""An input that has been read, and whose texts wait in the spool until they can be counted."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import accumulate

import numpy as np

from psartm.ingest.cleaning import Cleaning
from psartm.ingest.cleaning.removals import Removals
from psartm.ingest.cleaning.repeats import SHORTEST_COPY, copies_in, shared_in
from psartm.ingest.drafts import ReadStretch, WaitingStretch
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.steps import Steps
from psartm.ingest.stretches import CountedStretch, Draft, StretchCounter
from psartm.kernels.strings import Strings
from psartm.storage.spool import Saved, Spool
from psartm.util.keyed import keyed_hashes
from psartm.util.runner import Runner

SAMPLE_CHARACTERS = 2000

_Chosen = tuple[Saved[Draft], np.ndarray]  # A draft, and some numbers within it.


class Waiting:
    """All stretches of an input. Any process can do a part of each step."""

    def __init__(self, stretches: Sequence[ReadStretch], spool: Spool, runner: Runner) -> None:
        self._stretches = stretches
        self._spool = spool
        firsts = accumulate((own.n_documents for own in stretches), initial=0)
        self._waiting = {
            first: own
            for first, own in zip(firsts, stretches, strict=False)
            if isinstance(own, WaitingStretch)
        }
        self._keys = {first: own.keys for first, own in self._waiting.items() if own.keys}
        self.n_texts = sum(own.n_texts for own in self._waiting.values())
        self.n_bytes = sum(own.n_bytes for own in self._waiting.values())
        self._steps = Steps(runner, self.n_bytes)

    def removals(self) -> Removals:
        """What the reading has removed."""
        removals = Removals()
        for own in self._waiting.values():
            removals.add(own.removals)
        return removals

    def shared_passages(self) -> bytes:
        n_different = self.n_texts - len(self._copies)
        mapper = self._steps.mapper("Finding shared passages")
        return shared_in(list(self._keys.values()), n_different, self._spool, mapper)

    def sample(self, size: int, cleaning: Cleaning | None) -> list[str]:
        """Different texts, drawn evenly from the whole input. A long one lacks its middle."""
        size = min(size, self.n_texts)
        offsets = keyed_hashes(("sample",), range(size)) % max(self.n_texts, 1)
        drawn = np.unique((np.arange(size) * self.n_texts + offsets) // max(size, 1))
        chosen = []
        first = 0
        for stretch in self._waiting.values():
            own = _within(drawn, first, stretch.n_texts)
            if len(own):
                chosen.append((stretch.draft, own))
            first += stretch.n_texts
        parts = self._steps.mapper("Sampling")(partial(_texts_of, cleaning), chosen)
        texts = [text for part in parts for text in part]
        if not cleaning:
            return texts
        short = [text for text in texts if len(text) < SHORTEST_COPY]
        return short + list(dict.fromkeys(text for text in texts if len(text) >= SHORTEST_COPY))

    def counted(self, tokenizer: Tokenizer, word_order: bool) -> Iterator[CountedStretch]:
        """All stretches in their order."""
        chosen = [
            (own.draft, _within(self._copies, first, own.n_documents))
            for first, own in self._waiting.items()
        ]
        # Threads start at once, but help only if kernels do most of the work.
        holds_gil = word_order or not tokenizer.is_compiled or self._steps.need_processes
        task = partial(_counted, StretchCounter(self._spool, tokenizer))
        done = iter(list(self._steps.runner.map(task, chosen, "Counting", holds_gil=holds_gil)))
        return (next(done) if isinstance(own, WaitingStretch) else own for own in self._stretches)

    def remove(self) -> None:
        self._steps.runner.remove([own.draft.path for own in self._waiting.values()])

    @cached_property
    def _copies(self) -> np.ndarray:
        mapper = self._steps.mapper("Finding copies")
        return copies_in(list(self._keys.items()), self._spool, mapper)


def _within(numbers: np.ndarray, first: int, size: int) -> np.ndarray:
    """Those of the sorted numbers that lie in a range, counted from its start."""
    start, stop = np.searchsorted(numbers, [first, first + size])
    return numbers[start:stop] - first


def _texts_of(cleaning: Cleaning | None, chosen: _Chosen) -> list[str]:
    draft, numbers = chosen
    texts: Strings = draft.load().columns.texts
    texts = texts.take(np.flatnonzero(~texts.are_blank())[numbers])
    if cleaning:
        texts = cleaning.finished(texts).counted
    return list(map(_abridged, texts))


def _abridged(text: str) -> str:
    half = SAMPLE_CHARACTERS // 2
    return text if len(text) <= SAMPLE_CHARACTERS else f"{text[:half]}\n{text[-half:]}"


def _counted(counter: StretchCounter, chosen: _Chosen) -> CountedStretch:
    draft, copies = chosen
    return counter.counted(draft.load().with_copies(copies))

"""Adding up the tokens of all stretches, on all ranks.

The tokens are dealt into ranges of their hashes. A task adds up one range, and drops the tokens
that are too rare. So only the candidates for the vocabulary ever come together in one process.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from psartm.ingest.row_finder import RowFinder
from psartm.ingest.steps import Steps
from psartm.ingest.tallies import TokenCounts
from psartm.ingest.whole_texts import Evidence
from psartm.kernels.strings import Strings
from psartm.storage.spool import Keyed, Pile, Range, Saved, Spool, sampled
from psartm.storage.vocabulary import UNKNOWN, UNNAMED

_LEFT_OUT = -1


class StretchTokens(NamedTuple):
    """The tokens of a stretch, in the spool."""

    counts: Saved[TokenCounts]
    keys: list[str]  # Those to which `counts` refers.
    n_bytes: int
    sample: np.ndarray  # Some hashes.

    @classmethod
    def saved(cls, counts: TokenCounts, keys: list[str], spool: Spool) -> Self:
        n_tokens = len(counts.tokens)
        sample = counts.tokens.take(sampled(n_tokens, counts.n_bytes)[:n_tokens]).hashes()
        return cls(spool.save(counts), keys, counts.n_bytes, sample)

    def rows(self, finder: RowFinder) -> np.ndarray:
        return finder.rows_of_stretch(self.keys, self.counts.load())

    def tokens(self, key: str) -> list[str]:
        counts = self.counts.load()
        is_wanted = np.array([own == key for own in self.keys])
        return list(counts.tokens.take(np.flatnonzero(is_wanted[counts.keys])))


class Candidates(NamedTuple):
    """The distinct tokens of one key that may matter to the vocabulary."""

    tokens: Strings  # Those of each range are sorted, which makes it cheap to sort them all.
    frequency: np.ndarray  # float64
    document_frequency: np.ndarray  # int64
    n_seen: int  # It counts the tokens that were dropped, too.

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            tokens=Strings.joined([part.tokens for part in parts]),
            frequency=np.concatenate([part.frequency for part in parts]),
            document_frequency=np.concatenate([part.document_frequency for part in parts]),
            n_seen=sum(part.n_seen for part in parts),
        )


class Merged(NamedTuple):
    candidates: dict[str, Candidates]  # By key.
    evidence: Evidence


class Sieve(NamedTuple):
    """Which tokens are candidates."""

    fewest: Mapping[str, float]  # For each key that is wanted, the documents that a token needs.
    base: RowFinder | None  # A token of an earlier vocabulary needs none.
    gathers_evidence: bool

    def merged(self, stretches: Sequence[StretchTokens], spool: Spool, steps: Steps) -> Merged:
        numbers = {key: number for number, key in enumerate(self.fewest)}
        piles = []
        for stretch in stretches:
            if len(stretch.sample):
                own = np.array([numbers.get(key, _LEFT_OUT) for key in stretch.keys], np.int32)
                load = partial(_keyed, stretch.counts, own)
                piles.append(Pile(load, stretch.n_bytes, stretch.sample))
        mapper = steps.mapper("Counting the words")
        parts = list(mapper(self._sifted, spool.ranges(piles, mapper)))
        candidates = {
            key: Candidates.joined([own.candidates[key] for own in parts if key in own.candidates])
            for key in self.fewest
        }
        return Merged(candidates, Evidence.joined([part.evidence for part in parts]))

    def _sifted(self, hashes: Range) -> Merged:
        counts: TokenCounts = hashes.joined()[1]
        keys = list(self.fewest)
        candidates = {}
        evidence = Evidence()
        for number in np.flatnonzero(np.bincount(counts.keys - _LEFT_OUT)[1:]).tolist():
            key = keys[number]
            own = counts.take(np.flatnonzero(counts.keys == number))
            tokens, numbers = own.tokens.numbered()
            frequency = np.bincount(numbers, own.frequency)
            documents = np.bincount(numbers, own.document_frequency).astype(np.int64)
            if key == UNNAMED and self.gathers_evidence:
                evidence = Evidence.of(list(tokens), frequency)
            is_kept = documents >= self.fewest[key]
            if self.base:
                is_kept |= self.base.rows(key, tokens) != UNKNOWN
            kept = np.flatnonzero(is_kept)
            kept = kept[tokens.take(kept).order()]
            candidates[key] = Candidates(
                tokens=tokens.take(kept),
                frequency=frequency[kept],
                document_frequency=documents[kept],
                n_seen=len(tokens),
            )
        return Merged(candidates, evidence)


def _keyed(saved: Saved[TokenCounts], numbers: np.ndarray) -> Keyed:
    counts = saved.load()
    return counts.tokens.hashes(), replace(counts, keys=numbers[counts.keys])

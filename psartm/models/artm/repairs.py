"""Moves that EM cannot make: dividing a topic in two, and joining two that are the same.

A topic is *vacant* if it has not been formed yet, is nearly empty, or has just been joined to its
twin. Each vacant topic takes one half of another, and the divisions that gain most come first.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from math import ceil
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.models.artm.objective import Objective
from psartm.models.artm.start import Start
from psartm.models.survey.division import Divisions, divisions_of, halves_of, mattering, sample_size
from psartm.models.survey.sample import Source
from psartm.scores.likeness import DUPLICATE, leading_words, twins_of
from psartm.tables.layout import Shard
from psartm.tables.table import Packed, Table, nothing, stacked
from psartm.tables.update import Blend, Rounds, Summary, from_one, to_one
from psartm.util.iterables import Mapper
from psartm.util.keyed import keyed_hash

# A model ages by 1 with each update, or by up to this much if the window is a large part of a pass.
PASS_AGE = 4
# While topics are missing, their number grows by one of these ratios at each turn. With the slow
# one, more topics recur on another sample, but only if each has many tokens.
SLOW_GROWTH = Fraction(4, 3)
FAST_GROWTH = Fraction(8, 5)
MANY_TOKENS = 10_000
MOST_SLOWLY = 2000  # Topics. A turn with more is too costly to be made so often.
# In age, from one such turn to the next.
LONGEST_WAIT = 8
SHORTEST_WAIT = 2
GROWN_AGE = 64  # The waits are shortened, so that all topics are formed by about this age.
REPAIRS = 6  # After that, at most so many passes end with a repair.
EMPTY_SHARE = 0.02  # A topic counts as empty below this fraction of the mean topic's tokens.
SIMILAR = 0.6  # Two topics with a greater cosine are twins.
# Twins stay apart unless another division gains this many times as much as theirs. The first number
# is for duplicates.
LOW_MARGIN = 2
HIGH_MARGIN = 5
# A repair that gains less for each token of the corpus is the last one. The second number is for
# topics without many tokens, whose divisions always seem to gain a little.
NOTABLE_GAIN = 0.003
NOTABLE_GAIN_OF_SMALL = 0.015
# The background topic gives up a half only if the gap is so wide that it must hide a subject.
HIDDEN_SUBJECT = 0.4


class Moves(NamedTuple):
    """Each topic's counts go to its successor. Then each child takes a half of its parent."""

    successors: np.ndarray  # (T,)
    parents: np.ndarray  # (S,)
    children: np.ndarray  # (S,)
    shares: np.ndarray  # (S,): see `Divisions`.
    gain: float = 0.0  # For each token of the corpus.

    @classmethod
    def joining(cls, successors: np.ndarray) -> Self:
        none = np.zeros(0, int)
        return cls(successors, none, none, np.zeros(0))

    def applied(self, counts: Packed, tilts: Packed) -> Packed:
        """Some rows of the counts after the moves. `tilts` has those rows, and S columns."""
        places = sparse.eye_array(counts.width, dtype=np.float32, format="csr")
        joined = counts.matrix()
        if (self.successors != np.arange(counts.width)).any():
            joined = joined @ places[self.successors]
        halves = halves_of(joined[:, self.parents], self.shares, tilts)
        moved = joined + halves @ (places[self.children] - places[self.parents])
        table = Packed.of(moved.sorted_indices())
        return table.only(table.values > 0)


class Vacancies(NamedTuple):
    """The topics that may take a half of another."""

    topics: np.ndarray
    successors: np.ndarray  # (T,): each topic's own number, or the twin that would take its counts.
    margins: np.ndarray  # (T,): the factor by which a pair of twins is favoured to stay apart.

    @classmethod
    def of(cls, unformed: np.ndarray, n_topics: int) -> Self:
        return cls(unformed, np.arange(n_topics), np.ones(n_topics))


class Repairs:
    """Decides when topics are divided and joined, from the counts and a sample of the documents.

    In the summary it keeps "unformed" (T,), and the "age", the age of the next "turn", the number
    of "repairs" that are left, and how many topics the last update has "moved", each (1,).
    """

    KEYS = "unformed", "age", "turn", "repairs", "moved"

    def __init__(self, objective: Objective, source: Source, start: Start, seed: int) -> None:
        self._objective = objective
        self._source = source
        self._start = start
        self._seed = seed
        n_tokens = objective.mean_length * source.corpus.n_originals
        self._most_slowly = min(n_tokens / MANY_TOKENS, MOST_SLOWLY)
        are_small = n_tokens < MANY_TOKENS * objective.options.n_topics
        self._notable_gain = NOTABLE_GAIN_OF_SMALL if are_small else NOTABLE_GAIN

    def first_summary(self, unformed: np.ndarray) -> Summary:
        """`unformed` lists topics. A regularizer may empty or equal topics on purpose."""
        is_repaired = len(self._start.free_topics) > 1 and not self._objective.is_regularized
        return {
            "unformed": np.isin(np.arange(self._objective.options.n_topics), unformed) * 1.0,
            "age": np.zeros(1),
            "turn": np.array([LONGEST_WAIT], float),
            "repairs": np.array([REPAIRS if is_repaired else 0], float),
            "moved": np.zeros(1),
        }

    def is_due(self, summary: Summary, blend: Blend) -> bool:
        """Let the summary age by one update, and say whether topics may be moved now."""
        summary["age"] = summary["age"] + max(1, int(PASS_AGE * blend.share))
        summary["moved"] = np.zeros(1)
        # A window that is under way would bring back what a repair has joined.
        may_repair = blend.ends_pass and summary["repairs"][0] > 0
        has_work = summary["unformed"].any() or may_repair
        return bool(has_work and summary["age"][0] >= summary["turn"][0])

    def moved(
        self, shard: Shard, counts: Table, totals: np.ndarray, summary: Summary
    ) -> Rounds[Packed | None]:
        """The new counts, or None if no topic moves. `totals` is (M, T). It updates the summary."""
        age = int(summary["age"][0])
        unformed = np.flatnonzero(summary["unformed"])
        steps = list(_growth(len(self._start.free_topics), len(unformed), self._most_slowly))
        new = unformed[: steps[-1] if steps else 0]
        wait = np.clip((GROWN_AGE - age) // max(len(steps) - 1, 1), SHORTEST_WAIT, LONGEST_WAIT)
        summary["turn"] = np.array([age + (wait if len(steps) > 1 else LONGEST_WAIT)], float)
        summary["unformed"] = np.isin(np.arange(counts.width), unformed[len(new) :]) * 1.0

        sizes = self._objective.topic_sizes({"sizes": totals})
        gathered = yield from to_one(shard, self._mattering(shard, counts, sizes))
        planned = partial(self._planned, gathered, sizes, new, age)
        tilts, moves = yield from from_one(shard, planned)
        if len(new) or moves.gain >= self._notable_gain:
            summary["moved"] = np.array([len(moves.children)], float)
        if not len(new):
            summary["repairs"] = summary["repairs"] - (1 if summary["moved"][0] else REPAIRS)
        if not len(moves.children):
            return None
        return moves.applied(counts.packed(), tilts)

    def _mattering(self, shard: Shard, counts: Table, sizes: np.ndarray) -> dict[int, Packed]:
        """See `mattering`. It has each of the shard's blocks, by number."""

        def of_block(number: int, place: slice) -> Packed:
            block = shard.sharding.layout.blocks[number]
            if self._objective.weights[block.group]:
                return mattering(counts[place].packed(), sizes)
            return nothing(block.size, counts.width, np.float32)

        numbers = [block.number for block, _ in shard]
        found = shard.crew.map(of_block, numbers, [place for _, place in shard])
        return dict(zip(numbers, found, strict=True))

    def _planned(
        self,
        blocks: list[Packed],
        sizes: np.ndarray,
        new: np.ndarray,
        age: int,
        mapper: Mapper,
    ) -> tuple[Packed, Moves]:
        """The tilts (W, S) and the moves that form the `new` topics, or else those of a repair."""
        counts = stacked(blocks)
        vacancies = Vacancies.of(new, counts.width) if len(new) else self._vacancies(counts, sizes)
        joining = Moves.joining(vacancies.successors)
        no_tilts = nothing(len(counts), 0, np.float32)
        if not len(vacancies.topics):
            return no_tilts, joining

        if not len(new):
            counts = joining.applied(counts, no_tilts)
        sizes = np.bincount(vacancies.successors, sizes, len(sizes))
        key = keyed_hash("division", self._seed, age)
        sample = self._source.sample(sample_size(int(np.count_nonzero(sizes))), key)
        divisions = divisions_of(sample, counts, sizes, key, mapper)
        moves = self._filling(vacancies, divisions, sizes)
        return divisions.tilts_of(moves.parents), moves

    def _filling(self, vacancies: Vacancies, divisions: Divisions, sizes: np.ndarray) -> Moves:
        """The best divisions fill the vacancies. Twins that are best divided stay as they were."""
        topics = np.arange(len(sizes))
        free = self._start.free_topics
        background = topics[free[-1] + 1 :]
        divisible = np.r_[free, background[divisions.gaps[background] > HIDDEN_SUBJECT]]
        candidates = np.setdiff1d(divisible[sizes[divisible] > 0], vacancies.topics)
        gains = divisions.gains(sizes)
        claims = gains * vacancies.margins
        ranked = candidates[np.lexsort((-sizes[candidates], -claims[candidates]))]
        parents = ranked[: len(vacancies.topics)]

        successors = vacancies.successors
        stays = np.isin(successors, parents) & (successors != topics)
        parents = parents[~np.isin(parents, successors[stays])]
        children = vacancies.topics[~stays[vacancies.topics]][: len(parents)]
        parents = parents[: len(children)]
        successors = np.where(np.isin(topics, children), successors, topics)
        gain = gains[parents].sum() - gains[successors[successors != topics]].sum()
        return Moves(successors, parents, children, divisions.shares[parents], gain / sizes.sum())

    def _vacancies(self, counts: Packed, sizes: np.ndarray) -> Vacancies:
        """The free topics that are nearly empty, and the later one of each pair of twins."""
        free = self._start.free_topics
        rows = list(self._source.corpus.vocabulary.modalities.values())[self._objective.main]
        words = counts[rows.start : rows.stop]
        squares = np.bincount(words.topics, words.values.astype(float) ** 2, words.width)
        is_free = np.isin(np.arange(words.width), free)
        twins, cosines = twins_of(leading_words(words, np.sqrt(squares) * is_free), SIMILAR)
        successors = np.arange(words.width)
        margins = np.ones(words.width)
        is_paired = np.zeros(words.width, bool)
        for topic in np.argsort(-cosines, kind="stable")[: np.count_nonzero(cosines)]:
            pair = [topic, twins[topic]]
            if not is_paired[pair].any():
                is_paired[pair] = True
                successors[pair] = min(pair)
                margins[min(pair)] = LOW_MARGIN if cosines[topic] > DUPLICATE else HIGH_MARGIN
        is_vacant = successors != np.arange(words.width)
        is_vacant |= sizes < EMPTY_SHARE * sizes[free].mean()
        return Vacancies(free[is_vacant[free]], successors, margins)


def _growth(n_free: int, n_unformed: int, most_slowly: float) -> Iterator[int]:
    """How many topics each of the remaining turns forms, the last turn first."""
    n_formed = max(n_free - n_unformed, 1)
    n_topics = n_free if n_unformed else n_formed
    while n_topics > n_formed:
        ratio = SLOW_GROWTH if n_topics <= most_slowly else FAST_GROWTH
        before = max(min(ceil(n_topics / ratio), n_topics - 1), n_formed)
        yield n_topics - before
        n_topics = before

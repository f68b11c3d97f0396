"""How topics are formed after a random start: a few at first, then more by dividing the largest.

Many topics that start from noise mostly end as copies of the word frequencies. Two halves of one
topic, in contrast, soon move apart along the lines of its own documents. Later, duplicates and
empty topics are put to use in the same way.
"""

import heapq
from bisect import bisect_left
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from psartm.kernels.active.rows import divided
from psartm.kernels.randomness import GOLDEN_GAMMA
from psartm.models.artm.objective import Objective
from psartm.models.artm.repairs import PASS_AGE
from psartm.models.artm.start import Start
from psartm.scores.likeness import DUPLICATE, leading_words, twins_of
from psartm.tables.layout import Shard
from psartm.tables.packed_totals import by_group, column_totals
from psartm.tables.table import Packed, stacked
from psartm.tables.update import Blend, Rounds, Summary, from_all
from psartm.util.keyed import keyed_hash

FIRST_TOPICS = 31  # With the prior column, they fill two vectors.
# Topics are divided at these ages. With the usual 16 windows, all are formed within three passes.
DIVISIONS = 16, 24, 32, 40, 48
# At these ages, duplicates and empty topics get new work. After the third time, that needs more
# than a FEW of the topics, because each time delays the end.
REUSES = (60, 72, 84, 96, 108, 120)
FEW = 0.01
EMPTY_SHARE = 0.05  # A topic counts as empty below this fraction of the mean topic's tokens.
CONTRAST = 1.5  # Of a word's count, one heir gets up to 1 + CONTRAST times as much as another.


class Growth:
    """Decides when topics are divided. It keeps "age" (1,) and "unformed" (T,) in the summary."""

    def __init__(self, objective: Objective, start: Start, seed: int) -> None:
        self._objective = objective
        self._start = start
        self._seed = seed
        self._options = objective.options

    @cached_property
    def first_topics(self) -> np.ndarray:
        """The topics that start from noise."""
        others = np.arange(self._start.n_given, self._options.n_topics)
        return np.setdiff1d(others, self._start.free_topics[FIRST_TOPICS:])

    def first_summary(self) -> Summary:
        unformed = np.zeros(self._options.n_topics)
        unformed[self._start.free_topics[FIRST_TOPICS:]] = 1
        return {"age": np.zeros(1), "unformed": unformed}

    def step(
        self, shard: Shard, counts: Packed, summary: Summary, blend: Blend
    ) -> Rounds[Packed | None]:
        """Let the model age by one update. Return the new counts if topics have been divided."""
        before = int(summary["age"][0])
        sizes = summary["sizes"][self._objective.main]
        age = before + max(1, int(PASS_AGE * blend.share))
        summary["age"] = np.array([age], float)
        successors = np.arange(len(sizes))
        formed = self._start.free_topics[: self._n_formed(age)]
        vacant = formed[summary["unformed"][formed] > 0]
        if len(self._start.free_topics) > 1 and any(before < turn <= age for turn in REUSES):
            successors = yield from self._without_duplicates(shard, counts, summary)
            # A regularizer may have emptied a topic on purpose.
            least = 0 if self._objective.is_regularized else EMPTY_SHARE * sizes[formed].mean()
            is_empty = sizes < least
            vacant = formed[(is_empty | (successors != np.arange(len(sizes))))[formed]]
            if before >= REUSES[2] and len(vacant) <= FEW * len(formed):
                return None
        if not len(vacant):
            return None
        summary["unformed"] = summary["unformed"] * ~np.isin(np.arange(len(sizes)), vacant)
        key = np.uint64(keyed_hash("division", self._seed, len(sizes), age))
        keys = key + (shard.rows.astype(np.uint64) << np.uint64(16)) * GOLDEN_GAMMA
        heirs = self.heirs(sizes, vacant, successors)

        def of_span(place: slice) -> Packed:
            arrays = divided(counts[place].arrays, heirs.arrays, keys[place], CONTRAST)
            return Packed(*arrays, counts.width).sorted()

        return stacked(shard.crew.over(of_span, counts.starts), shard.crew)

    def heirs(self, sizes: np.ndarray, vacant: np.ndarray, successors: np.ndarray) -> Packed:
        """For each topic, the topics among which its counts are divided.

        A topic's counts first go to its successor. The `vacant` topics then join the largest.
        """
        sizes = np.bincount(successors, sizes, len(sizes))
        # A topic that has just taken its twin would only fall into the same two again.
        is_divisible = (sizes > 0) & (np.bincount(successors, minlength=len(sizes)) == 1)
        divisible = np.setdiff1d(
            self._start.free_topics[is_divisible[self._start.free_topics]], vacant
        )
        heirs = [[t] for t in range(len(sizes))]
        queue = [(-sizes[t], int(t)) for t in divisible]
        heapq.heapify(queue)
        for child in vacant if queue else ():
            parent = queue[0][1]
            heirs[parent].append(child)
            heapq.heapreplace(queue, (-sizes[parent] / len(heirs[parent]), parent))
        lists = [heirs[successor] for successor in successors]
        listed = np.concatenate(lists).astype(np.uint16)
        starts = np.cumsum([0, *map(len, lists)])
        return Packed(starts, listed, np.ones(len(listed), np.float32), len(sizes))

    def _n_formed(self, age: int) -> int:
        """How many free topics there should be. Their number grows by one factor in each step."""
        n_free = len(self._start.free_topics)
        n_steps = len(DIVISIONS)
        step = sum(age >= division for division in DIVISIONS)
        power = FIRST_TOPICS ** (n_steps - step) * n_free**step
        return bisect_left(range(n_free), power, key=lambda n: n**n_steps)  # An exact root.

    def _without_duplicates(
        self, shard: Shard, counts: Packed, summary: Summary
    ) -> Rounds[np.ndarray]:
        """(T,): each topic's own number, or that of the twin that takes its counts."""
        main = self._objective.main
        sizes = summary["sizes"][self._objective.main]
        place = dict(by_group(shard)).get(main, slice(0, 0))
        totals = np.maximum(self._objective.topic_sizes(summary), 1e-30)
        # Passive tokens are not in the totals, and their squares too must keep to the bound.
        shares = np.minimum(counts.values / totals[counts.topics], 1)
        phi = replace(counts, values=shares.astype(np.float32))
        squares, _ = yield from column_totals(shard, replace(phi, values=phi.values**2), 2)
        lengths = np.sqrt(squares[main]) * np.isin(np.arange(len(sizes)), self._start.free_topics)
        parts = yield from from_all(shard, (shard.rows[place], leading_words(phi[place], lengths)))
        order = np.argsort(np.concatenate([rows for rows, _ in parts]))
        twins, cosines = twins_of(sparse.vstack([part for _, part in parts]).tocsr()[order])
        successors = np.arange(len(sizes))
        has_taken = np.zeros(len(sizes), bool)
        for topic in np.flatnonzero(cosines > DUPLICATE)[::-1]:
            if not has_taken[topic]:
                successors[topic] = successors[twins[topic]]
                has_taken[successors[topic]] = True
        return successors

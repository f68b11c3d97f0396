"""Choosing which topics to merge, in order to reach a smaller number of them.

Each step merges the pair of topics a and b that costs least:

    (1 - sum_w sqrt(phi_wa phi_wb)) * (n_a n_b / (n_a + n_b)) ^ (1/4)

With the power 1 this would be Ward's clustering, which joins small topics even if they are
unrelated. With the power 0, one topic would grow until it held half of the corpus.
"""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.scores.likeness import WORDS, nearest
from psartm.storage.model import Model
from psartm.util.errors import InputError

NEIGHBOURS = 16  # A topic is compared only with so many of the nearest, which bounds the memory.


def reduced(
    model: Model, groups: list[list[int]], dropped_rows: Sequence[int], n_topics: int
) -> list[list[int]]:
    """Merge groups until `n_topics` are left. Dead topics go first, and background ones stay."""
    background, dead = model.topics.background, model.topics.dead
    fixed = [group for group in groups if background[group[0]]]
    if not len(fixed) < n_topics <= len(groups):
        raise InputError(
            f"The number of topics can be reduced to between {len(fixed) + 1:,} and "
            f"{len(groups):,}, not to {n_topics:,}."
        )
    top = model.phi.top(model.main_modality, WORDS)
    top.data *= ~np.isin(top.indices, dropped_rows)
    free = [group for group in groups if not background[group[0]]]
    surplus = {
        group[0] for group in [own for own in free if dead[own].all()][: len(groups) - n_topics]
    }
    free = [group for group in free if group[0] not in surplus]
    clusters, n_wanted = _Clusters(top, model.topics.shares * ~dead, free), n_topics - len(fixed)
    while len(clusters.members) > n_wanted:
        # The neighbours are found anew whenever half of the topics are gone.
        clusters.merge_down(max(n_wanted, len(clusters.members) // 2))
    return sorted([*fixed, *map(sorted, clusters.members.values())])


class _Offer(NamedTuple):
    """A group's cheapest merge. The numbers of members show whether either has changed since."""

    cost: float
    ours: int
    theirs: int
    n_ours: int
    n_theirs: int


class _Clusters:
    """Groups of topics, each with its size and its top words. A group is known by its leader."""

    def __init__(self, top: sparse.csr_array, sizes: np.ndarray, groups: list[list[int]]) -> None:
        n_topics, n_rows = top.shape
        self._sizes = sizes.astype(np.float64)
        self._rows = np.full((n_topics, WORDS), n_rows)  # An extra row fills the short lists.
        self._masses, self._roots = np.zeros((2, n_topics, WORDS))
        self._scratch = np.zeros(n_rows + 1)
        for topic in range(n_topics):
            own = slice(*top.indptr[topic : topic + 2])
            self._set(topic, top.indices[own], top.data[own] * self._sizes[topic])
        self.members = {topic: [topic] for group in groups for topic in group}
        for leader, *others in groups:
            for other in others:
                self._merge(leader, other)

    def merge_down(self, n_left: int) -> None:
        """Merge until so many groups are left, or until none has a neighbour."""
        neighbours, queue = self._neighbours(), list[_Offer]()

        def offer(ours: int) -> None:
            if neighbours[ours]:
                heapq.heappush(queue, self._best_offer(ours, neighbours[ours]))

        for leader in neighbours:
            offer(leader)
        while queue and len(self.members) > n_left:
            _, ours, theirs, n_ours, n_theirs = heapq.heappop(queue)
            if n_ours != len(self.members.get(ours, ())):  # It is gone, or has a newer offer.
                continue
            if n_theirs == len(self.members.get(theirs, ())):
                ours, theirs = sorted((ours, theirs))
                self._merge(ours, theirs)
                for other in neighbours.pop(theirs):
                    neighbours[other].remove(theirs)
                    if other != ours:
                        neighbours[other].add(ours)
                        neighbours[ours].add(other)
            offer(ours)

    def _neighbours(self) -> dict[int, set[int]]:
        leaders = np.array(list(self.members))
        starts = WORDS * np.arange(len(leaders) + 1)
        # Whole numbers add exactly, and a last column breaks ties, so that all CPUs choose alike.
        entries = np.rint(2**12 * self._roots[leaders].ravel()), self._rows[leaders].ravel()
        roots = sparse.csr_array((*entries, starts), (len(leaders), len(self._scratch)))
        roots.eliminate_zeros()
        ours = sparse.hstack([roots, np.ones((len(leaders), 1))], "csr")
        theirs = sparse.hstack([roots, np.c_[leaders / -(2**16)]], "csr")
        found = leaders[nearest(ours, theirs, NEIGHBOURS + 1)[0]]
        neighbours: dict[int, set[int]] = {leader: set() for leader in self.members}
        for leader, others in zip(self.members, found.tolist(), strict=True):
            for other in set(others) - {leader}:
                neighbours[leader].add(other)
                neighbours[other].add(leader)
        return neighbours

    def _best_offer(self, ours: int, others: set[int]) -> _Offer:
        theirs, scratch = np.array(sorted(others)), self._scratch
        scratch[self._rows[ours]] = self._roots[ours]
        overlaps = (scratch[self._rows[theirs]] * self._roots[theirs]).sum(axis=1)
        scratch[self._rows[ours]] = 0
        size, sizes = self._sizes[ours], self._sizes[theirs]
        costs = (1 - overlaps) * np.sqrt(np.sqrt(size * sizes / np.maximum(size + sizes, 1e-300)))
        best = int(theirs[costs.argmin()])
        return _Offer(
            float(costs.min()), ours, best, len(self.members[ours]), len(self.members[best])
        )

    def _merge(self, ours: int, theirs: int) -> None:
        rows, places = np.unique(self._rows[[ours, theirs]], return_inverse=True)
        self._set(ours, rows, np.bincount(places.ravel(), self._masses[[ours, theirs]].ravel()))
        self._sizes[ours] += self._sizes[theirs]
        self.members[ours] += self.members.pop(theirs)

    def _set(self, topic: int, rows: np.ndarray, masses: np.ndarray) -> None:
        best = np.argsort(-masses, kind="stable")[:WORDS]
        self._rows[topic, : len(best)], self._masses[topic, : len(best)] = rows[best], masses[best]
        self._roots[topic] = np.sqrt(self._masses[topic] / (self._masses[topic].sum() or 1))

"""Finding a model's topics in another model, by what distinguishes them.

The plain cosine of two topics is high if both lead with the words that all documents have. So here
a word weighs phi ln(phi / (LIFT p)), where p is its frequency, and only positive weights count.
That still leaves a cosine near 1 between any two of many copies of one subject. So a cosine c with
another model's topic counts only as far as it exceeds the cosine s with the nearest topic of the
same model: their agreement is (c - s) / (1 - s), as in Cohen's kappa.

A rerun shares most of the model's documents, and so much of their noise. The topic's stability is
therefore the square of that agreement, which is near the agreement with a model of new documents.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.scores.likeness import nearest
from psartm.storage.lineage import Edit
from psartm.storage.model import Model

PARTNER = 0.5  # A topic has a partner in a model in which its stability is at least this.
WORDS = 1000  # So many of a topic's likeliest words are weighed.
LIFT = 1.1  # Without this margin, a copy of the frequencies would be judged by its tiny errors.
LEAST_GAP = 0.1  # 1 - s is taken as at least this, for the same reason.


class Partners(NamedTuple):
    """What the T topics of a model have become in another model, which has U."""

    stability: np.ndarray  # (T,), from 0 to 1.
    owners: np.ndarray  # (U,): the topic whose partner each of theirs is, or a part of it; or -1.
    cosines: np.ndarray  # (U,): that of each of theirs with the nearest of ours.

    @property
    def is_matched(self) -> np.ndarray:
        return self.stability >= PARTNER


class Matcher:
    """Pairs the topics of one model with those of others. No topic is the partner of two."""

    def __init__(self, model: Model) -> None:
        self._vocabulary = model.vocabulary
        self._span = model.vocabulary.span(model.main_modality)
        self._limits = LIFT * model.vocabulary.shares[self._span]
        self._directions = self._distinctive(self._top_words(model))
        self._with_sibling = np.zeros(model.n_topics)
        if model.n_topics > 1:  # The nearest of all is the topic itself.
            self._with_sibling = nearest(self._directions, self._directions, 2)[1][:, 1]
        self.n_parts = _parts_of_topics(model)

    def partners_in(self, other: Model) -> Partners:
        """Each of their topics goes to the nearest of ours, which takes the best that it gets."""
        top = self._top_words(other)
        numbers, found = nearest(self._distinctive(top), self._directions, 1)
        wanted = numbers[:, 0]
        cosines = found[:, 0].astype(np.float64)
        with_partner = np.zeros(len(self.n_parts))
        owners = np.full(other.n_topics, -1)
        best_first = np.argsort(-cosines, kind="stable")
        for topic in np.unique(wanted[cosines > 0]):
            candidates = best_first[wanted[best_first] == topic]
            chosen = candidates[:1].tolist()
            with_partner[topic] = cosines[candidates[0]]
            if self.n_parts[topic] > 1:
                chosen, with_partner[topic] = self._best_merge(topic, candidates, top, other)
            owners[chosen] = topic
        gaps = np.maximum(1 - self._with_sibling, LEAST_GAP)
        stability = np.clip((with_partner - self._with_sibling) / gaps, 0, 1) ** 2
        owners[stability[owners] < PARTNER] = -1
        return Partners(stability, owners, cosines)

    def nearest_in(self, other: Model) -> np.ndarray:
        """(T,): for each of our topics, the nearest of theirs, whether or not it is a partner."""
        return nearest(self._directions, self._distinctive(self._top_words(other)), 1)[0][:, 0]

    def _best_merge(
        self, topic: int, candidates: np.ndarray, top: sparse.csr_array, other: Model
    ) -> tuple[list[int], float]:
        """Some of their topics whose sum is most like a merged one of ours, and that cosine."""
        ours = self._directions[[topic]]
        chosen: list[int] = []
        counts = sparse.csr_array(ours.shape)
        size = 0.0
        best = 0.0
        for candidate in candidates.tolist():
            share = max(float(other.topics.shares[candidate]), 1e-12)
            more = counts + share * top[[candidate]]
            cosine = float(self._distinctive(more / (size + share)).multiply(ours).sum())
            if cosine > best:
                chosen.append(candidate)
                counts = more
                size += share
                best = cosine
            if len(chosen) == self.n_parts[topic]:
                break
        return chosen, best

    def _top_words(self, model: Model) -> sparse.csr_array:
        """(topics, our words): the probabilities of each topic's likeliest words."""
        top = model.phi.top(model.main_modality, WORDS).tocoo()
        words = model.vocabulary.rows_in(self._vocabulary)[top.col] - self._span.start
        is_known = (words >= 0) & (words < len(self._limits))
        entries = top.data[is_known].astype(np.float64), (top.row[is_known], words[is_known])
        return sparse.csr_array(entries, (model.n_topics, len(self._limits)))

    def _distinctive(self, phi: sparse.csr_array) -> sparse.csr_array:
        """The topics as unit vectors. The row of one that nothing distinguishes is empty."""
        top = phi.tocoo()
        limits = self._limits[top.col]
        is_kept = (top.data > limits) & (limits > 0)
        topics = top.row[is_kept]
        weights = top.data[is_kept] * np.log(top.data[is_kept] / limits[is_kept])
        weights /= np.sqrt(np.bincount(topics, weights**2))[topics]
        return sparse.csr_array((weights.astype(np.float32), (topics, top.col[is_kept])), phi.shape)


def _parts_of_topics(model: Model) -> np.ndarray:
    """For each topic, the number of trained topics that edits have merged into it."""
    parts: dict[int, int] = {}
    for step in model.steps:
        if isinstance(step, Edit):
            groups = enumerate(step.members)
            parts = {topic: sum(parts.get(old, 1) for old in group) for topic, group in groups}
    return np.array([parts.get(topic, 1) for topic in range(model.n_topics)])

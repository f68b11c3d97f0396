"""The topics that ARTM starts from, as it finds them in a sample of the documents."""

from functools import partial
from math import fsum
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.products import sparse_matmul
from psartm.models.artm.keywords import DENSITY
from psartm.models.artm.objective import Objective
from psartm.models.artm.start import KEYWORDS, Start
from psartm.models.survey.first_topics import cluster_counts, survey_of
from psartm.models.survey.sample import Source
from psartm.storage.vocabulary import UNKNOWN
from psartm.tables.layout import Shard
from psartm.tables.table import Packed
from psartm.tables.update import Rounds, from_one
from psartm.util.iterables import Mapper

# A found topic gets this share of the word frequencies, so that the sample's words are not all.
BLUR = 0.3
# The topics that were found count as so many updates, or the first windows would wash them out.
HEAD_START = 200
GUIDED_HEAD_START = 10  # A keyword topic is a mere guess, which the first passes must correct.
MOST_CLUSTERS = 256  # Any further topics start from noise.


class Found(NamedTuple):
    """Counts for the topics that were found, on the scale of the whole corpus."""

    counts: Packed  # (R, T), for the rows of one shard.
    sizes: np.ndarray  # (M, T). A topic that was not found has zeros.

    @property
    def topics(self) -> np.ndarray:
        return np.flatnonzero(self.sizes.any(axis=0))

    @property
    def shares(self) -> np.ndarray:
        """(T,): each topic's part of the corpus. One that was not found is of the mean size."""
        sizes = self.sizes.sum(axis=0)
        sizes[sizes == 0] = sizes[sizes > 0].mean() if sizes.any() else 1
        return sizes / sizes.sum()

    def phi(self, place: slice, modality: int, shares: np.ndarray) -> np.ndarray:
        """(R, T): some rows of one modality, blurred by the `shares` (R, T) of their words."""
        sizes = self.sizes[modality]
        own = self.counts[place].array() / np.where(sizes > 0, sizes, 1)
        return (1 - BLUR) * own + np.where(sizes > 0, BLUR, 1) * shares


class Finder(NamedTuple):
    """Finds the free topics as clusters, and each guided one in its keywords' documents."""

    objective: Objective
    source: Source
    start: Start
    seed: int

    def found(self, shard: Shard, most_clusters: int = MOST_CLUSTERS) -> Rounds[Found]:
        counts, sizes = yield from from_one(shard, partial(self._all_rows, most_clusters))
        return Found(counts, sizes)

    def _all_rows(self, most_clusters: int, mapper: Mapper) -> tuple[Packed, np.ndarray]:
        objective = self.objective
        vocabulary = self.source.corpus.vocabulary
        free = self.start.free_topics[:most_clusters]
        survey = survey_of(self.source, len(free), self.seed, mapper)
        guided = self._guided(survey.sample)
        taken = sparse.vstack([self._given(), guided], format="csr")
        clusters = cluster_counts(survey, len(free), taken, self.seed, mapper)

        topics = np.r_[self.start.n_given : objective.options.n_guided, free[: clusters.shape[0]]]
        places = sparse.eye_array(objective.options.n_topics, dtype=np.float32, format="csr")
        counts = sparse.vstack([guided, clusters]).T.tocsr() @ places[topics]
        whole = objective.document_mass * self.source.corpus.n_originals
        counts.data *= np.float32(whole / survey.sample.data.sum(dtype=np.float64))
        table = Packed.of(counts.sorted_indices().astype(np.float32))
        by_modality = (table[rows.start : rows.stop] for rows in vocabulary.modalities.values())
        sizes = [np.bincount(own.topics, own.values, table.width) for own in by_modality]
        return table, np.array(sizes, float)

    def _given(self) -> sparse.csr_array:
        """(G, W): the given topics."""
        n_rows = len(self.source.corpus.vocabulary)
        given = self.start.given
        if not given:
            return sparse.csr_array((0, n_rows), dtype=np.float32)
        phi = given.phi.take(np.maximum(given.rows, 0)).packed().matrix()
        return (sparse.diags_array((given.rows != UNKNOWN).astype(np.float32)) @ phi).T.tocsr()

    def _guided(self, sample: sparse.csr_array) -> sparse.csr_array:
        """(K, W): each guided topic is its keywords, and the documents that are full of them."""
        topics = [sparse.csr_array((0, sample.shape[1]), dtype=np.float32)]
        lists = self.objective.keywords.by_topic()
        n_turns = self.objective.options.keyword_topics
        for topic in range(self.start.n_given, len(lists)):
            is_keyword = np.isin(np.arange(sample.shape[1]), lists[topic])
            claims = np.minimum(sample @ is_keyword / (DENSITY * self.objective.document_mass), 1)
            # The topics of one list take its documents in turn, or they would stay the same.
            claims *= np.cumsum(claims > 0) % n_turns == topic % n_turns
            counts = sparse_matmul(claims[None], sample)[0]
            mass = max(fsum(counts), self.objective.document_mass)
            counts += is_keyword * (KEYWORDS / (1 - KEYWORDS) * mass / len(lists[topic]))
            topics.append(sparse.csr_array(counts[None].astype(np.float32)))
        return sparse.vstack(topics, format="csr")

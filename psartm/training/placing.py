"""A place for each topic among the documents. The tree of themes is made from these places.

The documents of a sample become points, such that those on one subject lie together. A word's point
is the mean of its documents, and a topic's place is that of its words. So two topics are close if
their words meet in the same documents, even if they have no word in common.
"""

from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from psartm.kernels.clustering import lengths_of_rows, unit_rows
from psartm.kernels.products import graph_matmul
from psartm.models.base import TopicFamily
from psartm.models.survey.directions import points_of
from psartm.models.survey.sample import Size, Source
from psartm.scores.likeness import at_least
from psartm.storage.model import PLACES, ModelHead
from psartm.storage.model_file import RowsOf, row_ranges
from psartm.util.runner import Runner

DOCUMENTS_FOR_A_TOPIC = 50
FEWEST_DOCUMENTS = 2000
MOST_DOCUMENTS = 15_000
ENTRIES_FOR_A_DOCUMENT = 100
LEAST_PROBABILITY = 2e-4  # A topic's other words add little to its place.


def places_of(
    family: TopicFamily[Any, Any], head: ModelHead, rows_of: RowsOf, runner: Runner
) -> np.ndarray:
    """(T, F) float32: unit vectors. An update keeps them, and so keeps its themes."""
    earlier = family.previous.model.arrays.get(PLACES) if family.previous else None
    if earlier is not None and len(earlier) == head.n_topics:
        return earlier
    n_documents = min(max(DOCUMENTS_FOR_A_TOPIC * head.n_topics, FEWEST_DOCUMENTS), MOST_DOCUMENTS)
    size = Size(ENTRIES_FOR_A_DOCUMENT * n_documents, n_documents // 4, n_documents)
    weights = np.eye(len(head.modality_weights), dtype=np.float32)[family.main]
    sample = Source(family.corpus, weights).sample(size, seed=0)
    words = np.unique(sample.indices)
    phi = _leading_rows(rows_of, len(head.vocabulary), runner)[words]
    return unit_rows(graph_matmul(phi.T.tocsr(), _word_points(sample[:, words])))


def _word_points(sample: sparse.csr_array) -> np.ndarray:
    """A word that is spread over all subjects has a short mean. Its weight is made smaller yet."""
    holders = (sample > 0).astype(np.float32).T.tocsr()
    means = graph_matmul(holders, points_of(sample)) / (np.diff(holders.indptr) + 1)[:, None]
    lengths = lengths_of_rows(means)
    return (means * (lengths * lengths)[:, None]).astype(np.float32)


def _leading_rows(rows_of: RowsOf, n_rows: int, runner: Runner) -> sparse.csr_array:
    """Phi without its small values, since all of it may not fit in memory."""

    def of_rows(rows: range) -> list[sparse.csr_array]:
        return [at_least(own, np.full(own.width, LEAST_PROBABILITY)) for own in rows_of(rows)]

    blocks = chain.from_iterable(runner.map(of_rows, row_ranges(n_rows, runner)))
    return sparse.vstack(list(blocks), format="csr")

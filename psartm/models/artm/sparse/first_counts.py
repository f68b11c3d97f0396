"""The counts from which a sparse training starts."""

import numpy as np
from scipy import sparse

from psartm.kernels.m_step import random_rows
from psartm.models.artm.objective import Objective
from psartm.models.artm.start import KEYWORDS, Start
from psartm.storage.vocabulary import UNKNOWN, Vocabulary
from psartm.tables.layout import Block


def first_counts(
    block: Block,
    objective: Objective,
    start: Start,
    vocabulary: Vocabulary,
    noisy: np.ndarray,
    n_found: int,
) -> sparse.csr_array:
    """n_wt (R, T). The `noisy` topics are the word frequencies with noise.

    A guided topic has its keywords besides, and a given topic is as it was given. They
    share the corpus with `n_found` other topics.
    """
    n_topics = objective.options.n_topics
    weight = objective.count_weights[block.group]
    frequency = vocabulary.frequency[block.rows] * weight
    given = start.given
    n_started = len(noisy) + start.n_given + n_found
    span = list(vocabulary.modalities.values())[block.group]
    size = vocabulary.frequency[span.start : span.stop].sum() * weight / n_started

    noise = np.empty((block.size, len(noisy)), np.float32)
    if len(noisy):
        random_rows(start.keys(block), np.zeros(block.size), len(noisy), noise)
    noise *= frequency[:, None] * len(noisy) / n_started
    for topic, keywords in enumerate(objective.keywords.by_topic()):
        own = keywords[(block.rows.start <= keywords) & (keywords < block.rows.stop)]
        added = KEYWORDS / (1 - KEYWORDS) * size / len(keywords)
        noise[np.ix_(own - block.rows.start, noisy == topic)] += added
    counts = sparse.csr_array(noise) @ sparse.eye_array(n_topics, format="csr")[noisy]
    if given:
        rows = given.rows[block.rows]
        known = sparse.diags_array((rows != UNKNOWN) * size).tocsr()
        own = known @ given.phi.take(np.maximum(rows, 0)).packed().matrix()
        own.resize(counts.shape)
        counts += own
    return counts

"""Models whose topics a test gives, so that no trainer decides what the test sees."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from psartm.storage.model import PLACES, Topics
from psartm.tables.phi import Phi
from psartm.tables.table import Packed


def with_topics(model, topics, shares=None):
    """A copy of a model of a matrix, with these topics (T, words). They need not sum to 1."""
    n_topics = len(topics)
    phi = (topics / topics.sum(axis=1, keepdims=True)).astype(np.float32)
    shares = np.full(n_topics, 1 / n_topics) if shares is None else np.array(shares)
    nowhere = np.zeros(n_topics, bool)
    arrays = {name: array for name, array in model.arrays.items() if name != PLACES}
    return replace(
        model,
        phi=Phi(Packed.of(sparse.csr_array(phi.T)), model.phi.modalities),
        topics=Topics(shares, nowhere, nowhere, np.full(n_topics, 0.03, np.float32)),
        names=[""] * n_topics,
        arrays=arrays | {"sizes": shares[None] * model.vocabulary.frequency.sum()},
        settings=model.settings | {"model": model.settings["model"] | {"n_topics": n_topics}},
    )

"""How alike topics are: the cosine of their words' probabilities."""

import numpy as np
from scipy import sparse

from psartm.storage.model import Model

WORDS = 200  # Of each topic. The rest add next to nothing to a cosine.


def topic_directions(model: Model) -> sparse.csr_array:
    """(T, words), each row of length 1, or empty for a dead topic."""
    span = model.vocabulary.span(model.main_modality)
    rows, values = [], []
    for words, column in model.phi.columns(model.main_modality):
        top = np.argsort(-column, kind="stable")[:WORDS]
        rows.append(words[top])
        values.append(column[top] / (np.linalg.norm(column[top]) or 1))
    arrays = np.concatenate(values), np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    return sparse.csr_array(arrays, (model.n_topics, span.stop - span.start))


def likeness(ours: sparse.csr_array, theirs: sparse.csr_array) -> np.ndarray:
    return (ours @ theirs.T).toarray()

"""The similarity of topics, as the cosine of their words' probabilities."""

import numpy as np
from scipy import sparse

from psartm.storage.model import Model

# Only this many top words of a topic are used. The others add almost nothing to a cosine.
WORDS = 200


def topic_directions(model: Model) -> sparse.csr_array:
    """The topics as rows of length 1, (T, words). A dead topic's row is empty."""
    span = model.vocabulary.span(model.main_modality)
    rows, values = [], []
    for words, column in model.phi.columns(model.main_modality):
        top = np.argsort(-column, kind="stable")[:WORDS]
        rows.append(words[top])
        values.append(column[top] / (np.linalg.norm(column[top]) or 1))
    arrays = np.concatenate(values), np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    return sparse.csr_array(arrays, (model.n_topics, span.stop - span.start))


def likeness(ours: sparse.csr_array, theirs: sparse.csr_array) -> np.ndarray:
    """The cosines between two sets of topic directions."""
    return (ours @ theirs.T).toarray()

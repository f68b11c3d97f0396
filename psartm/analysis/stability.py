"""How well each topic of a model recurs when its training is repeated with other seeds."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from psartm.models.families import require_probabilities
from psartm.scores.likeness import WORDS, nearest, topic_directions
from psartm.storage.lineage import Edit
from psartm.storage.model import Model

SEEDS = 3
RECURS = 0.7  # A topic recurs in a model that has one with at least this cosine.
SHOWN_WORDS = 8
CANDIDATES, MOST_CANDIDATES = 4, 1000  # For a merged topic: for each of its parts, and in all.


def stability(model: Model, others: Iterable[Model]) -> list[dict[str, Any]]:
    """For each topic, how similar its nearest topic is in each of the other models."""
    require_probabilities(model, "Stability")
    ours, n_parts = topic_directions(model), _parts_of_topics(model)
    # `map` lets go of each model before the next one is trained.
    found = map(lambda other: _cosines(ours, *_directions(other, model), n_parts), others)  # noqa: C417
    cosines = np.array(list(found)).clip(0, 1)
    top = model.phi.top_rows(model.main_modality, SHOWN_WORDS)
    return [
        {
            "topic": topic,
            "name": model.names[topic],
            "share": float(model.topics.shares[topic]),
            "stability": float(own.mean()),
            "lowest": float(own.min()),
            "recurs": int((own >= RECURS).sum()),
            "seeds": len(own),
            "words": [model.vocabulary.tokens[row] for row in top[topic]],
        }
        for topic, own in enumerate(cosines.T)
    ]


def _directions(other: Model, model: Model) -> tuple[sparse.csr_array, np.ndarray]:
    """The other model's topics as unit vectors over our words, and the length of their counts."""
    top = other.phi.top(other.main_modality, WORDS).tocoo()
    span = model.vocabulary.modalities[model.main_modality]
    rows = other.vocabulary.rows_in(model.vocabulary)[top.col]
    known = (span.start <= rows) & (rows < span.stop)
    topics, values = top.row[known], top.data[known].astype(np.float64)
    lengths = np.sqrt(np.bincount(topics, values**2, other.n_topics))
    entries = (values / lengths[topics]).astype(np.float32), (topics, rows[known] - span.start)
    return sparse.csr_array(entries, (other.n_topics, len(span))), lengths * other.topics.shares


def _cosines(
    ours: sparse.csr_array, theirs: sparse.csr_array, lengths: np.ndarray, n_parts: np.ndarray
) -> np.ndarray:
    """The cosine of each of our topics with its nearest.

    A topic that was merged from k is compared with the best merge of up to k of theirs, because
    no training has merged them.
    """
    cosines = nearest(ours, theirs, 1)[1][:, 0].astype(np.float64)
    columns = theirs.T.tocsr()
    for topic in np.flatnonzero(n_parts > 1):
        dots = (ours[[topic]] @ columns).toarray()[0]
        candidates = np.argsort(-dots, kind="stable")[
            : min(CANDIDATES * n_parts[topic], MOST_CANDIDATES)
        ]
        own, weights = theirs[candidates], lengths[candidates]
        products = (own @ own.T).toarray() * np.outer(weights, weights)
        merged = _best_merge(dots[candidates] * weights, products, n_parts[topic])
        cosines[topic] = max(cosines[topic], merged)
    return cosines


def _best_merge(dots: np.ndarray, products: np.ndarray, most: int) -> float:
    """The greatest cosine that a sum of some vectors reaches, if each is chosen greedily.

    `dots` are their products with the unit vector to be matched, and `products` with one another.
    """
    chosen, best = np.zeros(len(dots), bool), 0.0
    for _ in range(most):
        with_chosen = products[chosen].sum(axis=0)
        squares = with_chosen[chosen].sum() + 2 * with_chosen + products.diagonal()
        cosines = (dots[chosen].sum() + dots) / np.sqrt(np.maximum(squares, 1e-300)) * ~chosen
        if cosines.max() <= best:
            break
        chosen[cosines.argmax()], best = True, cosines.max()
    return float(best)


def _parts_of_topics(model: Model) -> np.ndarray:
    """For each topic, the number of trained topics that edits have merged into it."""
    parts: dict[int, int] = {}
    for step in model.steps:
        if isinstance(step, Edit):
            groups = enumerate(step.members)
            parts = {topic: sum(parts.get(old, 1) for old in group) for topic, group in groups}
    return np.array([parts.get(topic, 1) for topic in range(model.n_topics)])

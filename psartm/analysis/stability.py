"""How well each topic of a model recurs in its reruns."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from psartm.analysis.partners import Matcher
from psartm.models.families import require_probabilities
from psartm.scores.likeness import DUPLICATE, nearest, topic_directions
from psartm.storage.model import Model

SEEDS = 3
SHOWN_WORDS = 8
RECURS = 0.7  # A topic recurs in a rerun in which its stability is at least this.


def stability(model: Model, reruns: Iterable[Model]) -> list[dict[str, Any]]:
    """A row for each topic, with its stability in the reruns."""
    require_probabilities(model, "Stability")
    # `map` lets go of each model before the next one is trained.
    found = map(Matcher(model).partners_in, reruns)
    values = np.array([partners.stability for partners in found])
    is_duplicate = duplicates(model, values.mean(axis=0))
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
            "duplicate": bool(is_duplicate[topic]),
            "words": [model.vocabulary.tokens[row] for row in top[topic]],
        }
        for topic, own in enumerate(values.T)
    ]


def duplicates(model: Model, stabilities: np.ndarray) -> np.ndarray:
    """(T,): whether a topic looks like another, and what differs between them does not recur.

    The look alone would not do. Two kinds of cell share most of their counts, and yet are two.
    """
    if model.n_topics == 1:
        return np.zeros(1, bool)
    directions = topic_directions(model)
    with_sibling = nearest(directions, directions, 2)[1][:, 1]
    return (with_sibling > DUPLICATE) & (stabilities < RECURS)

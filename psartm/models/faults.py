"""What may be wrong with a finished model."""

from collections.abc import Iterator

import numpy as np

from psartm.tables.table import Table

COLLAPSED_DISTANCE = 0.01  # The mean total variation between a topic and the topics' mean.


def dead_note(dead: np.ndarray) -> Iterator[str]:
    if dead.any():
        numbers = ", ".join(map(str, np.flatnonzero(dead)))
        yield f"{dead.sum()} of {len(dead)} topics are dead, and hold no words: {numbers}."


def collapse_note(dead: np.ndarray, phi: Iterator[Table]) -> Iterator[str]:
    if (n_live := len(dead) - dead.sum()) > 1:
        live = (block.array()[:, ~dead] for block in phi)
        spread = sum(np.abs(block - block.mean(axis=1, keepdims=True)).sum() for block in live)
        if spread / 2 / n_live < COLLAPSED_DISTANCE:
            yield (
                "The model has collapsed: all topics are nearly the same. "
                "Smooth less (model.alpha, model.beta, regularizers), or train for more passes."
            )

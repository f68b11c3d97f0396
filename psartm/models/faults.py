"""Warnings about a finished model: dead topics, equal topics, or one that dominates."""

from collections.abc import Iterator

import numpy as np

from psartm.tables.table import Table

# A model has collapsed if the mean total variation between a topic and the mean topic is below
# this.
COLLAPSED_DISTANCE = 0.01
MANY_TOPICS, DOMINANT_SHARE = 10, 0.5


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


def dominance_note(shares: np.ndarray) -> Iterator[str]:
    if len(shares) >= MANY_TOPICS and shares.max() > DOMINANT_SHARE:
        yield (
            f"Topic {shares.argmax()} has taken {shares.max():.0%} of the tokens. "
            "Larger minibatches keep the topics more even."
        )

"""Warnings about a finished model: dead topics, equal topics, or one that dominates."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse

from psartm.scores.likeness import column_squares, leading_words, twins_of
from psartm.tables.table import Table

# A model has collapsed if the mean total variation between a topic and the mean topic is below
# this.
COLLAPSED_DISTANCE = 0.01
FEW_DUPLICATES = 4
TOLERATED_DUPLICATES = 0.02  # A fraction of the topics.
MOST_LISTED = 30
MANY_TOPICS = 10
DOMINANT_SHARE = 0.5

# It maps a function over some rows of a finished phi, block by block and in any process.
Scan = Callable[[Callable[[Table], Any], range], Iterator[Any]]


def dead_note(dead: np.ndarray) -> Iterator[str]:
    if dead.any():
        numbers = ", ".join(map(str, np.flatnonzero(dead)[:MOST_LISTED]))
        numbers += " and others" * int(dead.sum() > MOST_LISTED)
        yield f"{dead.sum()} of {len(dead)} topics are dead, and hold no words: {numbers}."


def collapse_note(dead: np.ndarray, phi: Iterator[Table]) -> Iterator[str]:
    n_live = len(dead) - dead.sum()
    if n_live > 1:
        live = (block.array()[:, ~dead] for block in phi)
        spreads = accumulate(np.abs(own - own.mean(axis=1, keepdims=True)).sum() for own in live)
        if all(spread / 2 / n_live < COLLAPSED_DISTANCE for spread in spreads):  # It can end early.
            yield (
                "The model has collapsed: all topics are nearly the same. "
                "Smooth less (model.alpha, model.beta, regularizers), or train for more passes."
            )


def duplicates_note(dead: np.ndarray, scan: Scan, words: range) -> Iterator[str]:
    lengths = np.sqrt(sum(scan(column_squares, words))) * ~dead
    leading = sparse.vstack(list(scan(partial(leading_words, lengths=lengths), words)), "csr")
    n_duplicates = np.count_nonzero(twins_of(leading)[1])
    if n_duplicates > max(FEW_DUPLICATES, TOLERATED_DUPLICATES * len(dead)):
        yield (
            f"{n_duplicates:,} of {len(dead):,} topics are duplicates: each is nearly the same "
            "as another. Train for more passes, or ask for fewer topics."
        )


def dominance_note(shares: np.ndarray) -> Iterator[str]:
    if len(shares) >= MANY_TOPICS and shares.max() > DOMINANT_SHARE:
        yield (
            f"Topic {shares.argmax()} has taken {shares.max():.0%} of the tokens. "
            "Larger minibatches keep the topics more even."
        )

"""From the last checkpoint to the model, one block of rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from psartm.models.artm.family import Artm, dead_topics
from psartm.storage.model_file import Topics
from psartm.tables.layout import BlockReader
from psartm.tables.table import Dense, Packed, Table

COLLAPSED_DISTANCE = 0.01  # The mean total variation between a topic and the topics' mean.


class Result(NamedTuple):
    topics: Topics
    warnings: list[str]


def conclude(
    family: Artm, phi: BlockReader, counts: BlockReader, history: Sequence[Mapping[str, float]]
) -> Result:
    objective = family.objective
    main = [block.number for block in family.layout.blocks if block.group == objective.main]
    sizes = sum(block.array().sum(axis=0, dtype=np.float64) for block in counts(main))
    nonzeros = sum(np.count_nonzero(block.array(), axis=0) for block in phi(main))
    dead = dead_topics(np.asarray(sizes), np.asarray(nonzeros))
    topics = Topics(
        shares=np.asarray(sizes / np.sum(sizes)),
        dead=dead,
        background=np.arange(family.width) >= family.width - objective.options.background_topics,
        prior=np.where(dead, 0, objective.prior(max(1, len(history)))),
    )
    warnings = list(_warnings(dead, phi(main)))
    if history and (fallbacks := history[-1]["fallbacks"]):
        warnings.append(
            f"Sparsing left {fallbacks:,.0f} documents no topic. Their theta was fitted without it."
        )
    return Result(topics, warnings)


def without_dead(phi: Table, dead: np.ndarray) -> Table:
    """Smoothing leaves words in a dead topic, and they would draw documents to it."""
    if not dead.any():
        return phi
    cleared = Dense(phi.padded().copy(), phi.width)
    cleared.array()[:, dead] = 0
    return cleared.packed() if isinstance(phi, Packed) else cleared


def _warnings(dead: np.ndarray, phi: Iterator[Table]) -> Iterator[str]:
    if dead.any():
        numbers = ", ".join(map(str, np.flatnonzero(dead)))
        yield f"{dead.sum()} of {len(dead)} topics are dead, and hold no words: {numbers}."
    if (n_live := len(dead) - dead.sum()) > 1:
        live = (block.array()[:, ~dead] for block in phi)
        spread = sum(np.abs(block - block.mean(axis=1, keepdims=True)).sum() for block in live)
        if spread / 2 / n_live < COLLAPSED_DISTANCE:
            yield (
                "The model has collapsed: all topics are nearly the same. "
                "Smooth less (model.alpha, model.beta, regularizers), or train for more passes."
            )

"""From the last checkpoint to the model, one block of rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from psartm.models.artm.family import Artm
from psartm.storage.model_file import Topics
from psartm.tables.layout import BlockReader
from psartm.tables.table import Dense, Packed, Table
from psartm.tables.update import Summary

COLLAPSED_DISTANCE = 0.01  # The mean total variation between a topic and the topics' mean.


class Result(NamedTuple):
    topics: Topics
    arrays: Summary
    warnings: list[str]


def conclude(
    family: Artm, phi: BlockReader, summary: Summary, history: Sequence[Mapping[str, float]]
) -> Result:
    objective, dead = family.objective, family.dead_topics(summary)
    main = [block.number for block in family.layout.blocks if block.group == objective.main]
    sizes, weights = summary["sizes"], objective.weights[:, None]
    topics = Topics(
        shares=sizes[objective.main] / sizes[objective.main].sum(),
        dead=dead,
        background=np.arange(family.width) >= family.width - objective.options.background_topics,
        prior=np.where(dead, 0, objective.prior(max(1, len(history)))),
    )
    arrays = summary | {"sizes": sizes / np.where(weights > 0, weights, 1)}
    del arrays["nonzeros"]
    warnings = list(_warnings(dead, phi(main)))
    if history and (fallbacks := history[-1]["fallbacks"]):
        warnings.append(
            f"Sparsing left {fallbacks:,.0f} documents no topic. Their theta was fitted without it."
        )
    return Result(topics, arrays, warnings)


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

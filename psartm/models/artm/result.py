"""From the last checkpoint to the model, one block of rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from psartm.models.artm.family import Artm, dead_topics
from psartm.storage.model_file import Topics
from psartm.tables.layout import BlockReader

COLLAPSED_DISTANCE = 0.01  # The mean total variation between a topic and the topics' mean.


class Result(NamedTuple):
    topics: Topics
    warnings: list[str]


def conclude(
    family: Artm, phi: BlockReader, counts: BlockReader, history: Sequence[Mapping[str, float]]
) -> Result:
    objective = family.objective
    main = [block.number for block in family.layout.blocks if block.group == objective.main]
    sizes = sum(block.sum(axis=0, dtype=np.float64) for block in counts(main))
    nonzeros = sum(np.count_nonzero(block, axis=0) for block in phi(main))
    dead = dead_topics(np.asarray(sizes), np.asarray(nonzeros))
    topics = Topics(
        shares=np.asarray(sizes / np.sum(sizes)),
        dead=dead,
        background=np.arange(family.width) >= family.width - objective.options.background_topics,
        prior=objective.prior(max(1, len(history))),
    )
    warnings = list(_warnings(dead, phi(main)))
    if history and (fallbacks := history[-1]["fallbacks"]):
        warnings.append(
            f"Sparsing left {fallbacks:,.0f} documents no topic. Their theta was fitted without it."
        )
    return Result(topics, warnings)


def _warnings(dead: np.ndarray, phi: Iterator[np.ndarray]) -> Iterator[str]:
    if dead.any():
        numbers = ", ".join(map(str, np.flatnonzero(dead)))
        yield f"{dead.sum()} of {len(dead)} topics are dead, and hold no words: {numbers}."
    if (n_live := len(dead) - dead.sum()) > 1:
        live = (block[:, ~dead] for block in phi)
        spread = sum(np.abs(block - block.mean(axis=1, keepdims=True)).sum() for block in live)
        if spread / 2 / n_live < COLLAPSED_DISTANCE:
            yield (
                "The model has collapsed: all topics are nearly the same. "
                "Smooth less (model.alpha, model.beta, regularizers), or train for more passes."
            )

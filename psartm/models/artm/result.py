"""From the last checkpoint to the model, one block of rows at a time."""

import numpy as np

from psartm.models.base import Result, TopicFamily, Trained
from psartm.models.faults import collapse_note, dead_note
from psartm.storage.model import Topics
from psartm.tables.table import Dense, Packed, Table


def result_of(
    family: TopicFamily, trained: Trained, dead: np.ndarray, prior: np.ndarray, names: list[str]
) -> Result:
    """Make the model's parts from the last version, and warn of its faults."""
    blocks, sizes, weights = family.layout.blocks, trained.summary["sizes"], family.weights[:, None]
    topics = Topics(
        shares=sizes[family.main] / sizes[family.main].sum(),
        dead=dead,
        background=np.arange(family.width) >= family.width - family.options.background_topics,
        prior=np.where(dead, 0, prior),
    )
    arrays = trained.summary | {
        "sizes": sizes / np.where(weights > 0, weights, 1),
        "smoothing": np.full(len(weights), family.options.beta),
    }
    del arrays["nonzeros"]
    main = [block.number for block in blocks if block.group == family.main]
    warnings = [*dead_note(dead), *collapse_note(dead, trained.read("table", main))]
    if trained.history and (fallbacks := trained.history[-1]["fallbacks"]):
        warnings.append(
            f"Sparsing left {fallbacks:,.0f} documents no topic. Their theta was fitted without it."
        )
    phi = (_without_dead(block, dead) for block in trained.read("table", range(len(blocks))))
    return Result(topics, names, arrays, phi, warnings)


def _without_dead(phi: Table, dead: np.ndarray) -> Table:
    """Zero the dead topics. Smoothing has left words in them, which would attract documents."""
    if not dead.any():
        return phi
    cleared = Dense(phi.padded().copy(), phi.width)
    cleared.array()[:, dead] = 0
    return cleared.packed() if isinstance(phi, Packed) else cleared

"""From the last checkpoint to the model, one block of rows at a time."""

from collections.abc import Iterator, Sequence

import numpy as np

from psartm.models.artm.base import Artm
from psartm.models.artm.repairs import Repairs
from psartm.models.base import Result, Trained
from psartm.models.faults import Scan, collapse_note, dead_note, duplicates_note
from psartm.storage.model import Topics
from psartm.tables.layout import BlockReader
from psartm.tables.table import Dense, Packed, Table


def result_of(
    family: Artm, trained: Trained, dead: np.ndarray, prior: np.ndarray, read: BlockReader
) -> Result:
    """Make the model's parts from the last version, and warn of its faults. `read` gives phi."""
    blocks = family.layout.blocks
    sizes = trained.summary["sizes"]
    weights = family.objective.count_weights[:, None]
    topics = Topics(
        shares=sizes[family.main] / sizes[family.main].sum(),
        dead=dead,
        background=np.arange(family.n_topics) >= family.n_topics - family.options.n_background,
        prior=np.where(dead, 0, prior),
    )
    arrays = trained.summary | {
        "sizes": sizes / np.where(weights > 0, weights, 1),
        "smoothing": np.full(len(weights), family.beta),
    }
    for name in "nonzeros", *Repairs.KEYS:
        arrays.pop(name, None)
    if family.passive:
        arrays["passive"] = np.array(family.passive)
    main = [block.number for block in blocks if block.group == family.main]

    def phi(numbers: Sequence[int]) -> Iterator[Table]:
        return (_without_dead(table, dead) for table in read(numbers))

    def flaws(scan: Scan) -> Iterator[str]:
        words = family.layout.groups[family.main]
        yield from dead_note(dead)
        yield from list(collapse_note(dead, read(main))) or duplicates_note(dead, scan, words)
        if trained.history and (fallbacks := trained.history[-1]["fallbacks"]):
            yield (
                f"Sparsing left {fallbacks:,.0f} documents no topic. "
                "Their theta was fitted without it."
            )

    return Result(topics, family.first.names, arrays, phi, [], flaws=flaws)


def _without_dead(phi: Table, dead: np.ndarray) -> Table:
    """Zero the dead topics. Smoothing has left words in them, which would attract documents."""
    if not dead.any():
        return phi
    if isinstance(phi, Packed):
        return phi.only(~dead[phi.topics])
    cleared = Dense(phi.padded().copy(), phi.width)
    cleared.array()[:, dead] = 0
    return cleared

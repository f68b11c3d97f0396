"""From the last version of a sparse training to the model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from psartm.kernels.active.rows import divided
from psartm.models.artm.base import Artm
from psartm.models.artm.result import result_of
from psartm.models.artm.sparse.growth import Growth
from psartm.models.artm.sparse.m_step import SparseMStep
from psartm.models.base import Result, Trained
from psartm.tables.table import Packed, Table


def sparse_result(family: Artm, trained: Trained, growth: Growth, prior: np.ndarray) -> Result:
    """A topic that has not formed yet becomes a copy of the one that it would have come from."""
    summary = trained.summary
    n_topics = family.n_topics
    topics = np.arange(family.n_topics)
    unformed = np.flatnonzero(summary["unformed"])
    heirs = growth.heirs(summary["sizes"][family.main], unformed, topics)
    n_heirs = np.diff(heirs.starts)
    origins = topics.copy()
    parents = np.repeat(topics, n_heirs)
    origins[heirs.topics[heirs.topics != parents]] = parents[heirs.topics != parents]
    stored = trained.read  # The summary need not go to the ranks with `read`.

    def read(blocks: Iterable[int]) -> Iterator[Table]:
        for block in stored("table", blocks):
            phi = block.packed()
            phi = replace(phi.only(phi.topics < n_topics), width=n_topics)  # No prior column.
            if len(unformed):
                arrays = divided(phi.arrays, heirs.arrays, np.zeros(len(phi), np.uint64), 0)
                phi = Packed(*arrays, n_topics)
                phi.values[:] *= n_heirs[origins[phi.topics]]
            yield phi.sorted()

    kept = {name: summary[name] for name in sorted(summary.keys() - set(SparseMStep.OWN_KEYS))}
    kept["nonzeros"] = summary["nonzeros"][:, origins]
    for name in kept.keys() & {"sizes", "psi"}:
        kept[name] = (kept[name] / n_heirs)[:, origins]
    dead = family.dead_topics(kept)
    result = result_of(family, trained._replace(summary=kept), dead, prior, read)
    if len(unformed):
        warning = (
            f"Training has not gone far enough to form all topics, so {len(unformed):,} are "
            "copies of others. Train for more passes, or leave the number of passes unset."
        )
        result = result._replace(flaws=lambda _: [warning])
    return result._replace(phi_smoothing=summary["smoothing"][:, origins] * ~dead)

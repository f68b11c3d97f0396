"""LDA by batch or stochastic variational Bayes."""

import numpy as np

from psartm.models.base import Result, Setup, Trained
from psartm.models.options import Pace
from psartm.models.variational.training import Variational
from psartm.tables.layout import Shard
from psartm.tables.table import Table, dense
from psartm.tables.update import Blend, Update, Version, column_totals

START_UPDATES = 96


def start_priors(n_topics: int) -> tuple[float, float]:
    """The alpha and beta of a prelude. With larger ones, many topics would stay the same."""
    return min(0.03, 3 / n_topics), min(0.01, 1 / n_topics)


def started_pace(setup: Setup) -> Pace:
    """With `model.em_start`, the topics form in a prelude, so the passes need no warm-up."""
    if not setup.model.em_start:
        return Pace()
    return Pace("auto" if setup.train.warmup_passes else "offline", prelude=START_UPDATES)


class VariationalLda(Variational):
    """The table is lambda: beta plus the counts, which each window's update blends."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.pace, self.prunes = started_pace(setup), self.options.prune

    def start(self, shard: Shard) -> Update:
        if not self.previous:
            return self._version(shard, self.first_lambda(shard), {})
        counts = self.previous.counts(shard.rows).toarray().astype(np.float32)
        return self._version(shard, counts + self.options.beta, {"previous": dense(counts)})

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        prior = self.options.beta + (old.private["previous"].array() if old.private else 0)
        new = self.counts_in(shard, sums)
        new *= blend.gain
        new += (1 - blend.decay) * prior
        if blend.decay:
            new += blend.decay * old.table.array()
        return self._version(shard, new, old.private)

    def conclude(self, trained: Trained) -> Result:
        return self.concluded(trained, self.options.beta)

    def _version(self, shard: Shard, lambdas: np.ndarray, private: dict[str, Table]) -> Update:
        totals = yield from column_totals(shard, lambdas)
        sizes = np.maximum(totals - self.layout.n_rows * self.options.beta, 0)
        return Version(dense(lambdas), private, {"totals": totals, "sizes": sizes})

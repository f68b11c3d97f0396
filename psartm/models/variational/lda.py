"""LDA by batch or stochastic variational Bayes."""

import numpy as np

from psartm.models.base import Result, Trained
from psartm.models.variational.training import Variational
from psartm.tables.layout import Shard
from psartm.tables.table import Table, dense
from psartm.tables.update import Blend, Update, Version, column_totals


class VariationalLda(Variational):
    """The table is lambda: beta plus the counts, which each window's update blends."""

    def start(self, shard: Shard) -> Update:
        if not self.previous:
            return self._version(shard, self.first_lambda(shard), {})
        counts = self.previous.counts(shard.rows).toarray().astype(np.float32)
        return self._version(shard, counts + self.options.beta, {"previous": dense(counts)})

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        prior = self.options.beta + (old.private["previous"].array() if old.private else 0)
        new = blend.gain * self.counts_in(shard, sums) + (1 - blend.decay) * prior
        return self._version(shard, new + blend.decay * old.table.array(), old.private)

    def conclude(self, trained: Trained) -> Result:
        return self.concluded(trained, self.options.beta)

    def _version(self, shard: Shard, lambdas: np.ndarray, private: dict[str, Table]) -> Update:
        totals = yield from column_totals(shard, lambdas)
        sizes = np.maximum(totals - self.layout.n_rows * self.options.beta, 0)
        return Version(dense(lambdas), private, {"totals": totals, "sizes": sizes})

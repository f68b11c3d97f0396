"""LDA by batch or stochastic variational Bayes."""

import numpy as np

from psartm.kernels.thetas import Step
from psartm.models.artm.found import HEAD_START, Finder
from psartm.models.artm.objective import Objective
from psartm.models.artm.options import ArtmOptions
from psartm.models.artm.start import Start
from psartm.models.base import Result, Setup, Trained
from psartm.models.options import Pace
from psartm.models.survey.sample import Source
from psartm.models.variational.training import COLLAPSED_PASSES, Variational
from psartm.tables.layout import Block, Shard
from psartm.tables.table import Table, dense
from psartm.tables.update import Blend, Update, Version, column_totals

START_UPDATES = 96  # The small windows of a prelude. On a small corpus they make six passes.


def start_priors(n_topics: int) -> tuple[float, float]:
    """The alpha and beta of a prelude. With larger ones, many topics would stay the same."""
    return min(0.03, 1 / n_topics), min(0.01, 1 / n_topics)


def started_pace(setup: Setup) -> Pace:
    """With `model.em_start`, the topics form in a prelude, so the passes need no warm-up."""
    if not setup.model.em_start:
        return Pace()
    return Pace(
        "auto" if setup.train.warmup_passes else "offline",
        prelude=START_UPDATES,
        head_start=HEAD_START if setup.model.first_topics == "spectral" else 0,
    )


class VariationalLda(Variational):
    """The table is lambda: beta plus the counts, which each window's update blends."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.prunes = self.options.prune
        self.pace = started_pace(setup)
        alpha, self._first_beta = start_priors(self.width)
        if self.options.em_start:
            self.first_step = Step.of(np.full(self.width, alpha), COLLAPSED_PASSES, collapsed=True)

    @property
    def variant(self) -> list[str]:
        return ["vb"]

    def start(self, shard: Shard) -> Update:
        if self.options.first_topics == "spectral":
            return self._found_version(shard)
        if not self.previous:
            return self._version(shard, dense(self.first_lambda(shard)), {})
        counts = self.previous.counts(shard.rows).toarray().astype(np.float32)
        return self._version(shard, dense(counts + self.options.beta), {"previous": dense(counts)})

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        beta = self.options.beta if pass_number else self._first_beta

        def fill(block: Block, place: slice, rows: np.ndarray) -> None:
            gains = np.float32(blend.gain) / self.fixed.scales[block.rows, None]
            np.multiply(sums[place].padded(), gains, out=rows, dtype=np.float32)
            kept = old.private["previous"][place].array() if old.private else 0
            rows[:, : self.width] += (1 - blend.decay) * (beta + kept)
            if blend.decay:
                rows += blend.decay * old.table[place].padded()

        return self._version(shard, shard.build(self.width, False, fill), old.private)

    def conclude(self, trained: Trained) -> Result:
        return self.concluded(trained, self.options.beta)

    def _found_version(self, shard: Shard) -> Update:
        """Lambda holds the counts of the topics that ARTM would start from."""
        corpus = self.corpus
        seed = self.train.seed
        objective = Objective(ArtmOptions.for_words(self.options, self.vocabulary), (), corpus)
        source = Source(corpus, objective.weights)
        finder = Finder(objective, source, Start(objective, corpus, seed), seed)
        found = yield from finder.found(shard)
        shares = self.first_lambda(shard) * self.vocabulary.shares[shard.rows, None]
        counts = found.phi(slice(0, len(shares)), 0, shares) * found.shares * found.sizes.sum()
        lambdas = (counts + self._first_beta).astype(np.float32)
        return (yield from self._version(shard, dense(lambdas), {}))

    def _version(self, shard: Shard, lambdas: Table, private: dict[str, Table]) -> Update:
        totals = yield from column_totals(shard, lambdas.array())
        sizes = np.maximum(totals - self.layout.n_rows * self.options.beta, 0)
        return Version(lambdas, private, {"totals": totals, "sizes": sizes})

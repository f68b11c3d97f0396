"""A toy family, which shows all that a new family needs. It is a mixture of unigrams.

Each document has one topic, and all topics are equally likely. Training is hard EM: a document
gives its counts to its likeliest topic. As a program, this module is psartm with one more family:

    mpirun -n 3 python -m tests.families.toy train corpus.h5 -o run --family toy
"""

from functools import partial
from typing import Literal

import numpy as np

from psartm import cli
from psartm.kernels.randomness import keyed_noise
from psartm.kernels.word_counts import fold_rows
from psartm.models.base import FixedPointFamily
from psartm.models.families import FAMILIES, FamilyEntry
from psartm.models.inference import Inference, Thetas
from psartm.models.options import ModelOptions, Pace, TrainOptions, prior
from psartm.models.targets import Targets
from psartm.tables.sums import FixedPoint
from psartm.tables.table import dense, unpacked
from psartm.tables.update import Version, column_totals


class ToyOptions(ModelOptions):
    family: Literal["toy"] = "toy"
    method: Literal["hard_em"] = "hard_em"
    beta: float = prior("a topic's words", 0.1)


def assigned(batch, phi):
    """Each document's theta, which is 1 for its likeliest topic, and the batch's log-likelihood."""
    logs = batch.matrix() @ np.log(phi)
    return np.eye(phi.shape[1], dtype=np.float32)[logs.argmax(axis=1)], logs.max(axis=1).sum()


class Toy(FixedPointFamily):
    """The table holds phi."""

    pace = Pace("offline", is_fixed=True)

    def __init__(self, setup):
        super().__init__(setup, Targets.plain(setup.corpus, setup.model.n_topics), words_only=True)
        frequency = self.vocabulary.frequency[: self.layout.n_rows]
        self.fixed = FixedPoint.fitting(frequency, self.corpus.n_batches)

    def directive(self, pass_number, summary, history):
        return None

    def batch_step(self, batch, table, sums, directive):
        phi = unpacked(table.refs, self.width, np.float32).array()
        thetas, likelihood = assigned(batch.batch, phi)
        fold_rows(dense(batch.batch.matrix().T @ thetas).values, sums)
        return {"likelihood": likelihood, "tokens": batch.batch.counts.sum()}

    def start(self, shard):
        words = (self.vocabulary.tokens[row] for row in shard.rows.tolist())
        return self._version(shard, keyed_noise(words, self.width, "toy", self.train.seed))

    def update(self, shard, old, sums, blend, pass_number):
        return self._version(shard, sums.array() / self.fixed.scales[shard.rows, None])

    def table_scores(self, shard, version):
        yield from ()
        return {}

    def pass_scores(self, parts):
        return {"loss": -parts["likelihood"] / parts["tokens"]}

    def conclude(self, trained):
        phi = partial(trained.read, "table")
        sizes = trained.summary["sizes"][None]
        return self.result(sizes=sizes, phi=phi, prior=0.0, smoothing=self.options.beta)

    def _version(self, shard, counts):
        smoothed = counts + self.options.beta
        sizes = yield from column_totals(shard, smoothed)
        phi = dense((smoothed / sizes).astype(np.float32))
        return Version(table=phi, private={}, summary={"sizes": sizes})


class Assignment(Inference):
    """A new document gets its likeliest topic."""

    def of_batch(self, batch):
        batch, flags = self.informative(batch)
        thetas, _ = assigned(batch, self.model.phi.rows(batch.rows).array())
        return Thetas(thetas, flags)


if __name__ == "__main__":
    FAMILIES["toy"] = FamilyEntry(ToyOptions, Toy, Assignment, TrainOptions)
    cli.main()

"""All streaming methods on one shuffled stream of short texts, with default and tuned settings."""

import argparse
import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import data as loading
from benchmarks import report
from benchmarks.data import Data
from psartm import PsartmWarning
from psartm.scores.log_predictive import split_and_predict
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus
from psartm.training.config import Config
from psartm.training.start import train

TOPICS, MINIBATCH = 50, 500
GRIDS = {
    "svb": {"start": (1, 2, 4), "rounds": (1, 3)},
    "svb_pp": {"rho": (0.9, 0.97), "eta": (0.1, 0.3), "rounds": (1, 3)},
    "hpp": {"eta": (0.3, 0.6), "rho_by": ("evidence", "bound"), "rounds": (1, 3)},
    "pvb": {"population": (10_000, 20_000, 50_000), "tau0": (100, 500)},
}
COLUMNS = "method | LPP | NPMI | tuned LPP | tuned NPMI | tuned settings"
STREAMS = report.Table("streams.md", "streaming LDA", COLUMNS, keys=1)
BASELINES = report.Table("streams.md", "baselines", "model | LPP | NPMI", keys=1)


def lpp(test: sparse.csr_array, phi: np.ndarray, alpha: np.ndarray) -> float:
    """The log predictive probability of the test documents."""
    parts = split_and_predict(batch := Batch.from_matrix(test), phi[batch.rows], alpha)
    return parts["log"] / parts["documents"]


def trained(corpus: Corpus, options: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Train a model, and return its phi and its alpha."""
    config = Config.of({"model": {"n_topics": TOPICS} | options, "cluster": {"threads": 1}})
    model = train(corpus, config).model()
    return model.phi.array("text"), model.topics.prior


def measure(data: Data) -> Iterator[report.Row]:
    """Half of the held-out documents choose the settings, and the other half give the scores."""
    choosing, test = data.test[::2], data.test[1::2]
    frequencies = (data.train.sum(axis=0) / data.train.sum())[:, None]

    def scores(model: tuple[np.ndarray, np.ndarray]) -> list[str]:
        phi, alpha = model
        return [f"{lpp(test, phi, alpha):.3f}", f"{data.npmi(phi):.3f}"]

    yield BASELINES.row("word frequencies", *scores((frequencies, np.ones(1))))
    with data.corpus() as corpus:
        for method, grid in GRIDS.items():
            options = {"family": "streaming_lda", "method": method, "minibatch": MINIBATCH}
            choices = [{}]  # The defaults come first.
            choices += [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
            models = [trained(corpus, options | choice) for choice in choices]
            best = np.argmax([lpp(choosing, phi, alpha) for phi, alpha in models])
            changes = ", ".join(f"{key} {value}" for key, value in choices[best].items())
            cells = scores(models[0]) + scores(models[best]) + [changes or "the defaults"]
            yield STREAMS.row(f"`{method}`", *cells)
        for name, options in [
            ("`lda` by `vb`", {"family": "lda", "method": "vb"}),
            ("`lda` by `gibbs`", {"family": "lda"}),
            ("`artm`", {}),
        ]:
            yield BASELINES.row(name, *scores(trained(corpus, options)))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.streams", description=__doc__)
    loading.add_arguments(parser)
    report.add_arguments(parser)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PsartmWarning)
    report.update(arguments.out, arguments.name, measure(loading.load(arguments)))


if __name__ == "__main__":
    main()

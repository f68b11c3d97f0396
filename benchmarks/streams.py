"""Every method on one shuffled stream of short texts, with its defaults and tuned."""

import argparse
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from psartm.training.in_memory import fit
from scipy import sparse

from benchmarks import data as loading
from benchmarks import report
from benchmarks.data import Data
from psartm import PsartmWarning
from psartm.scores.log_predictive import split_and_predict
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus
from psartm.training.config import Config

TOPICS, MINIBATCH = 50, 500
GRIDS = {
    "svb": {"start": (1, 2, 4), "rounds": (1, 3)},
    "svb_pp": {"rho": (0.9, 0.97), "eta": (0.1, 0.3), "rounds": (1, 3)},
    "hpp": {"eta": (0.3, 0.6), "rho_by": ("evidence", "bound"), "rounds": (1, 3)},
    "pvb": {"population": (10_000, 20_000, 50_000), "tau0": (100, 500)},
    "gctm": {"learning_rate": (0.01, 0.03), "epsilon": (0.05, 0.5)},
}


def lpp(test: sparse.csr_array, phi: np.ndarray, alpha: np.ndarray) -> float:
    parts = split_and_predict(batch := Batch.from_matrix(test), phi[batch.rows], alpha)
    return parts["log"] / parts["documents"]


def trained(corpus: Corpus, options: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    model = fit(
        corpus, Config.of({"model": {"n_topics": TOPICS} | options, "cluster": {"threads": 1}})
    )
    return model.phi.array("text"), model.topics.prior


def contestants(
    arguments: argparse.Namespace,
) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """A name, its options, and what to tune."""
    for method in "svb", "svb_pp", "hpp", "pvb":
        yield f"`{method}`", {"family": "streaming_lda", "method": method}, GRIDS[method]
    if not arguments.vectors:
        return
    wordnet = {"wordnet": arguments.wordnet}
    if arguments.graph:
        wordnet = {"graph": arguments.graph, "graph_vocab": arguments.vocab}
    for name, graph in [
        ("no graph", {}),
        ("WordNet", wordnet),
        ("vectors", {"vectors": arguments.vectors}),
        ("WordNet and vector features", wordnet | {"features": arguments.vectors}),
    ]:
        yield f"`gctm`, {name}", {"family": "gctm", **graph}, GRIDS["gctm"]


def measure(data: Data, arguments: argparse.Namespace) -> Iterator[report.Row]:
    """Half of the held-out documents choose the settings, and the other half give the scores."""
    choosing, test = data.test[::2], data.test[1::2]
    frequencies = (data.train.sum(axis=0) / data.train.sum())[:, None]
    floor = lpp(test, frequencies, np.ones(1))

    def row(name: str, phi: np.ndarray, alpha: np.ndarray, detail: str = "") -> report.Row:
        found = lpp(test, phi, alpha)
        aim = "" if phi is frequencies else report.judged("beat frequencies", found > floor)
        return report.Row(name, f"{found:.3f} / {data.npmi(phi):.3f}", aim, detail)

    yield row("word frequencies", frequencies, np.ones(1))
    with data.corpus() as corpus:
        for name, own, grid in contestants(arguments):
            options = own | {"minibatch": MINIBATCH}
            choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
            models = [trained(corpus, options | choice) for choice in [{}, *choices]]
            best = max(range(len(models)), key=lambda n: lpp(choosing, *models[n]))
            changes = ", ".join(f"{k} {v}" for k, v in [{}, *choices][best].items())
            detail = (
                f"tuned: {row(name, *models[best]).result} ({changes})"
                if best
                else "no other setting was better"
            )
            yield row(name, *models[0], detail)
        for name, options in [
            ("`lda` by `vb`", {"family": "lda", "method": "vb"}),
            ("`lda` by `gibbs`", {"family": "lda"}),
            ("`artm`", {}),
        ]:
            yield row(
                name, *trained(corpus, options), "no stream: it reads the corpus until converged"
            )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.streams", description=__doc__)
    loading.add_arguments(parser)
    report.add_arguments(parser)
    parser.add_argument("--vectors", type=Path, help="without them, GCTM is left out")
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--graph", type=Path, help="numbered edges, in place of --wordnet")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PsartmWarning)
    report.update(arguments, measure(loading.load(arguments), arguments), "streams.md")


if __name__ == "__main__":
    main()

"""GCTM with and without a word graph, on one shuffled stream of short texts."""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

from benchmarks import data as loading
from benchmarks import report
from benchmarks.data import Data
from benchmarks.streams import MINIBATCH, lpp, trained
from psartm import PsartmWarning

TABLE = report.Table("graphs.md", "GCTM", "graph | LPP | NPMI", keys=1)


def measure(data: Data, arguments: argparse.Namespace) -> Iterator[report.Row]:
    with data.corpus() as corpus:
        for name, graph in [
            ("no graph", {}),
            ("WordNet", {"wordnet": arguments.wordnet}),
            ("vectors", {"vectors": arguments.vectors}),
        ]:
            phi, alpha = trained(corpus, {"family": "gctm", "minibatch": MINIBATCH} | graph)
            yield TABLE.row(name, f"{lpp(data.test, phi, alpha):.3f}", f"{data.npmi(phi):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.graphs", description=__doc__)
    loading.add_arguments(parser)
    report.add_arguments(parser)
    parser.add_argument("--vectors", type=Path, required=True)
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PsartmWarning)
    report.update(arguments.out, arguments.name, measure(loading.load(arguments), arguments))


if __name__ == "__main__":
    main()

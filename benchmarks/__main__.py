"""Run benchmarks on a corpus, and put the results in the table of performance.md."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks import data, report

BENCHMARKS = [
    "offline_pass",
    "quality",
    "fast_step",
    "sparse_phi",
    "two_cores",
    "growth",
    "start_up",
    "checkpoint_cost",
    "large_cluster",
]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    data.add_arguments(parser)
    parser.add_argument("--name", help="of the corpus, for the table and the plots")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    parser.add_argument("--few-peers", action="store_true", help="in `quality`, only tomotopy")
    parser.add_argument("--out", type=Path, default=Path("runs"), help="`docs` updates the manual")
    arguments = parser.parse_args()
    arguments.name = arguments.name or arguments.inputs[0].name.partition(".")[0]
    (arguments.out / "plots").mkdir(parents=True, exist_ok=True)
    print(counts := data.load(arguments))
    for name in arguments.only:
        rows = import_module(f"benchmarks.{name}").measure(counts, arguments)
        report.update(arguments.out / "performance.md", arguments.name, rows)


if __name__ == "__main__":
    main()

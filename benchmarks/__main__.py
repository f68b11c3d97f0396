"""Run benchmarks on a corpus, and write the results into the tables of the manual."""

import argparse
from importlib import import_module

from benchmarks import data, report

BENCHMARKS = [
    "offline_pass",
    "quality",
    "many_topics",
    "against_mallet",
    "gibbs",
    "variational",
    "fast_step",
    "sparse_phi",
    "sparse_recipe",
    "two_cores",
    "growth",
    "curation",
    "start_up",
    "checkpoint_cost",
    "many_ranks",
]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    data.add_arguments(parser)
    report.add_arguments(parser)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    parser.add_argument("--few-peers", action="store_true", help="`quality` runs only tomotopy")
    arguments = parser.parse_args()
    (arguments.out / "plots").mkdir(parents=True, exist_ok=True)
    counts = data.load(arguments)
    print(counts)
    for name in arguments.only:
        module = import_module(f"benchmarks.{name}")
        report.update(arguments.out, arguments.name, module.measure(counts, arguments))


if __name__ == "__main__":
    main()

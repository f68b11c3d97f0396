"""A whole offline pass with BigARTM's arithmetic and 10 inner passes, beside BigARTM itself."""

import argparse
from statistics import median

from benchmarks import data
from benchmarks.contenders.bigartm import bigartm
from benchmarks.contenders.ours import Psartm
from benchmarks.machine import on_cores

PLSA = {
    "train.schedule": "offline",
    "train.e_step": "classic",
    "train.inner_passes": 10,
    "model.alpha": 0,
    "model.beta": 0,
}


def measure(counts: data.Data, topics: int, threads: int, rounds: int) -> tuple[float, float]:
    """The median seconds of a pass: ours, and BigARTM's. The sides take turns."""
    with (
        on_cores(threads),
        counts.corpus() as corpus,
        bigartm(counts.train, topics, threads) as peer,
    ):
        ours, theirs = Psartm(corpus, topics, threads, PLSA), []
        ours.train(1)  # It may have to compile.
        for _ in range(rounds):
            theirs.append(peer.train(1))
            ours.train(3)
    return median(ours.pass_seconds[1:]), median(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    data.add_arguments(parser)
    parser.add_argument("--topics", type=int, nargs="+", default=[100])
    parser.add_argument("--threads", type=int, nargs="+", default=[1])
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    print(counts := data.load(arguments))
    for topics in arguments.topics:
        for threads in arguments.threads:
            ours, theirs = measure(counts, topics, threads, arguments.rounds)
            times = f"psartm {ours:.3f} s, BigARTM {theirs:.2f} s, ratio {theirs / ours:.1f}"
            print(f"T = {topics}, threads = {threads}: {times}", flush=True)


if __name__ == "__main__":
    main()

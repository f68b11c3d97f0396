"""A whole offline pass with BigARTM's arithmetic and 10 inner passes, beside BigARTM itself."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import product
from statistics import median

from benchmarks.contenders.bigartm import bigartm
from benchmarks.contenders.ours import Psartm
from benchmarks.data import Data
from benchmarks.machine import fma_peak, on_cores
from benchmarks.report import Row, ratio

PLSA = {
    "train.schedule": "offline",
    "train.e_step": "classic",
    "train.inner_passes": 10,
    "model.alpha": 0,
    "model.beta": 0,
}
ROUNDS = {100: 5, 1000: 2}  # By the number of topics.


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    for (topics, rounds), threads in product(ROUNDS.items(), (1, 2)):
        with (
            on_cores(threads),
            data.corpus() as corpus,
            bigartm(data.train, topics, threads) as peer,
        ):
            ours, peer_seconds = Psartm(corpus, topics, threads, PLSA), []
            ours.train(1)  # It may have to compile.
            for _round in range(rounds):
                peer_seconds.append(peer.train(1))
                ours.train(4)
            peak = threads * fma_peak()
        own, theirs = median(ours.pass_seconds[1:]), median(peer_seconds)
        operations = data.train.nnz * topics * 4 * (PLSA["train.inner_passes"] + 1)
        detail = f"{own:.3f} s and {theirs:.2f} s; {operations / own / peak:.0%} of the FMA peak"
        name = f"offline pass against BigARTM, T = {topics}, {threads} thread{'s' * (threads > 1)}"
        yield ratio(name, theirs / own, 20, detail)

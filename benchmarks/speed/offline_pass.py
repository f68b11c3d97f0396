"""The time of an offline pass in psartm and BigARTM, with the same arithmetic in both."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import product
from statistics import median

from benchmarks.common.data import Data
from benchmarks.common.machine import fma_peak, on_cores
from benchmarks.common.report import Row, Table, speed_up
from benchmarks.contenders.bigartm import bigartm
from benchmarks.contenders.ours import Psartm

PLSA = {
    "train.schedule": "offline",
    "train.e_step": "classic",
    "train.inner_passes": 10,
    "model.alpha": 0,
    "model.beta": 0,
}
ROUNDS = {100: 5, 1000: 2}  # For each number of topics, how often the programs take turns.
COLUMNS = "topics | threads | psartm | BigARTM | speed-up | share of the FMA peak"
TABLE = Table("offline pass", COLUMNS, keys=2)


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    for (topics, rounds), threads in product(ROUNDS.items(), (1, 2)):
        with (
            on_cores(threads),
            data.corpus() as corpus,
            bigartm(data.train, topics, threads) as peer,
        ):
            ours = Psartm(corpus, topics, threads, PLSA)
            peer_seconds = []
            ours.train(1)  # Compile before timing.
            for _round in range(rounds):
                peer_seconds.append(peer.train(1))
                ours.train(4)
            peak = threads * fma_peak()
        seconds = median(ours.pass_seconds[1:])
        theirs = median(peer_seconds)
        operations = data.train.nnz * topics * 4 * (PLSA["train.inner_passes"] + 1)
        ratio = speed_up(seconds, theirs)
        share = f"{operations / seconds / peak:.0%}"
        yield TABLE.row(topics, threads, f"{seconds:.3f} s", f"{theirs:.2f} s", ratio, share)

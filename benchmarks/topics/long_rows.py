"""Planted topics in rows of 10,000 to 100,000 counts, as cells have them. One core."""

import argparse
import warnings
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from benchmarks.common import report
from benchmarks.common.data import Data
from benchmarks.common.likeness import recurring_share
from benchmarks.common.machine import on_cores
from benchmarks.contenders.mallet import mallet
from benchmarks.contenders.ours import Psartm

WORDS = 20_000
TOPICS_OF_A_ROW = 4
HELD_OUT = 100
SHORTEST = 10_000
LONGEST = 100_000
COLUMNS = "topics | rows | program | found | perplexity | time | MALLET's perplexity is reached"
TABLE = report.Table("long rows", COLUMNS, keys=3)


def plant(n_topics: int, n_rows: int) -> tuple[Data, np.ndarray]:
    """The counts, and the true phi (words, topics)."""
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(WORDS, 0.05), n_topics)
    rows = []
    for length in SHORTEST * (LONGEST / SHORTEST) ** random.random(n_rows + HELD_OUT):
        own = random.choice(n_topics, TOPICS_OF_A_ROW, replace=False)
        words = random.dirichlet(np.ones(len(own))) @ topics[own]
        rows.append(sparse.csr_array(random.multinomial(int(length), words)[None].astype(float)))
    counts = sparse.vstack(rows, format="csr")
    seen = np.flatnonzero(counts[HELD_OUT:].sum(axis=0))
    names = list(map(str, seen))
    return Data(counts[HELD_OUT:][:, seen], counts[:HELD_OUT][:, seen], names), topics.T[seen]


def measure(n_topics: int, n_rows: int, sweeps: int | None) -> Iterator[report.Row]:
    data, truth = plant(n_topics, n_rows)

    def row(program: str, phi: np.ndarray, seconds: float, reached: str = "") -> report.Row:
        scores = f"{recurring_share(truth, phi):.0%}", f"{data.perplexity(phi):.0f}"
        return TABLE.row(n_topics, f"{n_rows:,}", program, *scores, f"{seconds:.1f} s", reached)

    with on_cores(1), data.corpus() as corpus:
        reached = ""
        if sweeps:
            phi, peer_seconds = mallet(data.train, n_topics, sweeps)
            yield row(f"MALLET, {sweeps} sweeps", phi, peer_seconds)
        Psartm(corpus, n_topics, 1).train(1)  # Compile before timing.
        ours = Psartm(corpus, n_topics, 1)
        seconds = ours.train(None)
        if sweeps:
            reached = ours.reaching(data.perplexity, data.perplexity(phi), peer_seconds)
        yield row("psartm", ours.phi(), seconds, reached)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", type=int)
    parser.add_argument("rows", type=int)
    parser.add_argument("--sweeps", type=int, help="also run MALLET, for so many sweeps")
    report.add_arguments(parser)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".* topics")
    rows = measure(arguments.topics, arguments.rows, arguments.sweeps)
    report.update(arguments.out, arguments.name, rows)

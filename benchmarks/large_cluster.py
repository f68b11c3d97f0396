"""A simulated cluster of 32 nodes, and how well the same simulation predicts real runs."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np

from benchmarks import plots
from benchmarks.cluster_model import sleeper
from benchmarks.cluster_model.costs import Cluster, Rates, measure_rates
from benchmarks.cluster_model.slow_link import slow_link
from benchmarks.data import Data
from benchmarks.jobs import train
from benchmarks.report import Row, Table
from psartm.storage.vocabulary import Vocabulary

DOCUMENTS, WORDS, NONZEROS, TOPICS = 8_200_000, 141_000, 483_000_000, 1000  # PubMed's shape.
CORES, BATCHES = 32, 2048
SLOW_LINK = 50e6  # Bytes per second.
EFFICIENCY = Table(
    "performance.md",
    "simulated cluster",
    "servers | pass | computing | efficiency | rank 0 is busy",
    keys=1,
)
CHECK = Table(
    "performance.md", "simulation check", "run | simulated pass | real pass | error", keys=1
)


def measure(data: Data, arguments: Namespace) -> Iterator[Row]:
    with data.corpus() as corpus:
        small, large = (measure_rates(corpus, data.train.nnz, topics) for topics in (100, TOPICS))
    print(small, large, sep="\n")
    yield from _predictions(data, small)

    layouts = {
        "1 server": lambda _: 1,
        "a server per node": lambda n: n,
        "4 servers per node": lambda n: 4 * n,
    }
    nodes = [1, 2, 4, 8, 16, 32]
    with plots.panels(
        arguments, "simulated", f"Simulated: PubMed's shape, {CORES} cores a node"
    ) as [axis]:
        for name, servers in layouts.items():
            seconds, ideal, busy = np.transpose([_pubmed(large, n, servers(n)) for n in nodes])
            axis.semilogx(nodes, ideal / seconds, "o-", label=name, base=2)
            efficiency = f"**{ideal[-1] / seconds[-1]:.0%}**"
            yield EFFICIENCY.row(
                name, f"{seconds[-1]:.2f} s", f"{ideal[-1]:.2f} s", efficiency, f"{busy[-1]:.0%}"
            )
        axis.set(xlabel="nodes", ylabel="efficiency", ylim=(0, 1))


def _predictions(data: Data, rates: Rates) -> Iterator[Row]:
    """Compare the simulation with real runs whose batch step is a timed sleep."""
    cases = [(8, "offline", None), (16, "offline", None), (16, "detsync", None)]
    if os.geteuid() == 0:  # Only root can set up the slow link.
        cases.append((8, "offline", SLOW_LINK))
    with data.corpus(batch_size=-(-data.train.shape[0] // 160)) as corpus:
        for ranks, schedule, link in cases:
            settings = {"model.n_topics": 100, "train.passes": 4, "train.schedule": schedule}
            with slow_link(link) if link else nullcontext({}) as network:
                real = train(
                    corpus.path,
                    settings | {"cluster.threads": 1},
                    ranks,
                    module=sleeper.__name__,
                    **network,
                ).pass_seconds
            hosts = {"hosts": 2, "link": link} if link else {}
            cluster = Cluster(
                rates=rates,
                topics=100,
                n_rows=len(corpus.vocabulary),
                batch_seconds=sleeper.SECONDS,
                batch_nonzeros=data.train.nnz / corpus.n_batches,
                servers=1,
                workers=ranks - 1,
                **hosts,
            )
            predicted, _ = cluster.simulate(corpus, settings)
            name = f"{ranks} ranks, `{schedule}`"
            name += f", {link * 8e-6:.0f} Mbit/s" if link else ""
            error = f"**{predicted / real - 1:+.0%}**"
            yield CHECK.row(name, f"{predicted:.2f} s", f"{real:.2f} s", error)


def _pubmed(rates: Rates, nodes: int, servers: int) -> tuple[float, float, float]:
    """Simulate a pass: its seconds, those of its computing alone, and rank 0's busy share."""
    nonzeros, random = NONZEROS / BATCHES, np.random.default_rng(0)
    zipf = 1 / (np.arange(WORDS) + 100.0)
    zipf /= zipf.sum()
    samples = [
        np.unique(random.choice(WORDS, int(nonzeros), p=zipf)).astype(np.int32) for _ in range(16)
    ]
    words = {"text": list(map(str, range(WORDS)))}
    corpus = SimpleNamespace(
        vocabulary=Vocabulary.of(words, "text", zipf * NONZEROS, np.ones(WORDS)),
        n_documents=DOCUMENTS,
        n_batches=BATCHES,
        totals=np.full((BATCHES, 1), nonzeros),
        batch=lambda index: SimpleNamespace(rows=samples[index % len(samples)]),
        labels=lambda _: [],
    )
    cluster = Cluster(
        rates=rates,
        topics=TOPICS,
        n_rows=WORDS,
        batch_seconds=nonzeros * rates.nonzero,
        batch_nonzeros=nonzeros,
        servers=servers,
        workers=nodes,
        threads=CORES,
        hosts=nodes,
        dma=True,
    )
    seconds, busy = cluster.simulate(corpus, {"train.passes": 1, "train.schedule": "offline"})
    return seconds, NONZEROS * rates.nonzero / (nodes * CORES), busy

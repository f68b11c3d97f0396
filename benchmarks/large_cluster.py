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
from benchmarks.report import Row, judged
from psartm.storage.vocabulary import Vocabulary

DOCUMENTS, WORDS, NONZEROS, TOPICS = 8_200_000, 141_000, 483_000_000, 1000  # PubMed's shape.
CORES, BATCHES = 32, 2048
SLOW_LINK = 50e6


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
            results = [_pubmed(large, n, servers(n)) for n in nodes]
            axis.semilogx(
                nodes, [efficiency for efficiency, _ in results], "o-", label=name, base=2
            )
            efficiency, detail = results[-1]
            aim = judged("80%", efficiency >= 0.8) * (servers(2) > 1)
            yield Row(f"simulated efficiency on 32 nodes, {name}", f"{efficiency:.0%}", aim, detail)
        axis.set(xlabel="nodes", ylabel="efficiency", ylim=(0, 1))


def _predictions(data: Data, rates: Rates) -> Iterator[Row]:
    cases = [(8, "offline", None), (16, "offline", None), (16, "detsync", None)]
    cases += [(8, "offline", SLOW_LINK)] * (os.geteuid() == 0)
    with data.corpus(batch_size=-(-data.train.shape[0] // 160)) as corpus:
        batch = sleeper.SECONDS, data.train.nnz / corpus.n_batches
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
            cluster = Cluster(rates, 100, len(corpus.vocabulary), *batch, 1, ranks - 1, **hosts)
            predicted, _ = cluster.simulate(corpus, settings)
            name = f"simulation against a real run, {ranks} ranks, {schedule}"
            name += f", {link * 8e-6:.0f} Mbit/s" if link else ""
            error, detail = predicted / real - 1, f"{predicted:.2f} s and {real:.2f} s a pass"
            yield Row(name, f"{error:+.0%}", judged("20%", abs(error) <= 0.2), detail)


def _pubmed(rates: Rates, nodes: int, servers: int) -> tuple[float, str]:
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
    batch = nonzeros * rates.nonzero, nonzeros
    cluster = Cluster(rates, TOPICS, WORDS, *batch, servers, nodes, CORES, hosts=nodes, dma=True)
    seconds, busy = cluster.simulate(corpus, {"train.passes": 1, "train.schedule": "offline"})
    ideal = NONZEROS * rates.nonzero / (nodes * CORES)
    return (
        ideal / seconds,
        f"{seconds:.2f} s a pass for {ideal:.2f} s of computing; rank 0 busy {busy:.0%}",
    )

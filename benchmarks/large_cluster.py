"""Whole default trainings on a simulated cluster."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks import plots
from benchmarks.cluster_model.costed import Network
from benchmarks.cluster_model.rates import Rates, Shape, measure_rates
from benchmarks.cluster_model.training import Cluster
from benchmarks.data import Data
from benchmarks.report import Row, Table
from psartm.protocol.options import Team
from psartm.protocol.stopping import CALM_PASSES
from psartm.training.plan import ranks_for

PUBMED = Shape(8_200_000, 141_000, 483e6, 8192, topics=1000)
HUGE = Shape(820_000_000, 1_000_000, 483e8, 820_000, topics=10_000)
CASES = {"PubMed": (PUBMED, [2, 8, 32]), "100 times PubMed": (HUGE, [32, 256])}
CORES, LINK = 32, 12.5e9  # The link's bytes per second.
COLUMNS = "shape | nodes | passes | warm-up | offline passes | saving | in all | efficiency"
TRAININGS = Table("performance.md", "simulated cluster", COLUMNS, keys=2)
RANK_0 = Table("performance.md", "simulated rank 0", "workers | batches | time for a batch", keys=2)


def measure(data: Data, arguments: Namespace) -> Iterator[Row]:
    with data.corpus() as corpus:
        print(rates := measure_rates(corpus, PUBMED.topics))
    for workers, batches in (10, 8192), (1000, 8192), (1000, 100_000):
        seconds = scheduler_seconds(rates, workers, batches)
        yield RANK_0.row(f"{workers:,}", f"{batches:,}", f"**{seconds * 1e6:.1f} µs**")
    with plots.panels(arguments, "simulated", f"Simulated: {CORES} cores a node") as [axis]:
        for name, (shape, sizes) in CASES.items():
            estimates = [nodes(rates, n).estimate(shape, CALM_PASSES + 1) for n in sizes]
            for n, own in zip(sizes, estimates, strict=True):
                parts = (f"{x:.1f} s" for x in (own.warmup, own.offline, own.saving, own.seconds))
                efficiency = f"**{own.computing / own.seconds:.0%}**"
                yield TRAININGS.row(name, n, own.passes, *parts, efficiency)
            axis.loglog(sizes, [own.seconds for own in estimates], "o-", label=name)
            axis.loglog(sizes, [own.computing for own in estimates], ":", color="gray")
        axis.plot([], ":", color="gray", label="computing alone")
        axis.set(xlabel="nodes", ylabel="seconds of a whole training")


def nodes(rates: Rates, n: int) -> Cluster:
    """The ranks that `psartm launch` starts on so many nodes."""
    workers = ranks_for(CORES) - 1
    hosts = [*range(n)] * (1 + workers)
    network = Network(hosts, rates.message, rates.received_byte, has_cards=True, link=LINK)
    threads = [CORES] * n + [CORES // workers] * n * workers
    return Cluster(rates, Team.in_order(n, n * workers), threads, network)


def scheduler_seconds(rates: Rates, workers: int, batches: int) -> float:
    """The scheduler's time for a batch of an offline pass, with its messages."""
    network = Network(range(1 + workers), rates.message, 0, has_cards=True, link=float("inf"))
    cluster = Cluster(rates, Team.in_order(1, workers), [CORES] + [1] * workers, network)
    # The difference leaves out the first pass, in which the workers join and show their speed.
    first, both = (cluster.simulate(PUBMED, 0, batches, 1, passes) for passes in (1, 2))
    return (both.scheduler_seconds - first.scheduler_seconds) / batches

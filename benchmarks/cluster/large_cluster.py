"""The whole job on a simulated cluster, from the costs that `scaling --costs` wrote."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cluster import many_ranks
from benchmarks.cluster.model.costed import Network
from benchmarks.cluster.model.costs import COMMANDS, Costs
from benchmarks.cluster.model.job import CORES, SimulatedJob, Timed
from benchmarks.cluster.model.rates import Rates, Shape
from benchmarks.cluster.model.training import Cluster
from benchmarks.common import report
from benchmarks.common.report import Row, Table
from psartm.protocol.options import Team

PUBMED = Shape(8_200_000, 141_000, 483e6, 8192, topics=1000)
HUGE = Shape(820_000_000, 1_000_000, 483e8, 820_000, topics=10_000)
NODES = 32, 256
COLUMNS = "nodes | command | time | start | rank 0 alone | efficiency | read | written | traffic"
JOBS = Table("simulated cluster", COLUMNS, keys=2)
RANK_0 = Table("simulated rank 0", "workers | batches | time for a batch", keys=2)
NOTABLE_SECONDS = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("costs", type=Path)
    parser.add_argument("--check", action="store_true", help="only compare with sleeping ranks")
    report.add_arguments(parser)
    arguments = parser.parse_args()
    costs = Costs.load(arguments.costs)
    print(costs.whole.shape, f"in {costs.rates.passes} passes")
    if arguments.check:
        rows = many_ranks.steps(costs.rates.message, costs.rates.received_byte)
    else:
        rows = measure(costs)
    report.update(arguments.out, arguments.name, rows)


def measure(costs: Costs) -> Iterator[Row]:
    for n_nodes in NODES:
        job = SimulatedJob(costs, HUGE, n_nodes)
        whole: list[Timed] = []
        for command in COMMANDS:
            parts = list(job.parts(command))
            _print_losses(parts)
            whole += parts
            yield JOBS.row(n_nodes, command, *_cells(parts))
        yield JOBS.row(n_nodes, "**all**", *_cells(whole))
    for workers, batches in (10, 8192), (1000, 8192), (1000, 100_000):
        seconds = scheduler_seconds(costs.rates, workers, batches)
        yield RANK_0.row(f"{workers:,}", f"{batches:,}", f"**{seconds * 1e6:.1f} µs**")


def _cells(parts: list[Timed]) -> list[str]:
    seconds = sum(part.seconds for part in parts)
    start = sum(part.seconds for part in parts if part.name.startswith("start"))
    alone = sum(part.seconds for part in parts if part.name.startswith("rank 0"))
    read = sum(part.read for part in parts) / 1e9
    written = sum(part.written for part in parts) / 1e9
    return [
        f"{seconds:.0f} s",
        f"{start:.0f} s",
        f"{alone:.0f} s",
        f"**{sum(part.computing for part in parts) / seconds:.0%}**",
        f"{read:,.0f} GB",
        f"{written:,.0f} GB",
        f"{(read + written) / seconds:.1f} GB/s",
    ]


def _print_losses(parts: list[Timed]) -> None:
    for part in parts:
        if part.seconds - part.computing > NOTABLE_SECONDS:
            print(f"    {part.name}: {part.seconds:.1f} s, in place of {part.computing:.1f} s")


def scheduler_seconds(rates: Rates, workers: int, batches: int) -> float:
    """The scheduler's time for a batch of an offline pass, with its messages."""
    network = Network(range(1 + workers), rates.message, 0, has_cards=True, link=float("inf"))
    cluster = Cluster(rates, Team.in_order(1, workers), [CORES] + [1] * workers, network)
    # The difference leaves out the first pass, in which the workers join and show their speed.
    first, both = (cluster.simulate(PUBMED, 0, batches, 1, passes) for passes in (1, 2))
    return (both.scheduler_seconds - first.scheduler_seconds) / batches

"""Whole default trainings and steps on many real ranks, and how well the simulation predicts them.

The batch steps and the tasks sleep, so that the ranks fit on a few cores.
"""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.cluster.model import sleeper, sleeping_steps
from benchmarks.cluster.model.costed import Network
from benchmarks.cluster.model.dealing import StepLoad, VirtualWorld, places_on
from benchmarks.cluster.model.rates import Shape, measure_rates
from benchmarks.cluster.model.slow_link import slow_link
from benchmarks.cluster.model.training import Cluster
from benchmarks.common.data import Data
from benchmarks.common.jobs import run, train
from benchmarks.common.report import Row, Table
from psartm.protocol.options import Team
from psartm.protocol.schedule import WARMUP_PASSES
from psartm.runtime.launcher import Launcher

TOPICS = 200
BATCHES = 1024
SLOW_LINK = 25e6  # Bytes per second.
# The ranks, the seconds of a batch, and the link. Fewer ranks get shorter batches, to save time.
CASES = [(8, 0.03, None), (16, 0.08, None), (32, 0.2, None), (8, 0.03, SLOW_LINK)]
COLUMNS = "run | a batch | real | efficiency | simulated | error"
TABLE = Table("many ranks", COLUMNS, keys=1)
STEP_COLUMNS = "step | threads | tasks | a task | real | simulated | error"
STEPS = Table("sleeping steps", STEP_COLUMNS, keys=1)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--ranks", type=int, nargs="+", choices=[8, 16, 32], default=[8, 16, 32])


def measure(data: Data, arguments: Namespace) -> Iterator[Row]:
    with data.corpus(batch_size=-(-data.train.shape[0] // BATCHES)) as corpus:
        rates = measure_rates(corpus, TOPICS)
        shape = Shape.of(corpus, TOPICS)
        for ranks, seconds, link in CASES:
            if ranks not in arguments.ranks:
                continue
            if link and os.geteuid():  # Only root can set up the slow link.
                continue
            with (
                slow_link(link) if link else nullcontext({}) as hosts,
                patch.dict(os.environ, {sleeper.VARIABLE: str(seconds)}),
            ):
                settings = {"model.n_topics": TOPICS, "cluster.threads": 1}
                log = train(corpus.path, settings, ranks, module=sleeper.__name__, **hosts)
            servers = log.of("start")[0]["servers"]
            team = Team(servers, [rank for rank in range(ranks) if rank not in servers])
            places = [rank % 2 if link else 0 for rank in range(ranks)]
            network = Network(places, rates.message, rates.received_byte, False, link or 0)
            cluster = Cluster(rates, team, [1] * ranks, network, seconds)
            simulated = cluster.estimate(shape, rates.passes - WARMUP_PASSES).seconds
            ideal = len(log.of("pass")) * corpus.n_batches * seconds / ranks
            yield TABLE.row(
                f"{ranks} ranks" + (f", two hosts, {link * 8e-6:.0f} Mbit/s" if link else ""),
                f"{seconds} s",
                f"{log.seconds:.0f} s",
                f"**{ideal / log.seconds:.0%}**",
                f"{simulated:.0f} s",
                f"**{simulated / log.seconds - 1:+.0%}**",
            )


def steps(message: float, received_byte: float) -> Iterator[Row]:
    ranks = sleeping_steps.RANKS
    with TemporaryDirectory() as folder:
        path = Path(folder, "timings.json")
        program = [sys.executable, "-m", sleeping_steps.__name__, str(path)]
        run(Launcher.find(ulfm=False).command(ranks, [], program))
        timings = list(map(sleeping_steps.Timing._make, json.loads(path.read_text())))
    network = Network([0] * ranks, message, received_byte, has_cards=False, link=float("inf"))
    for case, real in zip(sleeping_steps.CASES, timings, strict=True):
        world = VirtualWorld(places_on(1, ranks, ranks), network, case.threads)
        load = StepLoad(real.tasks, combining=real.combining, result_bytes=case.result_bytes)
        simulated = world.run(load)
        yield STEPS.row(
            case.name,
            (ranks - 1) * case.threads,
            f"{case.n_tasks:,}",
            f"{case.seconds} s",
            f"{real.seconds:.1f} s",
            f"{simulated:.1f} s",
            f"**{simulated / real.seconds - 1:+.0%}**",
        )

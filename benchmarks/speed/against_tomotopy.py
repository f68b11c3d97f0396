"""Held-out perplexity and coherence against time, with default settings, on one core."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.common import plots
from benchmarks.common.data import Data
from benchmarks.common.machine import on_cores
from benchmarks.common.report import Row, Table, speed_up
from benchmarks.contenders import Contender
from benchmarks.contenders.bigartm import bigartm
from benchmarks.contenders.lda_libraries import ALPHA, BETA, Gensim, ScikitLearn, Tomotopy
from benchmarks.contenders.ours import Psartm

TOPICS = 100
SWEEPS = 20, 20, 40, 60, 60  # tomotopy is scored after each of these turns.
COLUMNS = "tomotopy's score | tomotopy's time | psartm's time | speed-up | psartm at convergence"
PERPLEXITY = Table("time to perplexity", COLUMNS)
NPMI = Table("time to NPMI", COLUMNS)


class Point(NamedTuple):
    """A model's scores after some seconds of training."""

    seconds: float
    perplexity: float
    npmi: float


def curve(data: Data, contender: Contender, steps: tuple[int, ...]) -> list[Point]:
    points = []
    seconds = 0.0
    for step in steps:
        seconds += contender.train(step)
        phi = contender.phi()
        points.append(Point(seconds, data.perplexity(phi), data.npmi(phi)))
    return points


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--plot", action="store_true", help="draw it beside three more programs")


def measure(data: Data, arguments: Namespace) -> Iterator[Row]:
    with on_cores(1), data.corpus() as corpus:
        Psartm(corpus, TOPICS, 1).train(1)  # Compile before timing.
        peers = {}
        runs = [Psartm(corpus, TOPICS, 1) for _ in range(3)]
        runs[0].train(None)
        for run, (name, learns) in zip(
            runs[1:], [("tomotopy", False), ("tomotopy, learning alpha", True)], strict=True
        ):
            peers[name] = curve(data, Tomotopy(data.train, TOPICS, 1, learns), SWEEPS)
            run.train(None)
        # All runs give the same model, so a fourth one, which pauses, provides the scores.
        seconds = np.median([np.cumsum(run.pass_seconds) for run in runs], axis=0)
        scored = curve(data, Psartm(corpus, TOPICS, 1), (1,) * len(seconds))
        ours = [point._replace(seconds=s) for point, s in zip(scored, seconds, strict=True)]
        yield from _against_tomotopy(ours, peers)

        if arguments.plot:
            with bigartm(data.train, TOPICS, 1, online=True, alpha=ALPHA, beta=BETA) as peer:
                peers["BigARTM, online"] = curve(data, peer, (1, 1, 1, 2))
            peers["gensim"] = curve(data, Gensim(data.train, TOPICS), (1, 1, 1))
            peers["scikit-learn"] = curve(data, ScikitLearn(data.train, TOPICS), (1, 1, 1))
            _plot({"psartm": ours} | peers, arguments)


def _against_tomotopy(ours: list[Point], peers: dict[str, list[Point]]) -> Iterator[Row]:
    """Compare each score with the run of tomotopy that does better on it."""
    best = min((points[-1] for points in peers.values()), key=lambda point: point.perplexity)
    reached = [point for point in ours if point.perplexity <= best.perplexity]
    final = f"{ours[-1].perplexity:.0f} ({len(ours)} passes, {ours[-1].seconds:.1f} s)"
    yield _race(PERPLEXITY, f"{best.perplexity:.0f}", best, reached, final)
    best = max((points[-1] for points in peers.values()), key=lambda point: point.npmi)
    reached = [point for point in ours if point.npmi >= best.npmi]
    yield _race(NPMI, f"{best.npmi:.3f}", best, reached, f"{ours[-1].npmi:.3f}")


def _race(table: Table, level: str, peer: Point, reached: list[Point], final: str) -> Row:
    time = "not reached"
    ratio = ""
    if reached:
        time = f"{reached[0].seconds:.1f} s"
        ratio = speed_up(reached[0].seconds, peer.seconds)
    return table.row(level, f"{peer.seconds:.0f} s", time, ratio, final)


def _plot(curves: dict[str, list[Point]], arguments: Namespace) -> None:
    title = f"{arguments.name}, {TOPICS} topics, one core"
    with plots.panels(arguments, f"quality {arguments.name}", title, 2) as (left, right):
        for name, points in curves.items():
            seconds, perplexity, npmi = zip(*points, strict=True)
            left.semilogx(seconds, perplexity, ".-", label=name)
            right.semilogx(seconds, npmi, ".-")
        left.set(xlabel="seconds", ylabel="held-out perplexity")
        right.set(xlabel="seconds", ylabel="NPMI")

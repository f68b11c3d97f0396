"""Held-out perplexity and coherence against time, with default settings, on one core."""

from argparse import Namespace
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks import plots
from benchmarks.contenders import Contender
from benchmarks.contenders.bigartm import bigartm
from benchmarks.contenders.lda_libraries import ALPHA, BETA, Gensim, ScikitLearn, Tomotopy
from benchmarks.contenders.ours import Psartm
from benchmarks.data import Data
from benchmarks.machine import on_cores
from benchmarks.report import Row, judged, ratio

TOPICS = 100
SWEEPS = 20, 20, 40, 60, 60


class Point(NamedTuple):
    seconds: float
    perplexity: float
    npmi: float


def curve(data: Data, contender: Contender, steps: tuple[int, ...]) -> list[Point]:
    points, seconds = [], 0.0
    for step in steps:
        seconds += contender.train(step)
        points.append(Point(seconds, data.perplexity(phi := contender.phi()), data.npmi(phi)))
    return points


def measure(data: Data, arguments: Namespace) -> Iterator[Row]:
    with on_cores(1), data.corpus() as corpus:
        Psartm(corpus, TOPICS, 1).train(1)  # It may have to compile.
        peers, runs = {}, [Psartm(corpus, TOPICS, 1) for _ in range(3)]
        runs[0].train(None)
        for run, (name, learns) in zip(
            runs[1:], [("tomotopy", False), ("tomotopy, learning alpha", True)], strict=True
        ):
            peers[name] = curve(data, Tomotopy(data.train, TOPICS, 1, learns), SWEEPS)
            run.train(None)
        # Every run has the same bits, so one that pauses for scoring tells the timed ones' scores.
        seconds = np.median([np.cumsum(run.pass_seconds) for run in runs], axis=0)
        scored = curve(data, Psartm(corpus, TOPICS, 1), (1,) * len(seconds))
        ours = [point._replace(seconds=s) for point, s in zip(scored, seconds, strict=True)]
        yield from _against_tomotopy(
            ours, peers, 15 if arguments.cut or arguments.documents else 30
        )

        if not arguments.few_peers:
            with bigartm(data.train, TOPICS, 1, online=True, alpha=ALPHA, beta=BETA) as peer:
                peers["BigARTM, online"] = curve(data, peer, (1, 1, 1, 2))
            peers["gensim"] = curve(data, Gensim(data.train, TOPICS), (1, 1, 1))
            peers["scikit-learn"] = curve(data, ScikitLearn(data.train, TOPICS), (1, 1, 1))
    _plot({"psartm": ours} | peers, arguments)


def _against_tomotopy(ours: list[Point], peers: dict[str, list[Point]], aim: int) -> Iterator[Row]:
    """Each score is compared with whichever of tomotopy's settings does better on it."""
    best = min((points[-1] for points in peers.values()), key=lambda point: point.perplexity)
    yield Row(
        "held-out perplexity at convergence, and tomotopy's",
        f"{ours[-1].perplexity:.0f}",
        judged(f"{best.perplexity:.0f}", ours[-1].perplexity <= best.perplexity),
        f"{len(ours)} passes, {ours[-1].seconds:.1f} s",
    )
    reached = [point for point in ours if point.perplexity <= best.perplexity]
    yield _sooner("reaching tomotopy's perplexity", reached, best, aim, f"{best.perplexity:.0f}")
    best = max((points[-1] for points in peers.values()), key=lambda point: point.npmi)
    reached = [point for point in ours if point.npmi >= best.npmi]
    level = f"{best.npmi:.3f}; ours ends at {ours[-1].npmi:.3f}"
    yield _sooner("reaching tomotopy's NPMI", reached, best, 10, level)


def _sooner(name: str, reached: list[Point], peer: Point, aim: int, level: str) -> Row:
    if not reached:
        return Row(name, "never", judged(f"{aim}x", False), level)
    detail = f"{reached[0].seconds:.1f} s and {peer.seconds:.0f} s to {level}"
    return ratio(name, peer.seconds / reached[0].seconds, aim, detail)


def _plot(curves: dict[str, list[Point]], arguments: Namespace) -> None:
    title = f"{arguments.name}, {TOPICS} topics, one core"
    with plots.panels(arguments, f"quality {arguments.name}", title, 2) as (left, right):
        for name, points in curves.items():
            seconds, perplexity, npmi = zip(*points, strict=True)
            left.semilogx(seconds, perplexity, ".-", label=name)
            right.semilogx(seconds, npmi, ".-")
        left.set(xlabel="seconds", ylabel="held-out perplexity")
        right.set(xlabel="seconds", ylabel="NPMI")

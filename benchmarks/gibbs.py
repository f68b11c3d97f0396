"""LDA by Gibbs sampling against tomotopy, with the same priors, on one core."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.contenders.lda_libraries import Tomotopy
from benchmarks.contenders.ours import Psartm
from benchmarks.data import Data
from benchmarks.machine import on_cores
from benchmarks.report import Row, judged, ratio

PAGE = "families.md"
SWEEPS, TURN, MOST_SWEEPS = 200, 20, 400
AIMS = {100: 1, 1000: 2}


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    with on_cores(1), data.corpus() as corpus:
        for topics, aim in AIMS.items():
            Psartm(corpus, topics, 1, {"model.family": "lda"}).train(2)  # It may have to compile.
            ours = Psartm(corpus, topics, 1, {"model.family": "lda"})
            peer = Tomotopy(data.train, topics, 1)
            theirs, curve = 0.0, {}
            for sweeps in range(TURN, MOST_SWEEPS + 1, TURN):
                if sweeps <= SWEEPS:
                    theirs += peer.train(TURN)
                if sweeps == SWEEPS:
                    level = data.perplexity(peer.phi())
                ours.train(TURN)
                curve[sweeps] = data.perplexity(ours.phi())
                if sweeps >= SWEEPS and min(curve.values()) <= level:
                    break
            name = f"LDA reaching the perplexity of tomotopy's {SWEEPS} sweeps, T = {topics}"
            if not (needed := next((n for n, found in curve.items() if found <= level), None)):
                yield Row(
                    name,
                    "never",
                    judged(f"{aim}x", False),
                    f"{level:.0f}; ours {curve[sweeps]:.0f}",
                )
                continue
            seconds = sum(ours.pass_seconds[:needed])
            detail = f"{seconds:.0f} s ({needed} sweeps) and {theirs:.0f} s to {level:.0f}"
            yield ratio(name, theirs / seconds, aim, detail)

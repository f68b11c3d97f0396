"""LDA by Gibbs sampling against tomotopy, with the same priors, on one core."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.contenders.lda_libraries import Tomotopy
from benchmarks.contenders.ours import Psartm
from benchmarks.data import Data
from benchmarks.machine import on_cores
from benchmarks.report import Row, Table, speed_up

SWEEPS, TURN, MOST_SWEEPS = 200, 20, 400
COLUMNS = "topics | tomotopy's perplexity | tomotopy's time | psartm's time | speed-up"
TABLE = Table("families.md", "gibbs", COLUMNS, keys=1)


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    with on_cores(1), data.corpus() as corpus:
        for topics in 100, 1000:
            Psartm(corpus, topics, 1, {"model.family": "lda"}).train(2)  # Compile before timing.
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
            time, ratio = "not reached", ""
            if needed := next((n for n, perplexity in curve.items() if perplexity <= level), None):
                seconds = sum(ours.pass_seconds[:needed])
                time, ratio = f"{seconds:.0f} s ({needed} sweeps)", speed_up(seconds, theirs)
            yield TABLE.row(topics, f"{level:.0f}", f"{theirs:.0f} s", time, ratio)

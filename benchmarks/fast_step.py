"""How the fast E-step changes the time and the perplexity of a training."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.contenders.ours import Psartm
from benchmarks.data import Data
from benchmarks.machine import on_cores
from benchmarks.report import Row, Table

PASSES = 10
MIXES = {
    "2 of 5": {"train.fast_inner_passes": 2},
    "all, in the first 2 passes": {
        "train.fast_inner_passes": 5,
        "train.fast_passes": 2,
    },
    "all": {"train.fast_inner_passes": 5},
}
COLUMNS = "fast inner passes | `auto`: time | perplexity | `offline`: time | perplexity"
TABLE = Table("performance.md", "fast step", COLUMNS, keys=1)


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    def result(settings: dict[str, object]) -> tuple[float, float]:
        model = Psartm(corpus, 100, 1, settings)
        return model.train(PASSES), data.perplexity(model.phi())

    with on_cores(1), data.corpus() as corpus:
        Psartm(corpus, 100, 1).train(1)  # Compile before timing.
        for name, mix in MIXES.items():
            changes = []
            for schedule in "auto", "offline":
                usual_time, usual_loss = result({"train.schedule": schedule})
                time, loss = result({"train.schedule": schedule} | mix)
                changes += [f"{time / usual_time - 1:+.0%}", f"{loss / usual_loss - 1:+.1%}"]
            yield TABLE.row(name, *changes)

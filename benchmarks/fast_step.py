"""Whether any mix of fast and usual inner passes reaches a good model sooner than the default."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.contenders.ours import Psartm
from benchmarks.data import Data
from benchmarks.machine import on_cores
from benchmarks.report import Row

PASSES = 10
MIXES = {
    "2 fast inner passes of 5": {"train.fast_inner_passes": 2},
    "only fast inner passes in the first 2 passes": {
        "train.fast_inner_passes": 5,
        "train.fast_passes": 2,
    },
    "only fast inner passes": {"train.fast_inner_passes": 5},
}


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    def result(settings: dict[str, object]) -> tuple[float, float]:
        model = Psartm(corpus, 100, 1, settings)
        return model.train(PASSES), data.perplexity(model.phi())

    with on_cores(1), data.corpus() as corpus:
        Psartm(corpus, 100, 1).train(1)  # It may have to compile.
        for name, mix in MIXES.items():
            changes = []
            for schedule in "auto", "offline":
                usual, fast = (result({"train.schedule": schedule} | own) for own in ({}, mix))
                time, loss = (f / u - 1 for f, u in zip(fast, usual, strict=True))
                changes.append(f"time {time:+.0%}, perplexity {loss:+.1%}")
            yield Row(f"{PASSES} passes with {name}", changes[0], "", f"offline: {changes[1]}")

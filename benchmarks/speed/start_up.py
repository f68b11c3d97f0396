"""The time to start training, with and without compiled kernels, and to answer at once."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.common.data import Data
from benchmarks.common.jobs import PSARTM, run
from benchmarks.common.report import Row, Table
from benchmarks.contenders import timed

START = Table("start", "first run, which compiles | later runs")
ANSWERS = Table("answers", "command | time", keys=1)
# This program runs psartm's command line, and exits as soon as the first batch is computed.
FIRST_BATCH = """
import os
from psartm.cli import main
from psartm.protocol.roster import Roster
Roster.finish = lambda *_: os._exit(0)
main()
"""


def measure(data: Data, arguments: Namespace) -> Iterator[Row]:
    with data.corpus() as corpus, TemporaryDirectory() as folder:
        command = [sys.executable, "-c", FIRST_BATCH, "train", corpus.path, "--topics=100", "-o"]
        cold, *cached = (
            timed(lambda n=n: run([*command, Path(folder, str(n))], NUMBA_CACHE_DIR=folder))
            for n in range(6)
        )
        yield START.row(f"{cold:.0f} s", f"{median(cached):.1f} s")

        finished = Path(folder, "finished")
        run([*PSARTM, "train", corpus.path, "--topics=10", "--passes=1", "-o", finished])
        for name, *rest in ["--help"], ["status", finished], ["topics", finished]:
            yield ANSWERS.row(f"`{name}`", f"{_usual_seconds([*PSARTM, name, *rest]):.2f} s")


def _usual_seconds(command: list[object]) -> float:
    return median(timed(lambda: run(command)) for _ in range(9))

"""The time to start training with and without compiled kernels."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.contenders import timed
from benchmarks.data import Data
from benchmarks.jobs import run
from benchmarks.report import Row, Table

START = Table("performance.md", "start", "first run, which compiles | later runs")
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

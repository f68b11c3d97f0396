"""The time to import text, and to start training with and without compiled kernels."""

import io
import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.contenders import timed
from benchmarks.data import Data
from benchmarks.jobs import run
from benchmarks.machine import on_cores
from benchmarks.report import Row, Table, speed_up
from psartm.ingest.importing import import_documents
from psartm.ingest.input import Input
from psartm.ingest.readers import format_of
from psartm.util.input_options import InputOptions
from psartm.util.lines import read_lines

IMPORT = Table("performance.md", "import", "psartm | CountVectorizer | speed-up")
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
    if all(format_of(path, InputOptions()) == "jsonl" for path in arguments.inputs):
        yield _import(arguments.inputs, arguments.text_field)

    with data.corpus() as corpus, TemporaryDirectory() as folder:
        command = [sys.executable, "-c", FIRST_BATCH, "train", corpus.path, "--topics=100", "-o"]
        cold, *cached = (
            timed(lambda n=n: run([*command, Path(folder, str(n))], NUMBA_CACHE_DIR=folder))
            for n in range(6)
        )
    yield START.row(f"{cold:.0f} s", f"{median(cached):.1f} s")


def _import(paths: list[Path], field: str) -> Row:
    def ours() -> None:
        source = Input(paths, InputOptions(text_field=field))
        import_documents(source.documents(), io.BytesIO(), source, raw_text=True)

    def theirs() -> None:
        texts = (json.loads(line)[field] for path in paths for _, line in read_lines(path))
        CountVectorizer(stop_words="english", min_df=5, max_df=0.5).fit_transform(texts)

    with on_cores(1):
        seconds, peer = np.median([(timed(ours), timed(theirs)) for _ in range(3)], axis=0)
    return IMPORT.row(f"{seconds:.1f} s", f"{peer:.1f} s", speed_up(seconds, peer))

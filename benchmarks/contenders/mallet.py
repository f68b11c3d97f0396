"""MALLET's LDA with learned priors. The program `mallet` must be on the PATH."""

import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse

from benchmarks.contenders import timed

BURN_IN = 200  # MALLET learns no priors before this sweep.


def mallet(
    counts: sparse.csr_array, topics: int, sweeps: int, seed: int = 1
) -> tuple[np.ndarray, float]:
    """Return phi (words, topics) before it is normalized, and the seconds of the training."""
    if not shutil.which("mallet"):
        raise SystemExit("MALLET is not installed. conda-forge has it as `mallet`.")
    if sweeps <= BURN_IN:
        raise SystemExit(f"MALLET needs more than {BURN_IN} sweeps to learn its priors.")
    with TemporaryDirectory() as folder:

        def run(command: str) -> None:
            with Path(folder, "log").open("w") as log:
                subprocess.run(command.split(), cwd=folder, stdout=log, stderr=log, check=True)

        with Path(folder, "texts").open("w") as texts:
            for number, row in enumerate(counts):
                print(number, "none", *np.repeat(row.indices, row.data.astype(int)), file=texts)
        run(r"mallet import-file --input texts --output corpus --keep-sequence --token-regex \d+")
        train = (
            f"mallet train-topics --input corpus --num-topics {topics} --num-iterations {sweeps} "
            f"--optimize-interval 10 --random-seed {seed} --show-topics-interval 0 "
            "--word-topic-counts-file counts"
        )
        seconds = timed(lambda: run(train))
        beta = float(re.findall(r"beta: ([\d.]+)", Path(folder, "log").read_text())[-1])
        phi = np.full((counts.shape[1], topics), beta, np.float32)
        for line in Path(folder, "counts").read_text().splitlines():
            _, word, *pairs = line.split()
            for topic, count in (map(int, pair.split(":")) for pair in pairs):
                phi[int(word), topic] += count
    return phi, seconds

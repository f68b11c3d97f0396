"""What checkpoints cost a run: frequent ones against none, scaled to the default interval."""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import data
from psartm.protocol.options import CheckpointOptions
from psartm.storage.run_folder import RunFolder

FREQUENT, NEVER = 1.0, 1e9
TIMEOUT = 3600


class Timing(NamedTuple):
    seconds: float  # Of all passes but the first, which may compile.
    checkpoints: list[float]  # From the start of each to its commit.


def train(corpus: Path, topics: int, passes: int, every_seconds: float) -> Timing:
    with TemporaryDirectory(dir=".") as folder:  # Not in /tmp, which may lie in memory.
        command = [sys.executable, "-m", "psartm", "launch", "-n", "2", "--", "train", corpus]
        command += ["-o", folder, f"--topics={topics}", f"--passes={passes}"]
        command += [f"--set=checkpoint.every_seconds={every_seconds}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=TIMEOUT)
        events = RunFolder(Path(folder)).events()
    ends = [index for index, event in enumerate(events) if event["event"] == "pass"]
    timed = events[ends[0] + 1 : ends[-1] + 1]
    seconds = {
        kind: [e["seconds"] for e in timed if e["event"] == kind] for kind in ("pass", "checkpoint")
    }
    return Timing(sum(seconds["pass"]), seconds["checkpoint"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    data.add_arguments(parser)
    parser.add_argument("--topics", type=int, default=1000)
    parser.add_argument("--passes", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    costs, lengths = [], []
    with data.load(arguments).corpus() as corpus:
        for _ in range(arguments.rounds):
            without, frequent = (
                train(corpus.path, arguments.topics, arguments.passes, every)
                for every in (NEVER, FREQUENT)
            )
            costs.append((frequent.seconds - without.seconds) / len(frequent.checkpoints))
            lengths += frequent.checkpoints
    interval = CheckpointOptions().every_seconds
    for what, seconds in ("delays training by", median(costs)), ("lasts", median(lengths)):
        print(f"A checkpoint {what} {seconds:.2f} s: {seconds / interval:.2%} of {interval:g} s.")


if __name__ == "__main__":
    main()

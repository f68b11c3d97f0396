"""Kill a random rank again and again during one training, and compare with an undisturbed one."""

import argparse
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.cluster.failures import ranks_of
from psartm.storage.run_folder import RunFolder

PSARTM = [sys.executable, "-m", "psartm"]
TIMEOUT = 600


def checkpoints_in(run):
    return sum(event["event"] == "checkpoint" for event in run.events())


def soak(job, run, kills, draw):
    victims = Counter()
    while victims.total() < kills:
        # Most kills wait until training is under way again. The others may land in a start.
        awaited = checkpoints_in(run) + draw.choice([0, 2, 2, 2, 2])
        deadline = time.monotonic() + TIMEOUT
        while job.poll() is None and checkpoints_in(run) < awaited:
            assert time.monotonic() < deadline, "the job hangs"
            time.sleep(0.1)
        time.sleep(draw.uniform(0, 1))
        assert job.poll() is None, "psartm launch has given up"
        if ranks := ranks_of(job):
            with suppress(psutil.NoSuchProcess):
                rank = draw.choice(sorted(ranks))
                ranks[rank].kill()
                victims[rank] += 1
    return victims


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--ranks", default="5")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        soaked = RunFolder(Path(folder, "soaked"))
        calm = RunFolder(Path(folder, "calm"))
        train = ["train", arguments.corpus, "--topics=100", "--set=train.schedule=detsync"]
        launch = [*PSARTM, "launch", "-n", arguments.ranks, "--tries=20", "--", *train]
        launch += [
            "--set=checkpoint.every_seconds=0.5",
            "--set=cluster.servers=2",
            "-o",
            soaked.path,
        ]
        quiet = {"stdout": subprocess.DEVNULL}

        with subprocess.Popen([*launch, "--passes=1000000"], **quiet) as job:
            try:
                victims = soak(job, soaked, arguments.kills, random.Random(arguments.seed))
            finally:
                job.send_signal(signal.SIGUSR1)
            assert job.wait(TIMEOUT) == 75
        passes = max(event["number"] for event in soaked.events() if event["event"] == "pass") + 2
        for command in launch, [*PSARTM, *train, "-o", calm.path]:
            subprocess.run([*command, f"--passes={passes}"], check=True, timeout=TIMEOUT, **quiet)

        events = Counter(event["event"] for event in soaked.events())
        print(f"Kills by rank: {dict(sorted(victims.items()))}")
        print(f"{passes} passes, {events['restart']} restarts, {events['checkpoint']} checkpoints")
        assert soaked.model.read_bytes() == calm.model.read_bytes()
        print("The model files are identical.")


if __name__ == "__main__":
    main()

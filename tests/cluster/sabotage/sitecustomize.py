"""Makes a real rank fail at a chosen step. Python loads this at start-up, from PYTHONPATH.

With STALE_FILES, `psartm launch` sees its files as on a bad day of NFS.
SABOTAGE holds a list of plans: "at" a method, on the nth "call" or for one "batch", to "do" a deed.
"""

import errno
import json
import os
import signal
import threading
import time
from collections import Counter
from pathlib import Path

RANK = os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ.get("PMI_RANK")
TRACES = Path("traces")


def happens_once(name):
    try:
        (TRACES / name).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def do(deed):
    if deed == "raise":
        raise ZeroDivisionError("the planted cause")
    if deed == "hang":
        threading.Event().wait()
    elif deed == "kill all":
        others = {int(p.name.split(".")[2]) for p in TRACES.glob("rank.*")} - {os.getpid()}
        for pid in *others, os.getpid():
            os.kill(pid, signal.SIGKILL)
    else:
        os.kill(os.getpid(), signal.Signals[deed])


def watch(owner, name, plans):
    original = getattr(owner, name)
    calls = Counter()

    def watched(*arguments, **options):
        calls[name] += 1
        (TRACES / f"{name}.{RANK}").touch()
        for number, plan in enumerate(plans):
            if plan["at"] != name or str(plan.get("rank", RANK)) != RANK:
                continue
            if "batch" in plan:
                due = arguments[1].number == plan["batch"]
            else:
                due = calls[name] >= plan["call"] and happens_once(f"plan.{number}")
            if due:
                do(plan["do"])
        time.sleep(0.002)  # So that no worker can do it all alone.
        return original(*arguments, **options)

    setattr(owner, name, watched)


def remember_missing_names():
    missing = set()

    def cached(original):
        def look_up(path, *arguments, **options):
            name = Path(path).absolute()
            if name in missing:
                raise FileNotFoundError(errno.ENOENT, "cached", str(path))
            try:
                return original(path, *arguments, **options)
            except FileNotFoundError:
                missing.add(name)
                raise

        return look_up

    Path.stat, Path.open = cached(Path.stat), cached(Path.open)


if RANK is None and "STALE_FILES" in os.environ:
    remember_missing_names()
    time.time = lambda now=time.time: now() + 7200  # So each file looks two hours old.

if RANK is not None and "SHORT_SILENCE" in os.environ:
    from psartm.runtime import rank_runner

    rank_runner.BEAT_SECONDS = 0.2
    rank_runner.SILENT_SECONDS = 3

if RANK is not None and "SABOTAGE" in os.environ:
    from psartm.protocol.server import Server
    from psartm.protocol.worker import Worker
    from psartm.runtime import local_runner, mpi, rank_runner
    from psartm.storage import checkpoints

    (TRACES / f"rank.{RANK}.{os.getpid()}").touch()
    # `_sha256` runs while a checkpoint's file is still a draft.
    hooks = (Worker, "_compute"), (Server, "_begin_update"), (checkpoints, "_sha256")
    of_steps = (local_runner, "attempt"), (rank_runner.RankRunner, "_await")
    for hook in *hooks, *of_steps, (mpi, "_initialize"):
        watch(*hook, json.loads(os.environ["SABOTAGE"]))

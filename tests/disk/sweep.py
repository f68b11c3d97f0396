"""Fails each write of a command in turn. It runs as a program, with faults.c preloaded.

    python -m tests.disk.sweep FOLDER SEED TRIES COMMAND...

FOLDER holds the command's inputs. A command with more faults than TRIES gets a sample.
Every try is a forked process in a fresh copy of the folder, so
a crash or a hang is seen as such. Temporary files are in that copy too, so that their
writes fail as well. It prints a line of JSON that counts how the tries ended.
"""

import ctypes
import errno
import json
import os
import random
import re
import shutil
import signal
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import NamedTuple

from psartm import cli
from psartm.cli import demo

SHIM = ctypes.CDLL(None)
TIMEOUT = 120
# These tell of the process and the time, and differ from run to run.
RECORDS = {"run.json", "log.jsonl", "checkpoints", "in_flight", "progress.json", "claim"}
KEPT = re.compile(r"(^|/)theta(/|$)")  # A later command makes what is missing there.
UNFINISHED_RERUN = re.compile(r"reruns/\w+-\d+(/|$)")  # Its folder goes when it is finished.


def outputs(folder):
    """All files and folders by name, hidden ones included, but a run's records."""
    paths = {path.relative_to(folder): path for path in folder.rglob("*")}
    return {
        str(name): path.is_file() and path.read_bytes()
        for name, path in paths.items()
        if RECORDS.isdisjoint(name.parts) or name.suffix == ".partial"
    }


def with_unkept_topics(found, wanted, code, errors):
    """The files, with any documents' topics that a command had a reason not to keep."""
    # Another task's error may come before that warning.
    if code or any("topics cannot be kept" in line for line in errors):
        return {name: own for name, own in wanted.items() if KEPT.search(name)} | found
    return found


def run_here(command):
    sys.argv = ["psartm", *command]
    try:
        cli.main()
    except SystemExit as end:
        return end.code


class Try(NamedTuple):
    code: int
    output: str
    errors: list[str]
    n_calls: int  # The calls that could have failed.


def run_forked(command, folder, n=0, error=0, lasts=False, is_short=False):
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile(dir=folder.parent)) for _ in range(3)]
        output, errors, calls = (file.fileno() for file in files)
        pid = os.fork()
        if not pid:
            signal.alarm(TIMEOUT)
            os.dup2(output, 1)
            os.dup2(errors, 2)
            SHIM.arm(bytes(folder), n, error, lasts, is_short)
            code = run_here(command)
            os.write(calls, b"%d" % SHIM.calls_seen())
            os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        printed, said, seen = (os.pread(own, 10**6, 0).decode() for own in (output, errors, calls))
    return Try(code, printed, said.splitlines(), int(seen or 0))


def sweep(inputs, seed, most_tries, command):
    folder = inputs.with_name("work")
    draw = random.Random(seed)
    endings = Counter()
    tempfile.tempdir = str(folder / "temporary")

    def start_afresh():
        shutil.rmtree(folder, ignore_errors=True)
        os.chdir(shutil.copytree(inputs, folder))
        Path(tempfile.tempdir).mkdir()

    start_afresh()
    before = outputs(folder)
    assert run_here(command) == 0  # Here, so that every fork finds the modules and kernels loaded.
    wanted = outputs(folder)
    start_afresh()
    undisturbed = run_forked(command, folder)
    assert (undisturbed.code, outputs(folder)) == (0, wanted)

    faults = list(product(range(1, undisturbed.n_calls + 1), [errno.ENOSPC, errno.EIO]))
    for n, error in sorted(draw.sample(faults, min(len(faults), most_tries))):
        start_afresh()
        lasts = draw.random() < 0.5
        is_short = draw.random() < 0.3
        first = last = run_forked(command, folder, n, error, lasts, is_short)
        case = f"call {n}, {errno.errorcode[error]}, {lasts=}, {is_short=}: {first}"
        if first.code:
            assert first.code in (1, 2), case
            said = [line for line in first.errors if line not in undisturbed.errors]
            # A failure to keep results for later is only a warning, which may come first.
            said = [line for line in said if "topics cannot be kept" not in line]
            assert [line[:8] for line in said] == ["psartm: "], case
            for name, content in outputs(folder).items():  # Each file is whole or absent.
                if not UNFINISHED_RERUN.search(name):
                    assert content in (wanted.get(name), before.get(name)), f"{name}, {case}"
            last = run_forked(command, folder)
            assert last.code == 0, case
        found = with_unkept_topics(outputs(folder), wanted, first.code, first.errors)
        differing = [name for name in found | wanted if found.get(name) != wanted.get(name)]
        assert not differing, f"{differing}, {case}"
        if "--json" in command:  # Other output tells of the time.
            assert last.output == undisturbed.output, case
        endings["error" if first.code else "whole"] += 1
    return endings


if __name__ == "__main__":
    demo.PACKAGES = ("unittest",)  # Each try would parse all of NumPy and SciPy.
    result = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    inputs, seed, most_tries, *command = sys.argv[1:]
    endings = sweep(Path(inputs), seed, int(most_tries), command)
    print(json.dumps(endings), file=result, flush=True)

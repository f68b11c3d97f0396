"""Fails each write of a command in turn. It runs as a program, with faults.c preloaded.

    python -m tests.disk.sweep FOLDER SEED COMMAND...

FOLDER holds the command's inputs. Every try is a forked process in a fresh copy of the folder, so
a crash or a hang is seen as such. It prints a line of JSON that counts how the tries ended.
"""

import ctypes
import errno
import json
import os
import random
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

from psartm import cli

SHIM = ctypes.CDLL(None)
TIMEOUT = 120
# These tell of the process and the time, and differ from run to run.
RECORDS = {"run.json", "log.jsonl", "checkpoints", "in_flight", "progress.json", "claim"}


def outputs(folder):
    """All files and folders by name, hidden ones included, but a run's records."""
    paths = {path.relative_to(folder): path for path in folder.rglob("*")}
    return {
        str(name): path.is_file() and path.read_bytes()
        for name, path in paths.items()
        if RECORDS.isdisjoint(name.parts) or name.suffix == ".partial"
    }


def run_here(command):
    sys.argv = ["psartm", *command]
    try:
        cli.main()
    except SystemExit as end:
        return end.code


def run_forked(command, folder, n=0, error=0, lasts=False, is_short=False):
    """The exit code, the lines of error output, and the number of calls that could have failed."""
    with tempfile.TemporaryFile() as errors, tempfile.TemporaryFile() as calls:
        if not (pid := os.fork()):
            signal.alarm(TIMEOUT)
            os.dup2(errors.fileno(), 2)
            SHIM.arm(bytes(folder), n, error, lasts, is_short)
            code = run_here(command)
            os.write(calls.fileno(), b"%d" % SHIM.calls_seen())
            os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        said, seen = (os.pread(file.fileno(), 10**6, 0).decode() for file in (errors, calls))
    return code, said.splitlines(), int(seen or 0)


def sweep(inputs, seed, command):
    folder, draw, endings = inputs.with_name("work"), random.Random(seed), Counter()

    def start_afresh():
        shutil.rmtree(folder, ignore_errors=True)
        os.chdir(shutil.copytree(inputs, folder))

    start_afresh()
    before = outputs(folder)
    assert run_here(command) == 0  # Here, so that every fork finds the modules and kernels loaded.
    wanted = outputs(folder)
    start_afresh()
    code, _, n_calls = run_forked(command, folder)
    assert (code, outputs(folder)) == (0, wanted)

    for n in range(1, n_calls + 1):
        for error in errno.ENOSPC, errno.EIO:
            start_afresh()
            lasts, is_short = draw.random() < 0.5, draw.random() < 0.3
            code, said, _ = run_forked(command, folder, n, error, lasts, is_short)
            case = f"call {n}, {errno.errorcode[error]}, {lasts=}, {is_short=}: {code=}, {said}"
            if code:
                assert code in (1, 2), case
                assert [line[:8] for line in said] == ["psartm: "], case
                for name, content in outputs(folder).items():  # Each file is whole or absent.
                    is_saved_trial = name.endswith("trials.json")
                    assert is_saved_trial or content in (wanted.get(name), before.get(name)), (
                        f"{name}, {case}"
                    )
                assert run_forked(command, folder)[0] == 0, case
            assert outputs(folder) == wanted, case
            endings["error" if code else "whole"] += 1
    return endings


if __name__ == "__main__":
    result = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    print(json.dumps(sweep(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])), file=result, flush=True)

"""Have a release write the files that all later ones must open.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE python tests/released/record.py VERSION

VERSION is a key of `runs.RUNS`. The archive holds a project folder. Beside each finished run NAME
are the release's own answers, and NAME.cut, the same run killed inside a pass.
"""

import json
import os
import shutil
import socket
import sys
import tarfile
import time
from functools import partial
from pathlib import Path

import runs  # The release has a package `tests` of its own, so this one cannot be named in full.

from psartm.cli import main
from psartm.protocol.worker import Worker
from psartm.storage.checkpoints import CheckpointFolder

KILLED = 9


def in_child(action):
    """Return the exit code."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    action()
    return os._exit(0)


def psartm(command, output=os.devnull):
    sys.argv = ["psartm", *command.split()]
    sys.stdout = Path(output).open("w")  # noqa: SIM115
    main()


def succeed(command, output=os.devnull):
    assert in_child(partial(psartm, command, output)) == 0, command


def train(command, name):
    if runs.is_estimator(command):
        runs.fit(command, name)
    else:
        psartm(f"{command} -o {name}")


def die_inside_a_pass(command, name):
    compute = Worker._compute
    commit = CheckpointFolder.commit

    def slow_compute(*arguments):
        time.sleep(0.2)
        return compute(*arguments)

    def commit_and_die(folder, number, receipts, progress):
        commit(folder, number, receipts, progress)
        if progress["history"] and progress["score_parts"]:
            os._exit(KILLED)

    Worker._compute = slow_compute
    CheckpointFolder.commit = commit_and_die
    if runs.is_estimator(command):
        runs.fit(command, name, n_threads=1, settings={"checkpoint.every_seconds": 0})
    else:
        psartm(f"{command} -o {name} --set checkpoint.every_seconds=0 --threads 1")


def record_answers(name):
    succeed(f"topics {name} --json", f"{name}.topics.json")
    succeed(f"transform {name} new.jsonl -o {name}.theta.csv")


def record(version):
    runs.write_inputs()
    succeed(runs.IMPORT)
    for name, command in runs.RUNS[version].items():
        assert in_child(partial(train, command, name)) == 0, name
        record_answers(name)
        assert in_child(partial(die_inside_a_pass, command, f"{name}.cut")) == KILLED, name
        Path(f"{name}.cut/claim").unlink()  # It would take 30 s to expire.
    if version > 1:
        succeed(runs.EDIT)
        record_answers("edited")
        os.utime("c.h5", (0, 0))  # An index knows the time of its corpus, and the archive has none.
        succeed(runs.SEARCH, "hits.json")
    Path("commands.json").write_text(json.dumps(runs.RUNS[version], indent=1))


def anonymous(member):
    """Leave out the owner, the time, and the scratch folders of the killed runs."""
    if Path(member.name).name.startswith("."):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    version = int(sys.argv[1])
    archive = runs.archive_of(version).absolute()
    socket.gethostname = lambda: "elsewhere"
    runs.PROJECT.mkdir()
    os.chdir(runs.PROJECT)
    record(version)
    with tarfile.open(archive, "w:xz") as packed:
        packed.add(runs.PROJECT, runs.PROJECT.name, filter=anonymous)
    shutil.rmtree(runs.PROJECT)

"""Have a release write the files that all later ones must open.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE python tests/released/record.py ARCHIVE.tar.xz

The archive holds a project folder. `commands.json` in it lists each run's command. Beside each
finished run NAME are the release's own answers, and NAME.cut, the same run killed inside a pass.
"""

import json
import os
import shutil
import socket
import sys
import tarfile
import time
from pathlib import Path

import numpy as np

PROJECT = Path("/tmp/project")
FOUR = "--topics 3 --passes 4"
STREAM = "--topics 3 --set model.minibatch=300"
GRAPH = "--set model.hidden=4 --set model.graph=edges.txt"
TRAININGS = {
    "artm": f"train c.h5 {FOUR}",
    "sparse": f"train c.h5 {FOUR} -c sparse.toml",
    "hierarchy": "train c.h5 --topics 5 --passes 4 -c hierarchy.toml",
    "transactions": f"train baskets.vw {FOUR}",
    "updated": "update artm new.jsonl --passes 4 --batch-size 5",
    "lda": f"train c.h5 {FOUR} --family lda",
    "map": f"train c.h5 {FOUR} --family lda --method map",
    "vb": f"train c.h5 {FOUR} --family lda --method vb",
    "author_topic": f"train c.h5 {FOUR} --family author_topic --set model.lda_sweeps=1",
    "labeled_lda": "train c.h5 --passes 4 --family labeled_lda",
    "streaming_lda": f"train long.txt {STREAM} --family streaming_lda",
    "gctm": f"train long.txt {STREAM} --family gctm {GRAPH}",
    "lsa": f"train c.h5 {FOUR} --family lsa",
    "italian": f"train italian.csv {FOUR}",
}


def write_inputs():
    random = np.random.default_rng(0)

    def text(number, length=8):
        return " ".join(f"w{w}" for w in 6 * (number % 3) + random.integers(8, size=length))

    def record(number):
        return json.dumps({"text": text(number), "by": f"a{number % 6}", "tag": f"t{number % 3}"})

    italian = "il lavoro e lo stato non sono per la città che ha un museo con le sue opere"
    files = {
        "old.jsonl": map(record, range(48)),
        "new.jsonl": map(record, range(20)),
        "long.txt": (text(number, 3) for number in range(900)),
        "baskets.vw": (f"d{n} {text(n, 2)} || {text(n, 2)} ||" for n in range(80)),
        "italian.csv": ["text", "NA", '""', *(f"{italian} {text(n)}" for n in range(80))],
        "edges.txt": (f"w{n} w{n + 1}" for n in range(19)),
        "sparse.toml": [
            "model.storage = 'sparse'",
            "[[regularizer]]",
            "name = 'sparse_phi'",
            "weight = 1",
        ],
        "hierarchy.toml": ["[[regularizer]]", "name = 'hierarchy'", "parent = 'artm/model.h5'"],
    }
    for name, lines in files.items():
        Path(name).write_text("".join(f"{line}\n" for line in lines))


def psartm(command, output=os.devnull, prepare=lambda: None):
    """Run a command in a child process, and return its exit code."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    from psartm.cli import main

    sys.argv, sys.stdout = ["psartm", *command.split()], Path(output).open("w")  # noqa: SIM115
    prepare()
    return main()


def die_inside_a_pass():
    from psartm.protocol.worker import Worker
    from psartm.storage.checkpoints import CheckpointFolder

    compute, commit = Worker._compute, CheckpointFolder.commit

    def slow_compute(*arguments):
        time.sleep(0.2)
        return compute(*arguments)

    def commit_and_die(folder, number, receipts, progress):
        commit(folder, number, receipts, progress)
        if progress["history"] and progress["score_parts"]:
            os._exit(9)

    Worker._compute, CheckpointFolder.commit = slow_compute, commit_and_die


def anonymous(member):
    member.uname, member.gname, member.mtime = "", "", 0
    return member


if __name__ == "__main__":
    archive = Path(sys.argv[1]).absolute()
    socket.gethostname = lambda: "elsewhere"
    PROJECT.mkdir()
    os.chdir(PROJECT)
    write_inputs()
    assert not psartm("import old.jsonl -o c.h5 --label-field tag --author-field by --batch-size 8")
    for name, command in TRAININGS.items():
        assert not psartm(f"{command} -o {name}")
        assert not psartm(f"topics {name} --json", f"{name}.topics.json")
        assert not psartm(f"transform {name} new.jsonl -o {name}.theta.csv")
        often = "--set checkpoint.every_seconds=0 --threads 1"
        assert psartm(f"{command} -o {name}.cut {often}", prepare=die_inside_a_pass) == 9, name
        Path(f"{name}.cut/claim").unlink()  # It would take 30 s to expire.
    Path("commands.json").write_text(json.dumps(TRAININGS, indent=1))
    with tarfile.open(archive, "w:xz") as packed:
        packed.add(PROJECT, PROJECT.name, filter=anonymous)
    shutil.rmtree(PROJECT)

"""Runs commands on real file systems that are too small for them. It needs root, to mount tmpfs.

    python -m tests.drills.full_disk TEXTS [SIZES]

TEXTS has the fields `text`, `label` and `authors`. Each command must end with one message or with
the right output. With room again, a repeat must give the bytes of an undisturbed run.
"""

import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from psartm import load
from tests.disk.sweep import UNFINISHED_RERUN, outputs, with_unkept_topics

TRAIN = "--topics 20 --passes 2"
PREPARING = [
    "import {texts} -o c.h5",
    f"train {{texts}} -o run {TRAIN} --label-field label --author-field authors",
]
COMMANDS = [
    "import {texts} -o c.h5",
    "cooccur {given}/c.h5 -o pairs.csv",
    f"train {{given}}/c.h5 -o new {TRAIN}",
    f"train {{texts}} -o new {TRAIN} --family lda",
    f"launch -n 3 -- train {{given}}/c.h5 -o new {TRAIN}",
    "update {given}/run {texts} -o new --passes 1 --again",
    "tune {given}/c.h5 --topics 5 --seeds 2 --passes 1",
    "edit {given}/run -o new --merge 0,1",
    "transform {given}/run {texts} -o theta.csv",
    "predict {given}/run {texts} -o labels.csv",
    "export {given}/run -o out",
    "report {given}/run",
    "effects {given}/run --by label -o shares.csv --figure shares.png",
    # These write into the run folder, so it is copied to the small disk.
    "search run {word}",
    "authors run --query {word}",
]
AMPLE_KIB = 2**20


def psartm(command, folder):
    words = [sys.executable, "-m", "psartm", *command.split()]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=300)


def mount(folder, kib, *options):
    options = ",".join([*options, f"size={kib}k"])
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], check=True)


def used_kib(folder):
    return shutil.disk_usage(folder).used // 1024


def on_disk_of(kib, command, folder, given, wanted=None):
    """Run the command with so much room, and again with ample room if it failed.

    Return its first code, its files and their size.
    """
    mount(folder, AMPLE_KIB)
    try:
        if command.split()[1] == "run":
            shutil.copytree(given / "run", folder / "run")
        taken = used_kib(folder)
        mount(folder, taken + kib, "remount")
        first = psartm(command, folder)
        if first.returncode:
            said = [line for line in first.stderr.splitlines() if line.startswith("psartm")]
            errors = [line for line in said if not line.startswith("psartm: warning")]
            assert first.returncode in (1, 2), (kib, first)
            assert len(errors) == 1, (kib, first)
            assert "Traceback" not in first.stderr, (kib, first)
            for name, content in outputs(folder).items():  # Each file is whole or absent.
                assert UNFINISHED_RERUN.search(name) or content == wanted.get(name), (kib, name)
            mount(folder, AMPLE_KIB, "remount")
            assert psartm(command, folder).returncode == 0, kib
        found = outputs(folder)
        if wanted:
            found = with_unkept_topics(found, wanted, first.returncode, first.stderr.splitlines())
        return first.returncode, found, used_kib(folder) - taken
    finally:
        subprocess.run(["umount", folder], check=True)


def main(texts, n_sizes="12"):
    with TemporaryDirectory() as top:
        given = Path(top, "given")
        disk = Path(top, "disk")
        given.mkdir()
        disk.mkdir()
        names = {"texts": Path(texts).absolute(), "given": given}
        for command in PREPARING:
            psartm(command.format(**names), given).check_returncode()
        names["word"] = next(iter(load(given / "run").vocabulary_))
        for template in COMMANDS:
            command = template.format(**names)
            _, wanted, used = on_disk_of(AMPLE_KIB, command, disk, given)
            endings = Counter()
            for kib in np.linspace(4, 1.5 * used, int(n_sizes)).astype(int):
                code, found, _ = on_disk_of(kib, command, disk, given, wanted)
                assert found == wanted, (command, kib)
                endings["error" if code else "whole"] += 1
            print(template, dict(endings), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

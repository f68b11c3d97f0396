"""Runs commands on real file systems that are too small for them. It needs root, to mount tmpfs.

    python -m tests.drills.full_disk TEXTS [SIZES]

Each command must end with one message or with the right output. With room again, a repeat must
give the bytes of an undisturbed run.
"""

import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.disk.sweep import outputs

TRAIN = "-o run --topics 20 --passes 2"
COMMANDS = [
    "import {texts} -o c.h5",
    f"train {{given}}/c.h5 {TRAIN}",
    f"train {{texts}} {TRAIN} --family lda",
    f"launch -n 3 -- train {{given}}/c.h5 {TRAIN}",
    "transform {given}/run {texts} -o theta.csv",
    "export {given}/run -o out",
    "report {given}/run",
]
AMPLE_KIB = 2**20


def psartm(command, folder):
    words = [sys.executable, "-m", "psartm", *command.split()]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=300)


def mount(folder, kib, *options):
    options = ",".join([*options, f"size={kib}k"])
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], check=True)


def on_disk_of(kib, command, folder, wanted=None):
    """Run the command, and again with room if it failed. Return its first code and its files."""
    mount(folder, kib)
    try:
        first = psartm(command, folder)
        if first.returncode:
            said = [line for line in first.stderr.splitlines() if line.startswith("psartm")]
            assert first.returncode in (1, 2), (kib, first)
            assert len(said) == 1, (kib, first)
            assert "Traceback" not in first.stderr, (kib, first)
            assert outputs(folder).items() <= wanted.items(), (kib, list(outputs(folder)))
            mount(folder, AMPLE_KIB, "remount")
            assert psartm(command, folder).returncode == 0, kib
        used = sum(path.stat().st_blocks for path in folder.rglob("*")) // 2
        return first.returncode, outputs(folder), used
    finally:
        subprocess.run(["umount", folder], check=True)


def main(texts, n_sizes="12"):
    with TemporaryDirectory() as given, TemporaryDirectory() as disk:
        names = {"texts": Path(texts).absolute(), "given": given}
        commands = [command.format(**names) for command in COMMANDS]
        for command in commands[:2]:
            psartm(command, given).check_returncode()
        for command in commands:
            _, wanted, used = on_disk_of(AMPLE_KIB, command, Path(disk))
            endings = Counter()
            for kib in np.linspace(4, 1.5 * used, int(n_sizes)).astype(int):
                code, found, _ = on_disk_of(kib, command, Path(disk), wanted)
                assert found == wanted, (command, kib)
                endings["error" if code else "whole"] += 1
            print(command, dict(endings), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

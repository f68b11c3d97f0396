"""The writes, syncs and renames of every command that writes are made to fail, one at a time."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from psartm.cli.app import COMMANDS
from tests.tiers import slow_except

TOP = Path(__file__).parents[2]
TRAIN = "--topics 2 --passes 2 --threads 1"
FAST = ["import a.txt -o new.h5", "search run cat --json", "effects run --by tag -o t.csv --json"]
WRITING = [
    *FAST,
    "import a.txt -o c.h5 --overwrite --seed 1",
    "cooccur c.h5 -o pairs.csv --min-count 1",
    f"train c.h5 -o new {TRAIN}",
    f"train a.txt -o new {TRAIN} --family lda",
    "train c.h5 -o new --topics 2 --threads 1 --family streaming_lda",
    "train c.h5 -o run --topics 2 --passes 3 --threads 1",
    "update run b.txt -o new --passes 1 --threads 1",
    "tune c.h5 --topics 2 --seeds 2 --passes 1 --threads 1",
    "transform run b.txt -o theta.csv",
    "predict run b.txt -o labels.csv --modality tag",
    "edit run -o new --merge 0,1",
    "report run",
    "topics run -o t.md",
    *(f"export run -o out --to {kind}" for kind in ("csv", "parquet", "npz", "pyldavis")),
    "export run -o out --field tag",
    "effects run --by tag -o t.md --figure f.svg --json",
    "effects run --by tag -o t.tex --figure f.pdf",
    "effects run --by tag --figure f.png",
    "stability run --seeds 1 --threads 1 --json",
    "authors run --query cat --json",
    "demo -n 1",
]
WRITING_TEMPORARILY = [
    "search run cat --in a.txt --json",
    # Here only the writes of the supervising process fail. Those of the ranks are `train`'s.
    f"launch -n 1 -- train c.h5 -o new {TRAIN}",
]
WRITING_NOTHING = [
    "describe run",
    "evaluate run c.h5 --json",
    "settings",
    "status run",
    "themes run",
    "topics run",
]

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It needs LD_PRELOAD and /proc.")


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "faults.so"
    source = Path(__file__).with_name("faults.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library


@pytest.fixture
def sweep(psartm, shim, tmp_path, monkeypatch, pytestconfig):
    """A function that sweeps a command, and returns how often it ended in each way."""
    inputs = tmp_path / "inputs"
    inputs.mkdir()
    monkeypatch.chdir(inputs)
    Path("a.txt").write_text("cat dog vet\ntax law fee\n" * 12)
    Path("a.vw").write_text(
        "a cat dog vet |tag pet |authors kim\nb tax law |tag gov |authors ng\n" * 12
    )
    Path("b.txt").write_text("cat ferret\n")
    psartm("import a.vw -o c.h5")
    psartm(f"train c.h5 -o run {TRAIN}")

    tries = "100" if pytestconfig.getoption("--drill") else "16"

    def endings(command):
        done = subprocess.run(
            [sys.executable, "-m", "tests.disk.sweep", inputs, "0", tries, *command.split()],
            cwd=TOP,
            env=os.environ | {"LD_PRELOAD": str(shim), "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads(done.stdout)

    return endings


def test_every_command_is_swept_or_known_to_write_nothing():
    listed = WRITING + WRITING_TEMPORARILY + WRITING_NOTHING

    assert {command.split()[0] for command in listed} == set(COMMANDS)


@on_linux
@pytest.mark.needs("gcc", "libc6-dev")
@pytest.mark.parametrize("command", slow_except(FAST, WRITING + WRITING_TEMPORARILY))
def test_a_failed_write_is_one_error_or_harmless_and_a_repeat_mends_it(sweep, command):
    n_calls = 3 if command in WRITING else 1  # A lasting file needs a write, a sync and a rename.

    assert sweep(command)["error"] >= 2 * n_calls


@on_linux
@pytest.mark.slow
@pytest.mark.needs("gcc", "libc6-dev")
@pytest.mark.parametrize("command", WRITING_NOTHING)
def test_the_other_commands_write_nothing(sweep, command):
    assert sweep(command) == {}

"""Every write, sync and rename of every command that writes is made to fail, one at a time."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.tiers import slow_except

TRAIN = "--topics 2 --passes 2 --threads 1"
COMMANDS = [
    "import a.txt -o new.h5",
    "import a.txt -o c.h5 --overwrite --seed 1",
    "cooccur c.h5 -o pairs.csv --min-count 1",
    f"train c.h5 -o new {TRAIN}",
    f"train a.txt -o new {TRAIN} --family lda",
    "train c.h5 -o new --topics 2 --threads 1 --family streaming_lda",
    "train c.h5 -o run --topics 2 --passes 3 --threads 1",
    "update run b.txt -o new --passes 1 --threads 1",
    "tune c.h5 --topics 2 --seeds 2 --passes 1 --threads 1",
    "transform run b.txt -o theta.csv",
    "predict run b.txt -o labels.csv",
    "edit run -o new --merge 0,1",
    "report run",
    *(f"export run -o out --to {kind}" for kind in ("csv", "parquet", "npz", "pyldavis")),
]


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "faults.so"
    source = Path(__file__).with_name("faults.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library


@pytest.mark.skipif(sys.platform != "linux", reason="The shim needs LD_PRELOAD and /proc.")
@pytest.mark.needs("gcc", "libc6-dev")
@pytest.mark.parametrize("command", slow_except(["import a.txt -o new.h5"], COMMANDS))
def test_a_failed_write_is_one_error_or_harmless_and_a_repeat_mends_it(
    psartm, shim, tmp_path, monkeypatch, command
):
    (inputs := tmp_path / "inputs").mkdir()
    monkeypatch.chdir(inputs)
    Path("a.txt").write_text("cat dog vet\ntax law fee\n" * 12)
    Path("a.vw").write_text("a cat dog vet |tag pet\nb tax law fee |tag gov\n" * 12)
    Path("b.txt").write_text("cat ferret\n")
    psartm("import a.vw -o c.h5")
    psartm(f"train c.h5 -o run {TRAIN}")

    sweep = subprocess.run(
        [sys.executable, "-m", "tests.disk.sweep", inputs, "0", *command.split()],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"LD_PRELOAD": str(shim), "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=900,
    )

    assert sweep.returncode == 0, sweep.stderr[-3000:]
    assert json.loads(sweep.stdout)["error"] >= 6  # A write, a sync and a rename, with each error.

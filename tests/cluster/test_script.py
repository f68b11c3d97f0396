import shutil
import sys

import pytest

from psartm.runtime.launcher import Launcher
from tests.cluster.conftest import on_both

SCRIPT = """
import hashlib, sys
import numpy as np
import psartm
from psartm.regularizers import PhiRegularizer

class Mine(PhiRegularizer):
    def phi_term(self, words):
        return words.phi

X = np.random.default_rng(0).poisson(0.3, (400, 200))
model = psartm.ARTM(4, passes=3, regularizers=[Mine(weight=1)]).fit(X[:300])
try:
    psartm.ARTM(4, settings={"model.modalities.absent": 1}).fit(X)
except psartm.ConfigError:
    model.partial_fit(X[300:])
print(hashlib.sha256(model.components_.tobytes()).hexdigest(), flush=True)
assert sys.argv[1] == "0"
"""


@on_both
def test_one_script_trains_alone_and_across_ranks(cluster):
    (cluster.folder / "train.py").write_text(SCRIPT)
    launcher = Launcher.find(cluster.program, False)
    program = [sys.executable, "train.py"]

    alone = cluster.execute([*program, "0"])
    spread = cluster.execute(launcher.command(3, [], [*program, "0"]))
    failing = cluster.execute(launcher.command(2, [], [*program, "3"]))

    assert (spread.code, spread.out) == (0, alone.out), spread.err
    assert len(alone.out) == 65
    assert sorted(cluster.traces("_compute")) == [["1"], ["2"]]
    assert failing.code == 1
    assert not list(cluster.folder.glob(".psartm*"))


@pytest.mark.slow
def test_tuning_under_mpirun_gives_the_table_of_one_process(cluster, inputs):
    tune = [sys.executable, "-m", "psartm", "tune", str(inputs / "c.h5"), "--topics", "3,6"]
    tune += ["--seeds", "2", "--passes", "2", "-o"]

    cluster.execute([*tune, "alone"])
    spread = cluster.execute(Launcher.find(None, True).command(3, [], [*tune, "spread"]))

    tables = [(cluster.folder / name / "tuning.csv").read_text() for name in ("alone", "spread")]
    assert (spread.code, tables[0]) == (0, tables[1]), spread.err
    assert cluster.traces("_compute")


@pytest.mark.slow
@pytest.mark.parametrize("question", ["stability run --seeds 2", "effects run --by id --reruns 2"])
def test_reruns_under_mpirun_give_the_numbers_of_one_process(cluster, inputs, question):
    psartm = [sys.executable, "-m", "psartm"]
    cluster.execute([*psartm, "train", str(inputs / "c.h5"), "-o", "run", "--passes", "2"])
    command = [*psartm, *question.split(), "--json"]

    spread = cluster.execute(Launcher.find(None, True).command(3, [], command))

    shutil.rmtree(cluster.folder / "run/reruns")
    assert (spread.code, spread.out) == (0, cluster.execute(command).out), spread.err
    assert cluster.traces("_compute")

"""A family that psartm does not know needs only its own file and one entry in the registry."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from psartm import load
from psartm.models.families import FAMILIES, FamilyEntry
from psartm.models.options import TrainOptions
from psartm.runtime.launcher import Launcher
from tests import planted
from tests.cluster.conftest import TOP
from tests.families import toy

TRAIN = "train a.vw --batch-size 10 --family toy --topics 4 --set model.beta=0.5 --passes 9"


def test_a_toy_family_trains_under_mpirun_resumes_transforms_and_reports(
    cluster, psartm, monkeypatch
):
    def mpirun(ranks, words, plans=()):
        program = [sys.executable, "-m", toy.__name__, *words.split()]
        return cluster.execute(Launcher.find(ulfm=False).command(ranks, [], program), plans)

    cluster.environment["PYTHONPATH"] += f":{TOP}"
    entry = FamilyEntry(toy.ToyOptions, toy.Toy, toy.Assignment, TrainOptions)
    monkeypatch.setitem(FAMILIES, "toy", entry)
    counts = planted.plant().counts
    bags = (" ".join(f"w{w}:{n}" for w, n in enumerate(row) if n) for row in counts)
    Path("a.vw").write_text("".join(f"d{d} {bag}\n" for d, bag in enumerate(bags)))
    psartm(f"{TRAIN} -o alone")

    stop = {"at": "_begin_update", "call": 2, "do": "SIGUSR1", "rank": 0}
    stopped = mpirun(4, f"{TRAIN} -o run --set cluster.servers=2", [stop])
    resumed = mpirun(3, f"{TRAIN} -o run")
    transformed = mpirun(2, "transform run a.vw -o theta.csv")
    psartm("report run")

    assert (stopped.code, resumed.code, transformed.code) == (75, 0, 0), resumed.err
    assert [bool(start["checkpoint"]) for start in cluster.events("start")] == [False, True]
    assert cluster.model == Path("alone/model.h5").read_bytes()
    model = load("run")
    assert model.history_[-1]["loss"] < model.history_[0]["loss"] - 0.5
    columns = [int(word[1:]) for word in model.vocabulary_]
    likeliest = (counts[:, columns] @ np.log(model.components_.T)).argmax(axis=1)
    thetas = pd.read_csv("theta.csv").select_dtypes("number").dropna(axis=1)
    np.testing.assert_array_equal(thetas, np.eye(4)[likeliest])
    assert all(f'"{word}"' in Path("report.html").read_text() for word in model.top_words()[1])

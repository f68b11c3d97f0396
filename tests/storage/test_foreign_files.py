"""A model or a run folder may come from a stranger, and may go to one."""

import shutil
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from psartm import GCTM, InputError, load
from psartm.storage.model_file import read_model, save_model
from psartm.storage.run_folder import RunFolder
from psartm.tables.table import Packed

TRAIN = "train a.txt -o run --topics 2 --passes 2"


@pytest.fixture
def planted_code(psartm):
    """Settings that name a plugin, which leaves a file if it ever runs."""
    Path("a.txt").write_text("cat dog\ntax law\n")
    Path("b.txt").write_text("cat ferret\n")
    Path("x.py").write_text(f"open({str(Path('ran').absolute())!r}, 'w').close()")
    psartm(TRAIN)
    yield {"plugins": [str(Path("x.py").absolute())]}
    assert not Path("ran").exists()
    psartm("train a.txt -o own --topics 2 --set", "plugins=['x.py']")
    assert Path("ran").exists()  # Otherwise this proves nothing.


@pytest.mark.parametrize("version", [1, 2])
def test_a_plugin_named_in_a_model_never_runs(psartm, planted_code, version):
    path = Path("run/model.h5")
    model = read_model(path)
    save_model(path, replace(model, settings=model.settings | planted_code))
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = version
        assert b"x.py" in file["settings"][:].tobytes()

    psartm("update run b.txt -o later")
    psartm("topics run/model.h5")

    assert "ferret" in load("run").partial_fit(["cat ferret"]).vocabulary_
    assert b"x.py" not in Path("later/model.h5").read_bytes()


@pytest.mark.filterwarnings("ignore:.*not finished")
def test_a_plugin_named_in_an_interrupted_run_never_runs(psartm, planted_code):
    run = RunFolder(Path("run"))
    record = run.record()
    run.save(replace(record, state="interrupted", settings=record.settings | planted_code))
    assert "x.py" in Path("run/run.json").read_text()

    psartm("topics run")
    psartm("report run")
    psartm("update run b.txt -o later")

    assert load("run").components_.shape == (2, 4)
    assert "Resuming" in psartm(TRAIN).out


def test_a_model_names_its_files_without_paths_and_finds_them_again(psartm, refused, tmp_path):
    Path("project/data").mkdir(parents=True)
    Path("project/data/edges.txt").write_text("cat dog\n")
    for name, text in ("a.txt", "cat dog\ntax law\n"), ("b.txt", "cat ferret\n"):
        Path(name).write_text(text)
    graph = "--set model.graph=project/data/edges.txt"
    psartm(f"train a.txt -o project/run --topics 2 --family gctm --held-out b.txt {graph}")
    Path("project").rename("moved")

    psartm("update moved/run b.txt -o later")
    GCTM(2, graph="moved/data/edges.txt").fit("a.txt").partial_fit("b.txt").save("python.h5")

    for path in "moved/run/model.h5", "later/model.h5", "python.h5":
        content = Path(path).read_bytes()
        assert (tmp_path.name.encode() in content, b'"edges.txt"' in content) == (False, True)
    shutil.copy("moved/run/model.h5", "alone.h5")
    assert refused("update alone.h5 b.txt -o x").is_refusal("model.graph", "edges.txt")
    shutil.copy("moved/data/edges.txt", ".")
    psartm("update alone.h5 b.txt -o x")
    np.testing.assert_array_equal(load("x").components_, load("later").components_)


def test_a_project_that_has_moved_finds_its_corpus(psartm, refused):
    Path("project/data").mkdir(parents=True)
    Path("a.txt").write_text("cat dog\ntax law\n")
    psartm("import a.txt -o project/data/c.h5")
    psartm("train project/data/c.h5 -o project/runs/first --topics 2")
    Path("project").rename("moved")

    psartm("report moved/runs/first")
    psartm("export moved/runs/first -o out")

    assert psartm("search moved/runs/first cat --json").json[0]["snippet"] == "cat dog"
    Path("a.txt").write_text("other words\n")
    psartm("import a.txt -o moved/data/c.h5 --overwrite")
    assert refused("report moved/runs/first").is_refusal("is gone")


def test_a_sparse_phi_that_points_outside_itself_is_refused(psartm):
    Path("a.txt").write_text("cat dog\ntax law\n")
    psartm(f"{TRAIN} --family lda")
    assert isinstance(read_model(Path("run/model.h5")).phi.table, Packed)
    with h5py.File("run/model.h5", "r+") as file:
        file.attrs["version"] = 1
        file["phi/topics"][0] = 60_000
        del file["phi/digests"]

    with pytest.raises(InputError, match="do not fit together"):
        load("run/model.h5")


def test_a_changed_number_is_found_by_the_digest(psartm):
    Path("a.txt").write_text("cat dog\ntax law\n")
    psartm(TRAIN)
    with h5py.File("run/model.h5") as file:
        names = []
        file.visit(names.append)
        datasets = [name for name in names if isinstance(file[name], h5py.Dataset)]
    assert len(datasets) > 12

    for name in datasets:
        with h5py.File(shutil.copy("run/model.h5", "changed.h5"), "r+") as file:
            file[name][0] = np.logical_not(file[name][0])
        with pytest.raises(InputError, match=r"changed\.h5 is damaged"):
            load("changed.h5")


def test_a_record_that_is_no_runs_is_damaged(psartm, refused):
    Path("a.txt").write_text("cat dog\ntax law\n")
    psartm(TRAIN)
    run = RunFolder(Path("run"))
    run.save(replace(run.record(), settings={"model": {}}))

    assert refused("topics run").is_refusal("run.json is damaged")

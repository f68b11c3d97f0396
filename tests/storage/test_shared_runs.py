"""A run folder can be given to others, and still finds its files where they are."""

import json
import shutil
import socket
from pathlib import Path

import pytest

from psartm import GCTM, load
from psartm.storage.places import without_places
from psartm.storage.run_folder import RunFolder

GRAPH = "--topics 2 --family gctm --set model.hidden=2 --set model.graph="
HOST = "alices-laptop"


@pytest.fixture
def project(psartm, tmp_path, monkeypatch):
    """The working folder, in the home of the user alice. It holds inputs and a corpus."""
    folder = tmp_path / "home/alice/my thesis"
    (folder / "data").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(folder.parent))
    monkeypatch.setenv("LOGNAME", "alice")
    monkeypatch.setattr(socket, "gethostname", lambda: HOST)
    monkeypatch.chdir(folder)
    Path("a.txt").write_text("cat dog\ntax law\n")
    Path("b.txt").write_text("cat ferret\n")
    Path("data/edges.txt").write_text("cat dog\n")
    psartm("import a.txt -o data/c.h5")
    return folder


def leaks(folder, *secrets):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    assert files
    return [(path, own) for path in files for own in secrets if own.encode() in path.read_bytes()]


def test_no_kind_of_run_names_its_place_its_user_or_its_host(psartm, project, tmp_path):
    psartm(
        "train -o runs/first --held-out b.txt",
        project / "data/c.h5",
        *f"{GRAPH}data/edges.txt".split(),
    )
    psartm("update runs/first b.txt -o runs/updated")
    psartm("edit runs/updated -o runs/edited --name 0=Pets")
    psartm("search runs/edited cat")
    GCTM(2, graph=project / "data/edges.txt", run_folder=project / "runs/fitted").fit("a.txt")

    assert leaks("runs", tmp_path.name, "alice", "thesis") == []
    record = json.loads(Path("runs/edited/run.json").read_text())
    assert record["settings"]["model"]["graph"] == "../../data/edges.txt"


def test_a_failure_is_recorded_without_its_path(refused, project, tmp_path, monkeypatch):
    def fail(path, *_):
        raise PermissionError(13, f"Refused on {HOST}", str(path))

    monkeypatch.setattr("psartm.training.concluding.write_spread", fail)

    assert str(project) in refused("train data/c.h5 --topics 2 -o", project / "run").err

    assert leaks("run", tmp_path.name, "alice", "thesis") == []
    assert RunFolder(Path("run")).record().reason == "model.h5: Refused on localhost."


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("Cannot read '/data/x/c.h5': 1/2 of it.", "Cannot read 'c.h5': 1/2 of it."),
        ("../../home/bob/run is in use", "run is in use"),
        ("--set a=/x/y.txt and/or runs/a", "--set a=y.txt and/or runs/a"),
    ],
)
def test_a_message_keeps_all_but_the_folders(message, wanted):
    assert without_places(message) == wanted


@pytest.mark.parametrize(
    ("run", "corpus"),
    [("scratch/run", "home/alice/c.h5"), ("home/alice/run", "scratch/alice/c.h5")],
)
def test_a_corpus_far_from_its_run_is_found_without_the_users_name(
    psartm, project, tmp_path, run, corpus
):
    (tmp_path / corpus).parent.mkdir(parents=True, exist_ok=True)
    Path("data/c.h5").rename(tmp_path / corpus)

    psartm("train --topics 2", tmp_path / corpus, "-o", tmp_path / run)

    assert leaks(tmp_path / run, tmp_path.name, "alice") == []
    assert psartm("search --json", tmp_path / run, "cat").json[0]["snippet"] == "cat dog"


def test_a_run_is_reached_through_links_and_from_elsewhere(psartm, project, tmp_path, monkeypatch):
    (tmp_path / "disk/deep").mkdir(parents=True)
    Path("runs").symlink_to(tmp_path / "disk/deep")
    psartm(f"train data/c.h5 -o runs/first {GRAPH}data/edges.txt")
    (tmp_path / "shortcut").symlink_to(project / "runs/first")
    monkeypatch.chdir(tmp_path)

    psartm("update shortcut -o later", project / "b.txt")

    assert len(psartm("search later cat --json").json) >= 2
    assert load("later").graph == project / "data/edges.txt"


def test_a_copied_project_uses_its_own_files_and_is_still_finished(psartm, project, monkeypatch):
    command = f"train data/c.h5 -o run {GRAPH}data/edges.txt"
    psartm(command)
    psartm("train data/c.h5 -o plain --topics 2")
    copy = shutil.copytree(project, project.with_name("copy"))
    monkeypatch.chdir(copy)

    assert load("run").graph == copy / "data/edges.txt"
    assert RunFolder(Path("plain")).corpus == copy / "data/c.h5"
    assert "finished already" in psartm(command).out


@pytest.mark.parametrize("shared", ["run", "run/model.h5"])
def test_another_file_in_the_same_place_is_not_taken(psartm, refused, project, monkeypatch, shared):
    shutil.copy("data/edges.txt", ".")
    psartm(f"train data/c.h5 -o run {GRAPH}edges.txt")
    other = project.with_name("other")
    shutil.copytree("run", other / "run")
    shutil.copy("b.txt", other)
    (other / "edges.txt").write_text("tax cat\n")
    if shared != "run":
        (other / "run/run.json").unlink()
    monkeypatch.chdir(other)

    assert refused(f"update {shared} b.txt -o later").is_refusal("model.graph", "changed")
    psartm(f"update {shared} b.txt -o later --set model.graph=edges.txt")


def test_a_file_that_is_edited_in_its_place_serves_the_next_update(psartm, project):
    psartm(f"train data/c.h5 -o run {GRAPH}data/edges.txt")
    Path("data/edges.txt").write_text("cat dog\ncat ferret\n")

    psartm("update run b.txt -o later")

    files = [load(run).model_.files["model.graph"] for run in ("run", "later")]
    assert files[0] != files[1]

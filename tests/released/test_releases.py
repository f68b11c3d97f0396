"""Files that the releases wrote. `record.py` made them, in a folder that has since moved."""

import json
import shlex
import shutil
import tarfile
import warnings
from functools import cache
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from psartm import InputError, PsartmWarning, load
from psartm.models import folding
from psartm.storage.run_folder import RunFolder
from tests.families.cases import METHODS
from tests.released import runs
from tests.released.runs import PROJECT, RUNS
from tests.tiers import slow_except

ALL = [(version, name) for version, commands in RUNS.items() for name in commands]
every_run = pytest.mark.parametrize(("version", "name"), ALL)


def some_runs(fast, cases=ALL):
    return pytest.mark.parametrize(("version", "name"), slow_except(fast, cases))


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    @cache
    def project(version):
        folder = tmp_path_factory.mktemp("released")
        with tarfile.open(runs.archive_of(version)) as archive:
            archive.extractall(folder, filter="data")
        return folder / PROJECT.name

    return project


@pytest.fixture
def name():
    """The run that a test is about, if it has no parameter for it."""
    return "artm"


@pytest.fixture(autouse=True)
def _project_here(unpacked, version, name, tmp_path, monkeypatch):
    """Copy the inputs, the run, and the runs that others build on."""
    wanted = {name, f"{name}.cut", "artm", "lda", "dated", "texts"}
    for path in unpacked(version).iterdir():
        if path.is_file():
            shutil.copy2(path, tmp_path)
        elif path.name in wanted:
            shutil.copytree(path, tmp_path / path.name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def train(psartm, version, name):
    """Make the run again in a folder, as its user would. Return the events that it logs."""

    def run(folder):
        command = RUNS[version][name]
        n_before = len(RunFolder(Path(folder)).events())
        if runs.is_estimator(command):
            with warnings.catch_warnings(action="ignore", category=PsartmWarning):
                runs.fit(command, folder)
        else:
            psartm(f"{command} -o {folder}")
        return RunFolder(Path(folder)).events()[n_before:]

    return run


def phi_in(run):
    with h5py.File(Path(run, "model.h5")) as file:
        parts = {name: part for name, part in file["phi"].items() if name != "digests"}
        return {name: (part.dtype, part[:].tobytes()) for name, part in parts.items()}


def thetas_in(path):
    return pd.read_csv(path).filter(like="topic_").to_numpy()


def lose_a_chunk(path, dataset):
    """As a full disk did: the chunk and its checksum read as zeros."""
    with h5py.File(path) as file:
        chunk = file[dataset].id.get_chunk_info(0)
    with Path(path).open("r+b") as file:
        file.seek(chunk.byte_offset)
        file.write(bytes(chunk.size))
    with h5py.File(path) as file:
        assert not file[dataset][:].any()  # HDF5 itself notices nothing.


@pytest.mark.parametrize("version", RUNS)
def test_the_archive_is_of_todays_commands_and_of_its_version(unpacked, version):
    assert json.loads(Path("commands.json").read_text()) == RUNS[version]
    paths = [*unpacked(version).rglob("model.h5"), *unpacked(version).rglob("corpus.h5")]
    assert len(paths) > len(RUNS[version])
    for path in paths:
        with h5py.File(path) as file:
            assert file.attrs["version"] == version


@pytest.mark.parametrize("version", [2])
def test_the_last_archive_has_every_method_and_both_e_steps(unpacked, version):
    found = set()
    for name in RUNS[version]:
        step = load(unpacked(version) / name).model_.steps[-1]
        family, method = (step.settings["model"][key] for key in ("family", "method"))
        if family == "artm" and step.is_sparse:
            method = "sparse"
        found.add((family, step.method if method == "auto" else method))

    assert found == set(METHODS)


@pytest.mark.parametrize(("version", "name"), [*ALL, (2, "edited")])
def test_a_model_gives_the_answers_that_its_release_gave(psartm, name, monkeypatch):
    monkeypatch.setattr(folding, "PACE", folding.STEADY)  # The releases made all inner passes.
    psartm(f"transform {name} new.jsonl -o theta.csv")
    load(name).save("saved.h5")

    wanted = json.loads(Path(f"{name}.topics.json").read_text())
    listed = psartm(f"topics {name} --json").json
    assert listed == psartm("topics saved.h5 --json").json
    assert all(topic.pop("caption") for topic in listed["topics"])  # The releases had none.
    assert listed == wanted
    thetas = thetas_in("theta.csv")
    np.testing.assert_allclose(thetas, thetas_in(f"{name}.theta.csv"), atol=1e-6, strict=True)
    assert thetas.size
    assert str(PROJECT).encode() not in Path("saved.h5").read_bytes()


@some_runs(
    [(1, name) for name in RUNS[1]] + [(2, "edited"), (2, "revisited"), (2, "sparse_e_step")],
    [*ALL, (2, "edited")],
)
def test_a_moved_run_finds_its_corpus_and_its_files(psartm, name):
    Path("more.txt").write_text("w1 w2 novel\n" * 3)

    assert "covers only" not in psartm(f"export {name} -o out").err

    assert Path("out/theta.csv").read_text().count("\n") > 20
    word = next(iter(load(name).vocabulary_))
    hits = psartm(f"search {name} --json --top 1", word).json
    assert word in hits[0]["snippet"].lower()
    if name != "lsa":
        psartm(f"update {name} more.txt -o later --passes 2")
        assert "novel" in load("later").vocabulary_


@pytest.mark.parametrize("version", [2])
def test_a_run_with_a_search_index_gives_the_hits_that_its_release_gave(psartm):
    assert Path("artm/search.h5").exists()

    hits = psartm(runs.SEARCH).json

    wanted = json.loads(Path("hits.json").read_text())
    assert [(own["id"], own["snippet"]) for own in hits] == [
        (own["id"], own["snippet"]) for own in wanted
    ]


@every_run
def test_a_run_cut_off_inside_a_pass_resumes_to_its_releases_bits(train, name):
    checkpoint = RunFolder(Path(f"{name}.cut")).checkpoints.newest()
    assert checkpoint.progress["score_parts"]

    events = train(f"{name}.cut")

    assert [own["checkpoint"] for own in events if own["event"] == "start"] == [checkpoint.number]
    assert phi_in(f"{name}.cut") == phi_in(name)
    assert "start" not in [own["event"] for own in train(f"{name}.cut")]
    assert str(PROJECT) not in Path(f"{name}.cut/run.json").read_text()


@some_runs(
    [(1, "updated")], [(1, name) for name in ("updated", "hierarchy", "sparse", "lda", "gctm")]
)
def test_a_description_says_what_is_not_known_and_its_command_gives_the_same_bits(psartm, name):
    facts = psartm(f"describe {name} --json").json

    psartm("", *shlex.split(facts["command"])[1:])

    assert (facts["version"], facts["inputs"], facts["filters"]) == (None, None, None)
    assert "filters are not known" in " ".join(facts["notes"])
    assert phi_in(facts["output"]) == phi_in(name)


@some_runs([(2, "folder")], [(2, name) for name in ("folder", "artm", "keywords", "gctm")])
def test_the_command_of_a_later_release_gives_the_same_bits(psartm, name):
    Path("texts/0.txt").write_text("other words")  # That release kept no digest of a folder.
    facts = psartm(f"describe {name} --json").json

    for line in facts["command"].split("&&"):
        psartm("", *shlex.split(line)[1:])

    assert phi_in(facts["output"]) == phi_in(name)


@some_runs(
    [(1, "hierarchy")],
    [
        (version, name)
        for version in RUNS
        for name in ("hierarchy", "sparse", "transactions", "labeled_lda", "gctm")
    ],
)
def test_a_run_can_be_edited_and_checked_for_stability(psartm, name):
    Path("more.txt").write_text("w1 w2 novel\n" * 3)

    psartm(f"edit {name} -o edited --merge 0,1 --name 0=Both --drop-word w1")
    psartm("update edited more.txt -o later --passes 1")

    assert psartm("stability later --seeds 1 --json").json[0]["name"] == "Both"
    assert "w1" not in load("later").vocabulary_


@pytest.mark.parametrize(
    ("version", "name", "file", "old", "new"),
    [
        (1, "italian", "italian.csv", "w1 ", "w2 "),
        (2, "fields", "old.jsonl", "w1 ", "w2 "),
        (2, "fields", "old.jsonl", '"t1"', '"t2"'),
        (2, "folder", "texts/0.txt", "\n", " w1\n"),
    ],
)
def test_a_run_keeps_its_own_import_but_not_for_other_input(refused, version, name, file, old, new):
    original = Path(file).read_text()
    command = f"{RUNS[version][name]} -o {name}.cut"

    Path(file).write_text(original.replace(old, new))
    assert refused(command).is_refusal("another corpus")
    Path(file).write_text(original)
    if version > 1:  # The first release did not record the options.
        assert refused(f"{command} --max-words 5").is_refusal("another corpus")
    assert refused(command).code == 0


@pytest.mark.parametrize(("version", "name"), [(1, "italian"), (2, "dated")])
def test_the_user_hears_that_an_earlier_import_is_kept(psartm, version, name):
    assert "An earlier psartm imported" in psartm(f"{RUNS[version][name]} -o {name}.cut").err


@pytest.mark.parametrize(("version", "name"), [(2, "classifier")])
def test_a_programs_run_is_not_resumed_on_the_same_words_in_other_documents(version, name):
    first, second, *rest = Path("old.jsonl").read_text().splitlines()
    Path("old.jsonl").write_text("\n".join([second, first, *rest]))

    with pytest.raises(InputError, match="another corpus"):
        runs.fit(RUNS[version][name], f"{name}.cut")


@pytest.mark.parametrize(("version", "name"), [(1, name) for name in RUNS[1]])
def test_a_phi_that_a_full_disk_left_zero_is_refused_and_rebuilt(psartm, refused, train, name):
    def words(result):
        return [topic["words"] for topic in result.json["topics"]]

    wanted = phi_in(name)
    topics = words(psartm(f"topics {name} --json"))
    lose_a_chunk(f"{name}/model.h5", "phi/values")

    assert refused(f"topics {name}/model.h5").is_refusal("damaged", "rebuild")
    assert refused(f"update {name} new.jsonl -o later --again").is_refusal("damaged")
    from_checkpoint = psartm(f"topics {name} --json")
    assert (words(from_checkpoint), "damaged" in from_checkpoint.err) == (topics, True)

    train(name)
    assert phi_in(name) == wanted


@pytest.mark.parametrize("version", [1])
@pytest.mark.parametrize("dataset", ["words", "counts", "rows", "indptr", "offsets"])
def test_a_corpus_that_a_full_disk_left_with_zeros_is_refused(refused, dataset):
    lose_a_chunk("c.h5", f"batches/{dataset}")

    assert refused("train c.h5 -o new").is_refusal("c.h5", "damaged")


@pytest.mark.parametrize("version", [1])
@pytest.mark.parametrize("dataset", ["phi/topics", "phi/lengths", "arrays/floor", "arrays/sizes"])
def test_other_parts_of_a_model_that_are_zeros_are_noticed_too(dataset):
    lose_a_chunk("lda/model.h5", dataset)

    with pytest.raises(InputError, match="damaged"):
        load("lda/model.h5")

"""Files that the first release wrote. `record.py` made them, in a folder that has since moved."""

import json
import shlex
import shutil
import tarfile
from pathlib import Path

import h5py
import pytest

from psartm import InputError, load
from psartm.storage.run_folder import RunFolder
from tests.released.record import PROJECT, TRAININGS
from tests.tiers import slow_except

every_run = pytest.mark.parametrize("name", TRAININGS)


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("version_1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder / PROJECT.name


@pytest.fixture(autouse=True)
def _project_here(unpacked, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(unpacked, tmp_path, dirs_exist_ok=True))


def phi_in(run):
    with h5py.File(Path(run, "model.h5")) as file:
        return {name: (part.dtype, part[:].tobytes()) for name, part in file["phi"].items()}


def lose_a_chunk(path, dataset):
    """As a full disk did: the chunk and its checksum read as zeros."""
    with h5py.File(path) as file:
        chunk = file[dataset].id.get_chunk_info(0)
    with Path(path).open("r+b") as file:
        file.seek(chunk.byte_offset)
        file.write(bytes(chunk.size))
    with h5py.File(path) as file:
        assert not file[dataset][:].any()  # HDF5 itself notices nothing.


def test_the_archive_is_of_todays_commands_and_of_version_1():
    assert json.loads(Path("commands.json").read_text()) == TRAININGS
    for path in Path().rglob("*.h5"):
        with h5py.File(path) as file:
            assert file.attrs["version"] == 1


@every_run
def test_a_model_gives_the_answers_that_its_release_gave(psartm, name):
    psartm(f"transform {name} new.jsonl -o theta.csv")
    load(name).save("saved.h5")

    wanted = json.loads(Path(f"{name}.topics.json").read_text())
    assert psartm(f"topics {name} --json").json == psartm("topics saved.h5 --json").json == wanted
    assert Path("theta.csv").read_bytes() == Path(f"{name}.theta.csv").read_bytes()
    assert str(PROJECT).encode() not in Path("saved.h5").read_bytes()


@every_run
def test_a_moved_run_finds_its_corpus_and_its_files(psartm, name):
    Path("more.txt").write_text("w1 w2 novel\n" * 3)

    psartm(f"export {name} -o out")

    assert Path("out/theta.csv").read_text().count("\n") > 20
    word = next(iter(load(name).vocabulary_))
    hits = psartm(f"search {name} --json --top 1", word).json
    assert word in hits[0]["snippet"].lower()
    if name != "lsa":
        psartm(f"update {name} more.txt -o later --passes 2")
        assert "novel" in load("later").vocabulary_


@every_run
def test_a_run_cut_off_inside_a_pass_resumes_to_its_releases_bits(psartm, name):
    checkpoints = RunFolder(Path(f"{name}.cut")).checkpoints
    assert checkpoints.newest().progress["score_parts"]

    said = psartm(f"{TRAININGS[name]} -o {name}.cut").out

    assert "Resuming from checkpoint" in said
    assert phi_in(f"{name}.cut") == phi_in(name)
    assert "finished already" in psartm(f"{TRAININGS[name]} -o {name}.cut").out


@pytest.mark.parametrize(
    "name", slow_except(["updated"], ["updated", "hierarchy", "sparse", "lda", "gctm"])
)
def test_a_description_says_what_is_not_known_and_its_command_gives_the_same_bits(psartm, name):
    facts = psartm(f"describe {name} --json").json

    psartm("", *shlex.split(facts["command"])[1:])

    assert (facts["version"], facts["inputs"], facts["filters"]) == (None, None, None)
    assert "filters are not known" in " ".join(facts["notes"])
    assert phi_in(facts["output"]) == phi_in(name)


@pytest.mark.parametrize(
    "name",
    slow_except(["hierarchy"], ["hierarchy", "sparse", "transactions", "labeled_lda", "gctm"]),
)
def test_a_run_can_be_edited_and_checked_for_stability(psartm, name):
    Path("more.txt").write_text("w1 w2 novel\n" * 3)

    psartm(f"edit {name} -o edited --merge 0,1 --name 0=Both --drop-word w1")
    psartm("update edited more.txt -o later --passes 1")

    assert psartm("stability later --seeds 1 --json").json[0]["name"] == "Both"
    assert "w1" not in load("later").vocabulary_


def test_a_run_keeps_its_own_import_aloud_but_not_for_other_texts(psartm, refused):
    texts = Path("italian.csv").read_text()
    command = f"{TRAININGS['italian']} -o italian.cut"
    Path("italian.csv").write_text(texts.replace("w1 ", "w2 "))

    assert refused(command).is_refusal("another corpus")
    Path("italian.csv").write_text(texts)
    assert "An earlier psartm imported" in psartm(command).err


@every_run
def test_a_phi_that_a_full_disk_left_zero_is_refused_and_rebuilt(psartm, refused, name):
    wanted, topics = phi_in(name), psartm(f"topics {name}").out
    lose_a_chunk(f"{name}/model.h5", "phi/values")

    assert refused(f"topics {name}/model.h5").is_refusal("damaged", "rebuild")
    assert refused(f"update {name} new.jsonl -o later --again").is_refusal("damaged")
    from_checkpoint = psartm(f"topics {name}")
    assert (from_checkpoint.out, "damaged" in from_checkpoint.err) == (topics, True)

    psartm(f"{TRAININGS[name]} -o {name}")
    assert phi_in(name) == wanted


@pytest.mark.parametrize("dataset", ["words", "counts", "rows", "indptr", "offsets"])
def test_a_corpus_that_a_full_disk_left_with_zeros_is_refused(refused, dataset):
    lose_a_chunk("c.h5", f"batches/{dataset}")

    assert refused("train c.h5 -o new").is_refusal("c.h5", "damaged")


@pytest.mark.parametrize("dataset", ["phi/topics", "phi/lengths", "arrays/floor", "arrays/sizes"])
def test_other_parts_of_a_model_that_are_zeros_are_noticed_too(dataset):
    lose_a_chunk("lda/model.h5", dataset)

    with pytest.raises(InputError, match="damaged"):
        load("lda/model.h5")

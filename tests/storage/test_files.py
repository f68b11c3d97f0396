import shutil
import signal
import subprocess
import sys
from unittest import mock

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import psartm
from psartm.storage import hdf5
from psartm.storage.corpus_file import Corpus
from psartm.storage.hdf5 import writer
from psartm.storage.records import RecordFormat
from psartm.util import splicing
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError


def read_corpus(path):
    with Corpus(path) as corpus:
        batches = [(*corpus.batch(i), str(corpus.cards(i))) for i in range(corpus.n_batches)]
        return corpus.vocabulary.tokens, corpus.fingerprint, corpus.totals, batches


def read_model(path):
    model = psartm.load(path).model_
    return model.vocabulary.tokens, model.phi.array(), tuple(model.topics), model.settings


@pytest.fixture(params=["corpus", "model"])
def stored(request, corpus_path, tmp_path):
    path = tmp_path / "file.h5"
    if request.param == "corpus":
        return shutil.copy(corpus_path, path), read_corpus
    psartm.ARTM(3, passes=2).fit(corpus_path).save(path)
    return path, read_model


def test_a_damaged_file_is_refused_or_reads_as_it_was(stored):
    path, read = stored
    whole = path.read_bytes()
    wanted = read(path)
    refusals = 0
    used = np.flatnonzero(np.frombuffer(whole, np.uint8))
    flipped = [
        whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]
        for at in np.random.default_rng(0).choice(used, 60)
    ]

    for damaged in [*flipped, whole[:-1], whole[: len(whole) // 2], b""]:
        path.write_bytes(damaged)
        try:
            np.testing.assert_equal(read(path), wanted)
        except InputError as error:
            refusals += str(path) in str(error)

    assert refusals > 40


def test_a_newer_format_is_refused(stored):
    path, read = stored
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = 99

    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        read(path)


def test_a_newer_record_is_refused(tmp_path):
    RecordFormat("run", 2).write(tmp_path / "run.json", {})

    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        RecordFormat("run", 1).read(tmp_path / "run.json")


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_file_that_the_user_has_open_in_h5py_is_read(stored, mode):
    path, read = stored
    wanted = read(path)

    with h5py.File(path, mode):
        np.testing.assert_equal(read(path), wanted)


def test_a_file_that_another_program_is_writing_is_not_called_damaged(stored):
    path, read = stored
    program = "import h5py, sys; file = h5py.File(sys.argv[1], 'r+'); print(flush=True); input()"
    pipe = subprocess.PIPE

    with subprocess.Popen([sys.executable, "-c", program, path], stdin=pipe, stdout=pipe) as other:
        other.stdout.readline()
        with pytest.raises(InputError, match="open for writing"):
            read(path)
        other.communicate(b"\n", timeout=60)


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 9000)), min_size=1, max_size=12),
    st.integers(0, 3),
)
def test_whatever_is_appended_comes_back_however_often_pages_are_saved(
    tmp_path_factory, appends, most_pages
):
    path = tmp_path_factory.mktemp("appends") / "file.h5"
    random = np.random.default_rng(0)
    blocks = [(name, random.random((n_rows, 7))) for name, n_rows in appends]

    with (
        mock.patch.object(writer, "MOST_PAGES", most_pages),
        path.open("wb+") as stream,
        hdf5.Writer(stream, with_digest=True) as file,
    ):
        for name, block in blocks:
            file.append(name, block)

    with h5py.File(path) as file:
        hdf5.Reader(file).check_digest()
        for name in dict(blocks):
            wanted = np.concatenate([block for own, block in blocks if own == name])
            np.testing.assert_array_equal(file[name], wanted)


def test_ctrl_c_inside_hdf5_is_raised_outside_it(tmp_path, monkeypatch):
    write = writer._HeldPages.write
    finished = []

    def interrupted(pages, content):
        signal.raise_signal(signal.SIGINT)
        finished.append(write(pages, content))
        return finished[-1]

    monkeypatch.setattr(writer._HeldPages, "write", interrupted)
    with (
        pytest.raises(KeyboardInterrupt),
        atomic_file(tmp_path / "file.h5") as stream,
        hdf5.Writer(stream, with_digest=False) as file,
    ):
        file.append("a", np.ones(10**6))

    assert finished
    assert not list(tmp_path.iterdir())


def test_a_model_that_does_not_read_back_never_appears(corpus_path, tmp_path, monkeypatch):
    model = psartm.ARTM(3, passes=1).fit(corpus_path)

    monkeypatch.setattr(splicing, "_fill", lambda *_: None)
    with pytest.raises(psartm.PsartmError, match="did not read back"):
        model.save(tmp_path / "model.h5")

    assert not list(tmp_path.iterdir())

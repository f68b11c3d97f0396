import shutil

import h5py
import numpy as np
import pytest

import psartm
from psartm.corpus.file import Corpus
from psartm.errors import InputError
from psartm.storage.records import RecordFormat


def read_corpus(path):
    with Corpus(path) as corpus:
        batches = [(*corpus.batch(i), str(corpus.labels(i))) for i in range(corpus.n_batches)]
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
    whole, wanted, refusals = path.read_bytes(), read(path), 0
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

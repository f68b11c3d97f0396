"""A run that was begun on raw input goes on with the corpus that it has imported."""

import io
import shutil
import sys
from pathlib import Path

import h5py
import pytest

from psartm import ARTM, InputError
from psartm.ingest import importing
from psartm.storage.corpus_file import Corpus

TRAIN = "-o run --topics 2 --threads 1"


@pytest.fixture(autouse=True)
def _inputs(psartm):
    Path("texts").mkdir()
    for name, text in ("a", "cat dog"), ("b", "tax law"):
        Path(f"texts/{name}.txt").write_text(text)
    Path("a.txt").write_text("cat dog\ntax law\n" * 4)
    Path("stop.txt").write_text("absent\n")
    Path("a.ldac").write_text("2 0:1 1:1\n2 2:1 3:1\n")
    Path("vocab.txt").write_text("cat\ndog\ntax\nlaw\n")


def refuse_all_input(monkeypatch):
    def refuse(*_, **__):
        raise InputError("Today's readers refuse this.")

    monkeypatch.setattr(importing, "_import", refuse)


@pytest.mark.parametrize(
    ("source", "changed"),
    [
        ("a.txt", "a.txt"),
        ("texts", "texts/c.txt"),
        ("a.txt --stop-words stop.txt", "stop.txt"),
        ("a.ldac", "vocab.txt"),
    ],
)
def test_an_input_is_read_again_only_if_one_of_its_files_has_changed(
    psartm, refused, monkeypatch, source, changed
):
    psartm(f"train {source} {TRAIN} --passes 1")
    refuse_all_input(monkeypatch)

    assert "Resuming" in psartm(f"train {source} {TRAIN} --passes 2").out
    assert refused(f"train {source} {TRAIN} --min-df 2").is_refusal("readers refuse")
    with Path(changed).open("a") as file:
        file.write("ferret\n")
    assert refused(f"train {source} {TRAIN}").is_refusal("readers refuse")


def test_a_run_that_was_killed_before_its_first_checkpoint_keeps_its_import(psartm, monkeypatch):
    psartm(f"train a.txt {TRAIN} --passes 1")
    shutil.rmtree("run/checkpoints")
    Path("run/model.h5").unlink()
    refuse_all_input(monkeypatch)

    assert "has not changed" in psartm(f"train a.txt {TRAIN} --passes 1").out
    assert Path("run/model.h5").exists()


def test_an_estimator_resumes_without_reading_its_file_again(monkeypatch):
    options = {"stop_words": Path("stop.txt"), "min_df": 2}
    ARTM(2, passes=6, input_options=options, run_folder="run").fit("a.txt")
    refuse_all_input(monkeypatch)

    assert ARTM(2, passes=7, input_options=options, run_folder="run").fit("a.txt").n_iter_ == 7


def test_a_damaged_corpus_is_imported_again(psartm):
    psartm(f"train a.txt {TRAIN} --passes 1")
    with h5py.File("run/corpus.h5") as file:
        start = file["batches/content"].id.get_offset()
    with Path("run/corpus.h5").open("r+b") as file:
        file.seek(start)
        file.write(b"garbled")

    assert "Imported" in psartm(f"train a.txt {TRAIN} --passes 2").out

    with Corpus(Path("run/corpus.h5")) as corpus:
        assert corpus.cards(0)


def test_a_pipe_with_other_tags_is_refused_though_its_texts_are_the_same(refused, monkeypatch):
    def train(*tags):
        table = "text,tag\ncat dog,{}\ntax law,{}\n".format(*tags)
        stream = io.BufferedReader(io.BytesIO(table.encode()))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
        return refused(f"train - --format csv --modality tag {TRAIN}")

    assert train("a", "b").code == train("a", "b").code == 0
    assert train("a", "c").is_refusal("another corpus")

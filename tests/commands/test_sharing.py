"""What the files of a run carry of the documents, and what the user is told of that."""

import hashlib
import os
import shutil
from pathlib import Path

import h5py
import pandas as pd
import pytest

from psartm import ARTM

LETTERS = pd.DataFrame(
    {
        "id": [f"file-of-patient-{n}" for n in range(24)],
        "text": ["the cat bit a dog", "Our tax law is in court"] * 11
        + ["Zebediah owes tax", "Quintilla has a cat"],
        "email": [f"person{n}@example.org" for n in range(24)],
        "sent": "1999-12-31",
    }
)
PRIVATE = b"cat bit", b"law is in", b"ebediah", b"uintilla", b"example.org", b"patient", b"1999-12"
READING = "--date-field sent --min-df 2"
ADVICE = (
    "To share the topics, send only {0}/model.h5. {0}/corpus.h5 holds each document, with its "
    "words and the start of its text, and the fields 'email'."
)


@pytest.fixture(autouse=True)
def letters(psartm, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    LETTERS.to_csv("letters.csv", index=False)


def private_files(folder):
    """psartm compresses nothing in a run folder, so a text would show in the bytes."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.name: n for path in files if (n := sum(p in path.read_bytes() for p in PRIVATE))}


@pytest.mark.parametrize("family", ["artm", "lda"])
def test_only_the_corpus_holds_anything_private_and_hits_are_quoted_from_it(psartm, family):
    psartm(f"train letters.csv -o run --topics 2 --passes 2 --family {family} {READING}")

    first = psartm("search run Zebediah --top 1 --json")

    [hit] = first.json
    assert list(hit.values())[1:] == ["file-of-patient-22", "1999-12-31", "Zebediah owes tax"]
    assert private_files("run") == {"corpus.h5": len(PRIVATE)}
    assert "kept in run/search.h5" in first.err
    assert not psartm("search run cat").err
    assert not Path("cache").exists()


def test_a_run_on_a_corpus_file_holds_nothing_private(psartm):
    psartm(f"import letters.csv -o letters.h5 {READING}")

    said = psartm("train letters.h5 -o run --topics 2 --passes 2").out
    psartm("search run cat")

    assert private_files("run") == {}
    assert "To share" not in said


def test_a_released_index_is_replaced_and_its_copy_in_the_cache_is_removed(psartm):
    psartm(f"train letters.csv -o run --topics 2 --passes 2 {READING}")
    hits = psartm("search run cat").out
    with h5py.File("run/search.h5", "r+") as file:
        file.attrs["version"] = 1
        file["documents/shown"] = list(b'["1", "", "the cat bit a dog"]')
    name = hashlib.sha256(os.fsencode(Path("run").resolve())).hexdigest()[:16]
    Path("cache/psartm").mkdir(parents=True)
    shutil.copy("run/search.h5", f"cache/psartm/search-{name}.h5")

    assert psartm("search run cat").out == hits

    with h5py.File("run/search.h5") as file:
        assert "shown" not in file["documents"]
    assert not list(Path("cache/psartm").iterdir())


def test_each_command_that_puts_documents_into_a_folder_says_so_once(psartm):
    train = f"train letters.csv -o run --topics 2 {READING}"
    psartm(f"import letters.csv -o letters.h5 {READING}")
    commands = {
        "run": f"{train} --passes 2",
        "next": "update run letters.csv -o next --passes 1 --again",
        "named": "edit run -o named --name 0=Pets",
        "stream": "train letters.h5 -o stream --topics 2 --family streaming_lda",
    }

    for folder, command in commands.items():
        assert ADVICE.format(folder) in psartm(command).out.splitlines()

    assert "To share" not in psartm(f"{train} --passes 3").out


def test_an_estimator_with_a_run_folder_says_so_once(caplog):
    model = ARTM(2, passes=2, run_folder="run", input_options={"date_field": "sent"})

    model.fit(LETTERS).fit(LETTERS)
    ARTM(2, passes=2).fit(LETTERS)

    assert caplog.messages == [ADVICE.format("run")]

"""Each document of a collection comes once, and each id names one document."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from psartm import load
from psartm.analysis.collection import corpora_of
from psartm.analysis.ids import Marker, marked
from psartm.storage import hdf5
from psartm.storage.batch import Card

TEXTS = {
    "a": ["cat dog apple", "tax law acorn"],
    "b": ["cat dog berry", "tax law basil", "cat dog apple"],  # The last one is in `a` too.
    "c": ["dog cat cherry", "law tax clove"],
    "d": ["dog dog date"],
}


@pytest.fixture(autouse=True)
def inputs(psartm):
    for name, texts in TEXTS.items():
        Path(f"{name}.txt").write_text("\n".join(texts))
        Path(name).mkdir()
        for number, text in enumerate(texts):
            Path(name, f"{number}.txt").write_text(text)
        table = pd.DataFrame({"id": range(1, len(texts) + 1), "text": texts})
        table.to_csv(f"{name}.csv", index=False)


def learn(psartm, *steps, released=False):
    """Train on the first inputs and update with the others. Return the last run."""
    for number, names in enumerate(steps):
        if number:
            psartm(f"update run{number - 1} {names} -o run{number} --passes 1 --again")
        else:
            psartm(f"train {names} -o run0 --topics 2 --passes 2 --max-df 1")
        if released:  # Its corpora lack only the record of where each input ends.
            with h5py.File(f"run{number}/corpus.h5", "r+") as file:
                reading = hdf5.from_json(file.pop("reading")[:])
                del reading["portions"]
                file["reading"] = hdf5.to_json(reading)
    return f"run{len(steps) - 1}"


def check_documents(psartm, run, names, ids):
    """The export and the search know exactly the texts of these inputs, under these ids."""
    texts = [text for name in names for text in TEXTS[name]]
    said = psartm(f"export {run} -o out")
    table = pd.read_csv("out/theta.csv", dtype={"id": str})
    assert list(table.id) == ids
    thetas = load(run).transform(texts)
    np.testing.assert_allclose(table.filter(like="topic"), thetas, rtol=1e-5)
    hits = psartm(f"search {run} cat dog tax law --top 99 --json").json
    assert sorted((hit["id"], hit["snippet"]) for hit in hits) == sorted(
        zip(ids, texts, strict=True)
    )
    return said.err


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(
    ("steps", "names"),
    [
        (["a.txt", "b.txt"], "ab"),
        (["a.txt", "a.txt c.txt"], "ac"),
        (["a.txt", "b.txt", "c.txt d.txt b.txt", "a.txt"], "abcd"),
    ],
)
def test_numbers_run_on_and_a_repeated_input_comes_once(psartm, steps, names, released):
    run = learn(psartm, *steps, released=released)

    ids = [str(number + 1) for number in range(sum(len(TEXTS[name]) for name in names))]
    assert check_documents(psartm, run, names, ids) == ""


def test_a_repeat_is_found_between_new_inputs_and_in_a_corpus_file(psartm):
    psartm("import c.txt a.txt d.txt -o cad.h5")

    run = learn(psartm, "a.txt b.txt", "cad.h5")

    check_documents(psartm, run, "abcd", list("12345678"))
    assert load(run).search(like="3").id[0] != "3"
    assert corpora_of(Path(run), repeats=True).n_documents == 10


def test_a_repeat_whose_end_a_released_run_has_not_recorded_is_announced(psartm):
    run = learn(psartm, "a.txt b.txt", "a.txt c.txt", released=True)

    assert "Some documents come twice" in check_documents(psartm, run, "abac", list("123456789"))


@pytest.mark.parametrize(
    ("steps", "released"), [(["a", "b"], False), (["a b"], False), (["a b"], True)]
)
def test_files_of_one_name_in_two_folders_are_told_apart(psartm, steps, released):
    run = learn(psartm, *steps, released=released)
    ids = ["0.txt", "1.txt", "0.txt#2", "1.txt#2", "2.txt"]

    assert "'0.txt#2'" in check_documents(psartm, run, "ab", ids)
    assert psartm(f"search {run} --like 0.txt --json").json[0]["id"] == "2.txt"
    assert psartm(f"search {run} --like 1.txt#2 --json").json[0]["id"] == "1.txt"
    psartm(f"export {run} a b -o named")
    assert list(pd.read_csv("named/theta.csv").id) == ids
    assert psartm(f"search {run} basil --in a --in b --json").json[0]["id"] == "1.txt#2"


@pytest.mark.parametrize(("suffix", "name"), [(".txt", "4"), ("", "1.txt#2")])
def test_the_report_quotes_documents_under_the_same_ids(psartm, suffix, name):
    run = learn(psartm, f"a{suffix}", f"a{suffix} b{suffix}")

    psartm(f"report {run}")

    page = Path("report.html").read_text()
    assert f'["{name}","","tax law basil"]' in page
    assert "no longer at hand" not in page


def test_ids_that_the_user_gave_never_become_other_numbers(psartm):
    run = learn(psartm, "a.csv", "b.csv", "d.csv")

    assert "repeat ids" in check_documents(psartm, run, "abd", ["1", "2", "1#2", "2#2", "3", "1#3"])


def test_ids_that_one_input_repeats_stay_as_given(psartm):
    records = [{"id": "speech", "text": text} for text in TEXTS["b"]]
    Path("b.jsonl").write_text("\n".join(map(json.dumps, records)))
    run = learn(psartm, "b.jsonl")

    check_documents(psartm, run, "b", ["speech"] * 3)
    assert "gives 3 documents the id 'speech'" in psartm(f"search {run} --like speech").err


def test_a_repeated_input_of_transactions_comes_once(psartm):
    Path("a.vw").write_text("a1 cat dog || tax cat\na2 tax law || law law\n")
    Path("c.vw").write_text("c1 dog cat || law tax || dog dog\n")
    run = learn(psartm, "a.vw", "a.vw c.vw")

    psartm(f"export {run} -o out")
    psartm(f"transform {run} a.vw c.vw -o wanted.csv")

    assert Path("out/theta.csv").read_text() == Path("wanted.csv").read_text()


@pytest.mark.filterwarnings("ignore:The inputs repeat ids")
def test_a_new_id_is_never_one_that_another_document_has():
    marker = Marker()
    inputs = [(["x", "x#2", "1", "8"], False), (["x", "x"], False), (["x#3"], False), (["1"], True)]

    ids = []
    for own, are_numbers in inputs:
        for name, mark in zip(own, marker.of_input(own, are_numbers), strict=True):
            ids.append(marked(Card(len(ids), name, {}), mark).id)

    assert ids == ["x", "x#2", "1", "8", "x#3", "x#3", "x#3#2", "1#2"]

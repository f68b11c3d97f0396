"""A model never takes another training's documents for its own."""

import pickle
import shutil
from pathlib import Path

import pytest

from psartm import ARTM, InputError, load


def records_of(name, *texts):
    return [{"id": f"{name}{n}", "text": texts[n % 2], "kind": "ab"[n % 2]} for n in range(8)]


PETS = records_of("pet", "cat dog", "ferret cage")
LAWS = records_of("law", "cat tax", "court judge")


def fitted(records, passes=6):
    return ARTM(2, passes=passes, run_folder="run").fit(records)


@pytest.mark.parametrize(
    "copy",
    [
        lambda model: model,
        lambda model: pickle.loads(pickle.dumps(model)),
        lambda model: model.edit(names={0: "Pets"}),
        lambda _: load("run"),
    ],
    ids=["fitted", "pickled", "edited", "loaded"],
)
@pytest.mark.usefixtures("psartm")
def test_an_estimator_refuses_a_folder_that_holds_other_documents_now(copy):
    model = copy(fitted(PETS))
    shutil.rmtree("run")
    fitted(LAWS)

    for ask in lambda: model.search("cat"), lambda: model.effects("kind"), model.stability:
        with pytest.raises(InputError, match="no longer holds this model's documents"):
            ask()
    assert "run/corpus.h5" not in model.describe().loc["command", "value"]
    assert model.index(PETS).search("cat", 1)["id"][0].startswith("pet")


@pytest.mark.usefixtures("psartm")
def test_an_estimator_that_has_searched_keeps_its_own_documents():
    model = fitted(PETS)
    before = model.search("cat")
    shutil.rmtree("run")
    fitted(LAWS).search("cat")

    assert model.search("cat").equals(before)


@pytest.mark.usefixtures("psartm")
def test_a_folder_that_has_trained_on_still_knows_the_documents():
    model = fitted(PETS)
    fitted(PETS, passes=8)

    assert model.search("cat", 1)["id"][0].startswith("pet")


@pytest.fixture
def _updated(psartm):
    for name, text in ("a", "cat dog"), ("b", "cat tax"), ("c", "cat ferret"):
        Path(f"{name}.txt").write_text(f"{text}\n")
    psartm("train a.txt b.txt -o first --topics 2 --passes 1")
    psartm("update first c.txt -o later --passes 1")


@pytest.mark.usefixtures("_updated")
@pytest.mark.parametrize("other", ["a.txt", "b.txt", "a.txt b.txt --max-words 1"])
def test_an_update_notices_that_its_earlier_run_was_replaced(psartm, other):
    shutil.rmtree("first")
    psartm(f"train {other} -o first --topics 2 --passes 1")

    result = psartm("search later cat --json")

    assert len(result.json) == 1
    assert "is gone or has changed" in result.err


@pytest.mark.usefixtures("_updated")
def test_an_update_finds_an_earlier_run_that_has_trained_on(psartm):
    psartm("train a.txt b.txt -o first --topics 2 --passes 3")

    result = psartm("search later cat --json")

    assert len(result.json) == 3
    assert "is gone" not in result.err

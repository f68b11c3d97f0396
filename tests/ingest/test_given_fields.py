"""Tags come back as they were given, whatever the vocabulary keeps of them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psartm import ARTM, AuthorTopic
from psartm.storage.corpus_file import Corpus

AUTHORS = [["Zed", "Ann"], ["Ann", "Rare"], ["Alone"], [], ["Ann", "Zed"], ["Zed"]]
TEXTS = ["boats harbour", "roses pond"] * 3


def write(name, authors=AUTHORS):
    frame = pd.DataFrame({"text": TEXTS, "by": authors})
    if name == "a.jsonl":
        frame.to_json(name, orient="records", lines=True)
    elif name == "a.csv":
        frame.assign(by=frame["by"].map("; ".join)).to_csv(name, index=False)
    else:
        lines = (f"d{n} {TEXTS[n]} |by {' '.join(own)}\n" for n, own in enumerate(authors))
        Path(name).write_text("".join(lines))


def stored_fields(model):
    [fields] = model._collection().each(lambda part: {n: part.field(n) for n in part.field_names})
    return fields


def exported(psartm, arguments, folder="out"):
    psartm(f"export {arguments} -o {folder}")
    cells = pd.read_csv(f"{folder}/theta.csv", keep_default_na=False)["by"]
    return [cell.split("; ") if cell else [] for cell in cells]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.vw"])
@pytest.mark.parametrize("limit", ["", "--min-df 2", "--max-words by=1"])
def test_authors_are_exported_whole_and_in_their_order(psartm, name, limit):
    write(name)
    psartm(f"train {name} -o run --topics 2 --passes 1 --author-field by {limit}")

    assert exported(psartm, "run") == AUTHORS
    assert exported(psartm, f"run {name}", "named") == AUTHORS


def test_a_second_import_and_an_update_keep_the_authors(psartm):
    write("a.jsonl")
    psartm("import a.jsonl -o c.h5 --author-field by")
    psartm("train c.h5 -o run --topics 2 --passes 1 --author-field by --max-df by=0.4")
    write("a.vw", AUTHORS[::-1])
    psartm("update run a.vw -o new --passes 1")

    assert exported(psartm, "new") == AUTHORS + AUTHORS[::-1]


@pytest.mark.filterwarnings("ignore::psartm.util.errors.PsartmWarning")
def test_spelling_and_repeats_survive_in_a_frames_own_list_field():
    authors = [[" Zoe\N{COMBINING DIAERESIS}"], ["Wang", "Wang"], [7.0, None], *AUTHORS[3:]]
    frame = pd.DataFrame({"text": TEXTS, "by": authors})
    options = {"min_df": 2, "keep_order": True}

    model = ARTM(2, run_folder="run", input_options=options).fit(frame)

    assert stored_fields(model)["by"] == [*authors[:2], ["7"], *AUTHORS[3:]]


def test_a_corpus_spells_out_only_what_its_counts_do_not_tell(psartm):
    write("a.jsonl")
    psartm("import a.jsonl -o c.h5 --author-field by --keep-order")

    with Corpus(Path("c.h5")) as corpus:
        stored = [card.metadata for card in corpus.cards(0)]

    assert json.dumps(stored) == json.dumps([{"by": ["Zed", "Ann"]}, *[{}] * 5])


@pytest.mark.filterwarnings("ignore::psartm.util.errors.PsartmWarning")
@pytest.mark.parametrize("data", [TEXTS, np.eye(6)])
def test_authors_from_y_keep_their_order(data):
    authors = [own or ["Ann"] for own in AUTHORS]
    options = {"keep_order": True}

    model = AuthorTopic(2, passes=1, run_folder="run", input_options=options)
    model.fit(data, authors)

    assert stored_fields(model)["authors"] == authors

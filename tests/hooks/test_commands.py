"""Regularizers, scores and modalities, from the command line."""

import csv
import json
import shutil
import subprocess
import sys
from collections import Counter
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from psartm import ARTM, load
from psartm.analysis import cooccurrence
from psartm.ingest.side_files import Word, read_pairs, read_values
from psartm.regularizers import ThetaRegularizer
from psartm.util.errors import InputError
from tests.hooks.conftest import documents

CONFIGS = Path(__file__).parents[2] / "configs"
PLUGIN = Path(__file__).with_name("plugin.py")
OWN = f"""
plugins = ["{PLUGIN}"]
regularizer = [{{ name = "no_short_words", weight = 1, modalities = ["text"] }}]
score = [{{ name = "word_length" }}]
"""


def records(seed=0):
    for document in documents(seed):
        *words, tag, _ = (edge.tokens[0][1] for edge in document.edges)
        yield {"id": document.id, "text": words, "labels": [tag]}


@pytest.fixture
def imported(psartm):
    Path("a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records()))
    psartm("import a.jsonl -o c.h5 --modality labels --word-order --min-df 1 --max-df 1")


def rows_of(path):
    with Path(path).open(newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("recipe", sorted(path.stem for path in CONFIGS.glob("*.toml")))
def test_a_recipe_runs_as_it_is(psartm, imported, recipe):
    shutil.copytree(CONFIGS, "configs")
    if recipe == "hierarchy":
        psartm("train c.h5 -o parent --topics 2")
    if recipe == "transactions":
        Path("t.vw").write_text(
            "d ||buy tea |user a || jam ||view oil |user b ||\nd ||buy oil rum ||\n"
        )
        psartm("import t.vw -o c.h5 --overwrite")
    extra = ["--keywords", "w3, t1"] * (recipe == "keywords")

    result = psartm(f"train c.h5 -o run -c configs/{recipe}.toml --topics 4", *extra)

    topics = psartm("topics run --json").json["topics"]
    assert "no effect" not in result.err
    assert all(topic["words"] for topic in topics)
    assert ("parents" in topics[0]) == (recipe == "hierarchy")
    assert topics[0]["name"] == "w3" * (recipe == "keywords")


def test_own_classes_work_from_a_file_and_loading_the_model_runs_no_code(psartm, imported):
    Path("c.toml").write_text(OWN)

    psartm("train c.h5 -o run -c c.toml --topics 3")

    words = [
        w for topic in psartm("topics run --json --top 99").json["topics"] for w in topic["words"]
    ]
    assert {len(word) for word in words} == {3}
    assert load("run").history_[-1]["word_length.text"] == pytest.approx([3, 3, 3])
    code = (
        "import psartm, sys; psartm.load('run'); print([m for m in sys.modules if 'm_plugin' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60) == "[]\n"


def test_a_broken_plugin_is_named_with_its_line(refused, imported):
    Path("p.py").write_text("import numpy\nnumpy.nothing\n")

    assert refused("train c.h5 -o run --set", 'plugins=["p.py"]').is_refusal(
        "p.py, line 2", "nothing"
    )


def test_a_term_that_is_not_a_number_names_its_regularizer():
    class Broken(ThetaRegularizer):
        def theta_term(self, documents):
            return documents.theta * np.nan

    with pytest.raises(InputError, match="Broken gave a term"):
        ARTM(2, regularizers=[Broken(weight=1)]).fit([["a", "b"], ["c"]])


def test_a_named_file_may_move_between_two_jobs_but_not_change(psartm, refused, imported):
    Path("in").mkdir()
    Path("in/c.toml").write_text(
        'regularizer = [{name="smooth_phi", weight=1, dictionary="w.txt"}]'
    )
    Path("in/w.txt").write_text("w3\n")
    psartm("train c.h5 -o run -c in/c.toml --passes 1")
    Path("in").rename("moved")

    psartm("train c.h5 -o run -c moved/c.toml --passes 2")
    Path("moved/w.txt").write_text("t1\n")

    assert refused("train c.h5 -o run -c moved/c.toml --passes 3").is_refusal("dictionary", "w.txt")


def test_keywords_that_the_corpus_lacks_are_named(psartm, refused, imported):
    assert refused("train c.h5 -o run --keywords zzz,yyy").is_refusal("zzz", "yyy")
    assert "zzz" in psartm("train c.h5 -o run --keywords zzz,w3 --passes 1").err


def test_labels_are_predicted_from_text_alone(psartm, refused, imported):
    psartm("train c.h5 -o run --topics 4 --set model.modalities.labels=5")
    wrong = [record | {"labels": ["t0"], "id": "=1+1"} for record in records()]
    Path("b.jsonl").write_text("".join(json.dumps(record) + "\n" for record in wrong))

    for name in "ab":
        psartm(f"predict run {name}.jsonl --modality labels -o {name}.csv --top 2")

    header, *rows = rows_of("a.csv")
    _, *others = rows_of("b.csv")
    assert header == ["id", "token_1", "probability_1", "token_2", "probability_2", "flags"]
    assert [row[1:] for row in rows] == [row[1:] for row in others]
    assert others[0][0] == "'=1+1"
    right = np.mean(
        [[row[1]] == record["labels"] for row, record in zip(rows, records(), strict=True)]
    )
    assert psartm("evaluate run a.jsonl --modality labels --json").json["precision"] == right > 0.5
    guesses = load("run").predict_tokens([{"text": r["text"]} for r in records()], "labels")
    assert [best[0][0] for best in guesses] == [row[1] for row in rows]
    assert refused("predict run a.jsonl --modality tags -o c.csv").is_refusal("labels")


def test_the_estimator_takes_modalities(psartm, imported):
    psartm("train c.h5 -o run --topics 4")

    model = ARTM(4, settings={"model.modalities": {"labels": 1}})
    model.fit([{"text": r["text"], "labels": r["labels"]} for r in records()])

    np.testing.assert_array_equal(model.model_.phi.array(), load("run").model_.phi.array())


def test_umass_and_diversity_agree_with_their_formulas(psartm, imported):
    psartm("train c.h5 -o run --topics 4")

    result = psartm("evaluate run a.jsonl --json").json

    tops = [topic["words"] for topic in psartm("topics run --json --top 25").json["topics"]]

    def holding(*words):
        return sum(set(words) <= set(record["text"]) for record in records())

    pairs = [(top[j], top[i]) for top in tops for i in range(10) for j in range(i)]
    assert result["umass"] == pytest.approx(
        np.mean([np.log((holding(u, v) + 1) / holding(u)) for u, v in pairs])
    )
    assert result["diversity"] == len(set().union(*tops)) / sum(map(len, tops))


def test_a_modality_can_have_filters_of_its_own(psartm, refused, imported):
    result = psartm("import a.jsonl -o d.h5 --modality labels --max-words 5 --max-words labels=2")

    assert "text: 5 words" in result.out
    assert "labels: 2 words" in result.out
    assert refused("import a.jsonl -o e.h5 --min-df tags=2").is_refusal("'tags'")


@pytest.mark.parametrize("window", [None, 4, 30])
@pytest.mark.parametrize("measure", ["count", "ppmi", "npmi"])
def test_pairs_agree_with_counting_by_hand(psartm, imported, monkeypatch, window, measure):
    monkeypatch.setattr(cooccurrence, "STRIPE_PAIRS", 100)
    monkeypatch.setattr(cooccurrence, "GROUP_ENTRIES", 300)
    flags = ["--window", window] * bool(window)

    psartm(f"cooccur c.h5 -o p.csv --min-count 3 --neighbours 0 --measure {measure}", *flags)

    size = min(window or 18, 18)
    contexts = [set(r["text"][i : i + size]) for r in records() for i in range(19 - size)]
    alone = Counter(word for context in contexts for word in context)
    wanted = {}
    for (u, v), n in Counter(p for c in contexts for p in permutations(c, 2)).items():
        pmi = np.log(n * len(contexts) / alone[u] / alone[v])
        value = {"count": n, "ppmi": pmi, "npmi": pmi / np.log(len(contexts) / n)}[measure]
        if n >= 3 and value > 0:
            wanted[u, v] = value
    found = {(u.token, v.token): value for (u, v), value in read_pairs(Path("p.csv"))}
    assert found == pytest.approx(wanted, rel=1e-6)
    psartm(f"cooccur c.h5 -o p.csv --min-count 3 --neighbours 1 --measure {measure}", *flags)
    best = {u: max(value for (first, _), value in found.items() if first == u) for u, _ in found}
    assert [(u.token, value) for (u, _), value in read_pairs(Path("p.csv"))] == list(best.items())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'token,modality,value\n"a,b",text,0.5\npet,tag,2\n'),
        ("a.csv", "\ufeffMy words;;\r\n Value ;TOKEN;Modality\r\n0,5;a,b;text\r\n;;\r\n2;pet;tag"),
        ("a.tsv", "token\tmodality\tvalue\na,b\ttext\t.5\npet\ttag\t2\n"),
        (
            "a.txt",
            "name: d num_items: 2\ntoken, class_id, ...\na,b, text, 0.5, 1, 1\npet, tag, 2, 1, 1\n",
        ),
    ],
)
def test_word_values_are_read_as_people_and_bigartm_save_them(tmp_path, name, content):
    (tmp_path / name).write_text(content)

    assert list(read_values(tmp_path / name)) == [(("a,b", "text"), 0.5), (("pet", "tag"), 2)]


def test_bigartms_pairs_are_read(tmp_path):
    (tmp_path / "c.txt").write_text("river bank:4 |tags geo:1.5 boat:2\n|tags geo map:2\n")

    assert list(read_pairs(tmp_path / "c.txt")) == [
        ([Word("river"), Word("bank")], 4),
        ([Word("river"), Word("geo", "tags")], 1.5),
        ([Word("river"), Word("boat")], 2),
        ([Word("geo", "tags"), Word("map", "tags")], 2),
    ]

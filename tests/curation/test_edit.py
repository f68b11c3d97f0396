"""Edits, checked against sums of counts, planted topics and trainings on edited documents."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from psartm import ARTM, InputError, LabeledLDA, PsartmWarning, load
from psartm.analysis.editing import edited
from psartm.regularizers import SmoothPhi, SparseTheta
from psartm.storage.lineage import Changes
from psartm.training.config import Config
from tests import planted
from tests.families.cases import METHODS, config_of, settings_of
from tests.tiers import slow, slow_except

KINDS = [
    ("artm", "em"),
    ("artm", "sparse"),
    ("lda", "gibbs"),
    ("lda", "vb"),
    ("author_topic", "mcatm"),
    ("labeled_lda", "gibbs"),
    ("streaming_lda", "svb_pp"),
    ("gctm", "em"),
    ("gctm", "adam"),
]


@pytest.fixture(scope="module", params=KINDS, ids="-".join)
def model(request, corpus, graph):
    return planted.fit(corpus, config_of(*request.param, graph))


def words_of(model):
    return model.phi.array("text")


def test_the_topics_that_an_edit_does_not_touch_keep_their_bits(model):
    new = edited(model, Changes(merge=[[3, 1]], drop=[0], names={2: "Kept", 3: "Both"}))

    assert new.names == ["Both", "Kept"]
    np.testing.assert_array_equal(words_of(new)[:, 1], words_of(model)[:, 2])
    assert new.topics.prior[1] == model.topics.prior[2]
    shares = model.topics.shares
    np.testing.assert_allclose(
        new.topics.shares * shares[1:].sum(), [shares[[1, 3]].sum(), shares[2]]
    )


@given(st.data())
def test_an_edit_adds_and_removes_counts(model, data):
    homes = np.array(data.draw(st.lists(st.integers(-1, 2), min_size=4, max_size=4)))
    homes[data.draw(st.integers(0, 3))] = 3
    gone = data.draw(st.lists(st.sampled_from(range(20)), min_size=1, max_size=3, unique=True))
    groups = sorted(np.flatnonzero(homes == home).tolist() for home in set(homes) - {-1})
    changes = Changes(
        merge=[group for group in groups if len(group) > 1],
        drop=np.flatnonzero(homes < 0).tolist(),
        drop_words=[model.vocabulary.tokens[row] for row in gone],
    )

    new = edited(model, changes)

    old = np.delete(model.counts(model.vocabulary.span("text")).toarray(), gone, axis=0)
    counts = np.column_stack([old[:, group].sum(axis=1) for group in groups])
    found = new.counts(new.vocabulary.span("text")).toarray()
    np.testing.assert_allclose(found, counts, rtol=1e-3, atol=2e-3)
    smoothed = counts + model.arrays["smoothing"][0]
    np.testing.assert_allclose(words_of(new), smoothed / smoothed.sum(axis=0), rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(
    ("family", "method"),
    slow_except([("artm", "sparse"), ("gctm", "em")], [*KINDS, ("lda", "map")]),
)
def test_an_edited_run_is_updated_like_any_other(psartm, papers, graph, family, method):
    settings = (f"--set={key}={value}" for key, value in settings_of(family, method, graph).items())
    psartm("train old.jsonl -o run --modality tag", *settings)
    word = load("run").top_words(1).iloc[1, 0]
    Path("few.jsonl").write_text(json.dumps({"text": f"{word} w1 novel", "tag": ["t1"]}))

    psartm(f"edit run -o edited --merge 1,3 --drop 0 --drop-word {word} --name 2=Kept")
    psartm("update edited few.jsonl -o later --set train.passes=2")

    before = load("edited")
    after = load("later")
    assert "novel" in after.vocabulary_
    assert word not in after.vocabulary_
    assert after.model_.names[1] == "Kept"
    # One more document moves the topics very little. It shows that their counts were kept.
    cosines, partners = planted.match(
        after.components_[:2, : before.n_features_in_], before.components_
    )
    assert partners.tolist() == [0, 1]
    assert cosines.min() > 0.995


@pytest.mark.parametrize("family", ["artm", slow("author_topic"), slow("streaming_lda")])
def test_every_command_takes_an_edited_run_after_the_old_one_is_gone(psartm, papers, family):
    psartm(f"train old.jsonl -o run --modality tag --topics 4 --family {family} --passes 3")
    psartm("edit run -o edited --merge 0,1 --drop-word w1", "--name=3==Sum, of all")
    shutil.rmtree("run")

    assert "[=Sum, of all]" in psartm("topics edited").out.splitlines()[2]
    assert psartm("status edited --json").json["state"] == "finished"
    assert psartm("evaluate edited new.jsonl --json").json["perplexity"] < 40
    assert len(psartm("search edited w2 w3 --json").json) == 10
    psartm("report edited")
    psartm("export edited -o out")
    assert "Sum, of all" in Path("report.html").read_text()
    for table in map(pd.read_csv, ["out/phi.csv", "out/theta.csv"]):
        assert "topic_2_Sum_of_all" in table.columns
    assert len(table) == 90
    if family == "author_topic":
        assert "t0" in psartm("authors edited --topic 0").out
    if family == "streaming_lda":
        shares = [psartm(f"topics edited --follow {t} --json").json[0]["share"] for t in range(3)]
        assert sum(shares) == pytest.approx(1, abs=1e-4)


def test_a_merged_topic_gets_about_the_theta_of_its_members():
    counts = planted.plant(documents=300).counts
    model = ARTM(4).fit(counts)

    thetas = model.edit(merge=[(0, 2)]).transform(counts)

    old = model.transform(counts)
    assert np.abs(thetas[:, 0] - old[:, 0] - old[:, 2]).mean() < 0.02
    assert model.n_topics == 4


@pytest.mark.parametrize(
    ("e_step", "start", "least"),
    [("collapsed", "spectral", 0.99), ("sparse", "random", 0.99), ("sparse", "spectral", 0.97)],
)
@pytest.mark.filterwarnings("ignore:.*duplicates")
def test_reducing_too_many_topics_finds_the_planted_ones(e_step, start, least):
    truth = planted.plant(documents=600, words=200, topics=5)
    model = ARTM(15, e_step=e_step, passes=15, settings={"model.start": start}).fit(truth.counts)

    reduced = model.edit(reduce=5)

    assert planted.match(reduced.components_, truth.topics)[0].min() > least
    assert planted.match(model.components_, truth.topics)[0].min() < least


def test_a_matrix_keeps_its_columns_when_a_word_is_dropped():
    counts = planted.plant().counts
    word = int(counts.sum(axis=0).argmax())
    model = ARTM(4, passes=3).fit(counts).edit(drop_words=[str(word)])

    without = np.delete(counts, word, axis=1)
    np.testing.assert_array_equal(model.transform(counts), model.transform(without))
    assert str(word) not in model.partial_fit(counts).vocabulary_


def test_merged_labels_are_one_class_also_in_an_update():
    texts = ["cat dog", "tax law", "fur paw", "sun sky"]
    labels = ["cats", "law", "pets", "sky"]
    model = LabeledLDA(passes=3).fit(texts, labels)
    number = {name: topic for topic, name in enumerate(model.model_.names)}

    model = model.edit(merge=[(number["cats"], number["pets"])], drop=[number["sky"]])
    model.partial_fit(["ferret", "goal"], ["pets", "sport"])

    assert model.classes_.tolist() == ["cats", "law", "sport"]
    assert model.predict(["paw", "ferret", "tax", "goal"]).tolist() == [
        "cats",
        "cats",
        "law",
        "sport",
    ]
    assert model.model_.names == ["cats + pets", "law", "sport"]
    assert model.score(["fur"], ["pets"]) == 1


def test_settings_that_number_topics_follow_them():
    class Own(SmoothPhi):
        pass

    counts = planted.plant().counts
    first, second = map(str, np.argsort(-counts.sum(axis=0))[:2])
    model = ARTM(
        7,
        passes=3,
        regularizers=[
            SmoothPhi(weight=0.1, topics=(2,)),
            SparseTheta(weight=0.1, topics="last", topic_weights=(1, 2, 3)),
            Own(weight=0.1, topics=(5,)),
        ],
        settings={
            "model.background_topics": 1,
            "model.keywords": [[first], [second]],
            "model.groups.last": [3, 4, 5],
        },
    ).fit(counts)

    with pytest.warns(PsartmWarning, match="smooth_phi is removed"):
        new = model.edit(merge=[(0, 1)], drop=[2, 4], names={0: "Mine"})
    new.partial_fit(counts)

    options = new.model_.settings["model"]
    assert (options["keywords"], options["groups"]) == ([[first, second]], {"last": [1, 2]})
    assert new.regularizers == [
        SparseTheta(weight=0.1, topics="last", topic_weights=(1, 3)),
        Own(weight=0.1, topics=(2,)),
    ]
    assert new.model_.topics.background.tolist() == [False, False, False, True]
    assert new.model_.names[0] == "Mine"


@pytest.mark.parametrize(
    ("change", "last"), [("--merge 0,1", 48), ("--split 0", 50), ("--name 0=First", 49)]
)
def test_a_background_topic_that_training_chose_stays_marked(psartm, papers, change, last):
    psartm("train old.jsonl -o run --topics 50 --passes 2")

    psartm(f"edit run -o edited {change}")
    psartm("update edited new.jsonl -o later --passes 2")

    assert load("run").model_.settings["model"]["background_topics"] is None
    for model in load("edited").model_, load("later").model_:
        assert np.flatnonzero(model.topics.background).tolist() == [last]
        assert model.topics.prior.argmax() == last == model.n_topics - 1


def test_a_child_in_a_hierarchy_keeps_its_parents(corpus, tmp_path):
    ARTM(2, passes=5).fit(corpus.path).save(tmp_path / "parent.h5")
    hierarchy = {"name": "hierarchy", "parent": tmp_path / "parent.h5"}
    config = Config.of({"regularizer": [hierarchy]}, {"model.n_topics": 4, "train.passes": 5})
    child = planted.fit(corpus, config)

    new = edited(child, Changes(merge=[[0, 1]]))

    np.testing.assert_allclose(new.parents()[1:], child.parents()[2:])
    halved = edited(new, Changes(split=[0]), [corpus.path])
    np.testing.assert_allclose(halved.parents(), new.parents()[[0, 1, 2, 0]])
    np.testing.assert_allclose(halved.arrays["psi"].sum(axis=1), new.arrays["psi"].sum(axis=1))


def test_a_topic_that_loses_its_only_word_is_dead_and_goes_first():
    model = ARTM(3, passes=20).fit([["spam"] * 9, ["cat", "dog"], ["tax", "law"]] * 9)

    with pytest.warns(PsartmWarning, match="1 of 3 topics are dead"):
        new = model.edit(drop_words=["spam"])

    assert new.transform([["spam", "cat"]])[0, new.dead_topics_] == 0
    live = np.delete(new.components_, new.dead_topics_, axis=0)
    np.testing.assert_array_equal(new.edit(reduce=2).components_, live)


def test_lsa_can_only_name_and_drop_its_directions(corpus, graph):
    model = planted.fit(corpus, config_of(*next(c for c in METHODS if c[0] == "lsa"), graph))

    new = edited(model, Changes(drop=[1], names={2: "Third"}))

    np.testing.assert_array_equal(words_of(new), words_of(model)[:, [0, 2, 3]])
    with pytest.raises(InputError, match="probabilities"):
        edited(model, Changes(merge=[[0, 1]]))


def test_a_wrong_edit_is_refused_and_writes_nothing(psartm, refused, papers):
    psartm("train old.jsonl -o run --topics 3 --passes 1")
    before = Path("run/model.h5").read_bytes()

    for options, cause in {
        "": "Say what to change",
        "--drop 3": "0 to 2",
        "--drop=-1": "0 to 2",
        "--drop one": "numbers",
        "--drop 0,1,2": "every topic",
        "--drop 1 --merge 1,2": "is dropped",
        "--merge 1,1": "two different",
        "--merge 0,1 --name 0=a --name 1=b": "one name",
        "--name 0=a --name 0=b": "two names",
        "--name Sport": "N=TEXT",
        "--name 0=\x1b[2J": "one line",
        "--drop-word absent": "no word",
        "--reduce 0": "between 1 and 3",
        "--drop 0 --reduce 3": "between 1 and 2",
    }.items():
        assert refused(f"edit run -o new {options}").is_refusal(cause)
    assert refused("edit run -o run --drop 0").is_refusal("exists")

    assert not Path("new").exists()
    assert Path("run/model.h5").read_bytes() == before
    with pytest.raises(InputError, match=r"\[\(1, 4\)"):
        load("run").edit(merge=[0, 1])


def test_training_into_an_edited_run_does_not_replace_it(psartm, refused, papers):
    psartm("train old.jsonl -o run --topics 3 --passes 1")
    psartm("edit run -o edited --name 0=Mine")

    assert refused("train old.jsonl -o edited --topics 3 --passes 2").is_refusal("edited model")


def test_an_edit_after_an_update_covers_all_documents(psartm, papers):
    psartm("train old.jsonl -o run --topics 3 --passes 1")
    psartm("edit run/model.h5 -o named --name 0=Mine")
    psartm("update named new.jsonl -o later --passes 1")

    psartm("edit later -o last --reduce 2")
    psartm("export last -o out")

    assert len(pd.read_csv("out/theta.csv")) == 160


def test_a_model_edited_in_python_searches_as_the_edited_run_does(psartm, papers):
    psartm("train old.jsonl -o run --topics 4 --passes 3")
    psartm("edit run -o edited --merge 0,1 --drop 2")
    model = load("run")
    before = model.search("w2 w3")

    found = model.edit(merge=[(0, 1)], drop=[2]).search("w2 w3")

    assert found.equals(load("edited").search("w2 w3"))
    assert not found.equals(before)
    assert model.search("w2 w3").equals(before)

"""Labels and authors learn from the topics, and shape them only if they are given a weight."""

import json
from pathlib import Path

import numpy as np
import pytest

from psartm import ARTM, PsartmWarning, load
from psartm.models.families import has_shaped_topics
from tests import planted

PLANTED = planted.plant(documents=150)
WORDS = [f"w{word}" for word in range(PLANTED.counts.shape[1])]
PAPERS = [
    {
        "text": np.repeat(WORDS, counts).tolist(),
        "kind": f"k{theta.argmax()}",
        "by": [f"a{theta.argmax()}{d % 3}", f"guest{d % 70}"],
    }
    for d, (counts, theta) in enumerate(zip(PLANTED.counts, PLANTED.thetas, strict=True))
]
TEXTS = [paper["text"] for paper in PAPERS]
FIELDS = {"label_field": "kind", "author_field": "by"}
SELECTING = {"name": "select_topics", "weight": 0.1}
DECORRELATING = {"name": "decorrelate_phi", "weight": 0.01, "relative": True}


def fitted(fields, n_topics=4, passes=8, **parameters):
    options = {"batch_size": 20, "text_field": "text"} | fields
    papers = PAPERS if fields else [{"text": text} for text in TEXTS]
    return ARTM(n_topics, passes=passes, input_options=options, **parameters).fit(papers)


@pytest.fixture(scope="module", params=["collapsed", "sparse"])
def model(request):
    return fitted(FIELDS, e_step=request.param, passes=15)


@pytest.mark.filterwarnings("ignore::psartm.PsartmWarning")
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"e_step": "classic", "schedule": "online", "settings": {"train.tau0": 3}},
        {"regularizers": [SELECTING, DECORRELATING]},
        {"settings": {"model.keywords": ["w3"], "model.background_topics": 1}},
        {"e_step": "sparse", "n_topics": 40, "passes": 12},
        {"e_step": "sparse", "regularizers": [SELECTING, DECORRELATING]},
        {"e_step": "sparse", "settings": {"model.keywords": ["w3"]}},
    ],
)
def test_the_fields_change_no_bit_of_phi_or_theta(parameters):
    ours = fitted(FIELDS, **parameters)
    plain = fitted({}, **parameters)

    assert ours.model_.trained_modalities == ["text", "by", "kind"]
    np.testing.assert_array_equal(ours.components_, plain.components_)
    np.testing.assert_array_equal(ours.transform(PAPERS), plain.transform(TEXTS))
    np.testing.assert_array_equal(ours.model_.topics.shares, plain.model_.topics.shares)
    assert ours.history_ == plain.history_


@pytest.mark.parametrize("e_step", ["collapsed", "sparse"])
def test_they_change_no_bit_of_an_update_or_of_a_child(tmp_path, e_step):
    results = []
    for number, (fields, more) in enumerate([(FIELDS, PAPERS[:60]), ({}, TEXTS[:60])]):
        parent = fitted(fields, e_step=e_step)
        path = tmp_path / f"{number}.h5"
        parent.save(path)
        hierarchy = [{"name": "hierarchy", "parent": path}]
        child = fitted(fields, n_topics=6, e_step=e_step, regularizers=hierarchy)
        results.append((parent.partial_fit(more).components_, child.components_))

    np.testing.assert_equal(*results)


def test_the_fields_of_records_are_known_by_their_names():
    records = [{"text": p["text"], "labels": [p["kind"]], "authors": p["by"]} for p in PAPERS]
    plain = ARTM(4, passes=3).fit(TEXTS)
    named = ARTM(4, passes=3, input_options={"modality": ["labels"]}).fit(records)

    np.testing.assert_array_equal(ARTM(4, passes=3).fit(records).components_, plain.components_)
    assert has_shaped_topics(named.model_, "labels")


@pytest.mark.parametrize(("modality", "lowest"), [("kind", 0.97), ("by", 0.9)])
def test_each_topic_knows_its_labels_and_authors(model, modality, lowest):
    _, partners = planted.match(planted.topics_of(model.model_, len(WORDS)), PLANTED.topics)
    phi = model.phi(modality)
    own = {"kind": "k{}", "by": "a{}"}[modality]
    regular = phi[~phi.index.str.startswith("guest")]

    np.testing.assert_allclose(phi.sum(), 1, atol=1e-5)
    for true, topic in enumerate(partners):
        column = regular.iloc[:, topic]
        assert column[column.index.str.startswith(own.format(true))].sum() > lowest * column.sum()


def test_the_counts_of_the_labels_are_those_of_the_corpus(model):
    span = model.model_.vocabulary.span("kind")
    counts = model.model_.counts(span).sum(axis=1)

    np.testing.assert_allclose(counts, model.model_.vocabulary.frequency[span], rtol=0.05)


def test_the_commands_use_the_fields_and_tell_the_truth(psartm):
    Path("p.jsonl").write_text("".join(json.dumps(paper) + "\n" for paper in PAPERS))
    Path("c.toml").write_text('[[score]]\nname = "class_precision"\nmodality = "kind"\n')
    psartm("train p.jsonl -o run --topics 4 --label-field kind --author-field by -c c.toml")
    psartm("edit run -o edited --merge 0,1")
    psartm("update edited p.jsonl -o updated --again")

    assert load("run").history_[-1]["class_precision.kind"] > 0.9
    for run in "run", "updated":
        assert (
            psartm("evaluate", run, "p.jsonl", "--modality", "kind", "--json").json["precision"]
            > 0.85
        )
        assert (
            psartm("evaluate", run, "p.jsonl", "--modality", "by", "--json").json["precision"] > 0.2
        )
        assert not has_shaped_topics(load(run).model_, "kind")
    listed = psartm("topics run --modality kind --json").json["topics"]
    assert {topic["words"][0] for topic in listed} == {"k0", "k1", "k2", "k3"}
    told = " ".join(psartm("describe run").out.split())
    assert "The field kind, with 4 values, did not influence the topics." in told


@pytest.mark.parametrize(
    "weight", ["model.modalities.kind=1", "model.field_weight=1"], ids=["listed", "default"]
)
def test_a_weight_makes_a_field_a_modality_like_any(psartm, weight):
    Path("p.jsonl").write_text("".join(json.dumps(paper) + "\n" for paper in PAPERS))
    psartm("train p.jsonl -o ours --topics 4 --passes 3 --label-field kind --set", weight)
    psartm("train p.jsonl -o usual --topics 4 --passes 3 --modality kind")
    psartm("update ours p.jsonl -o later --again --set", weight.replace("=1", "=0"))

    np.testing.assert_array_equal(load("ours").components_, load("usual").components_)
    assert "also used the field kind" in " ".join(psartm("describe ours").out.split())
    assert has_shaped_topics(load("later").model_, "kind")  # The old counts are still in it.


def test_a_regularizer_of_a_field_without_a_weight_says_so():
    regularizer = {"name": "label_phi", "weight": 1, "modalities": ["kind"]}
    with pytest.warns(PsartmWarning, match="label_phi does not change the topics"):
        fitted(FIELDS, passes=1, regularizers=[regularizer])


@pytest.mark.parametrize("e_step", ["collapsed", "sparse"])
def test_their_rows_do_not_depend_on_the_servers_or_on_a_resume(tmp_path, e_step):
    whole = fitted(FIELDS, e_step=e_step, passes=6, n_threads=1)
    fitted(FIELDS, e_step=e_step, passes=2, n_threads=2, run_folder=tmp_path / "run")
    resumed = fitted(FIELDS, e_step=e_step, passes=6, n_threads=3, run_folder=tmp_path / "run")

    np.testing.assert_array_equal(resumed.model_.phi.array(), whole.model_.phi.array())


def test_they_change_no_bit_when_running_text_is_regularized():
    regularizers = [{"name": "smooth_ptdw", "weight": 0.3}]
    texts = [" ".join(text) for text in TEXTS]
    papers = [paper | {"text": text} for paper, text in zip(PAPERS, texts, strict=True)]
    ours = ARTM(4, passes=4, regularizers=regularizers, input_options=FIELDS | {"word_order": True})
    plain = ARTM(4, passes=4, regularizers=regularizers, input_options={"word_order": True})

    np.testing.assert_array_equal(ours.fit(papers).components_, plain.fit(texts).components_)
    assert ours.phi("kind").to_numpy().max() > 0.9


def test_a_corpus_that_is_imported_again_keeps_its_fields_passive(psartm):
    Path("p.jsonl").write_text("".join(json.dumps(paper) + "\n" for paper in PAPERS))
    psartm("import p.jsonl -o c.h5 --label-field kind --author-field by")
    psartm("train c.h5 -o run --topics 4 --passes 1 --batch-size 50 --modality by")

    assert not has_shaped_topics(load("run").model_, "kind")
    assert has_shaped_topics(load("run").model_, "by")

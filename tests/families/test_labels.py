"""The classifier that predicts labels, and the prior counts of rare labels."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from psartm import ARTM, InputError, LabeledLDA, PsartmWarning, load
from psartm.kernels.classifying import DAMPING, RATE, Weights, descend
from psartm.models.labels import examples, fitting
from psartm.models.labels.classifier import Classifier
from psartm.models.labels.features import for_kernel
from psartm.storage.corpus_file import Corpus
from psartm.storage.model_file import save_model
from psartm.training.config import Config

N_WORDS = 120
N_LABELS = 6


def posts(n, seed, labels=range(N_LABELS)):
    """Counts and labels. Most words of a post are common to all labels."""
    own = np.random.default_rng(0).dirichlet(np.full(N_WORDS, 0.1), N_LABELS)
    common = 1 / np.arange(1, N_WORDS + 1)
    random = np.random.default_rng(seed)
    y = random.choice(labels, n)
    return random.multinomial(30, 0.25 * own[y] + 0.75 * common / common.sum()), y


def records(counts, y):
    texts = (np.repeat([f"w{word}" for word in range(N_WORDS)], row).tolist() for row in counts)
    return [{"text": text, "labels": [str(own)]} for text, own in zip(texts, y, strict=True)]


@pytest.fixture(scope="module")
def model():
    return LabeledLDA(passes=2).fit(*posts(300, seed=1))


@pytest.mark.parametrize("true", [[2], [0, 3], [0, 1, 2, 3], []])
def test_a_step_follows_the_gradient_of_the_loss(true):
    random = np.random.default_rng(len(true))
    x, first, taught = (random.random(shape, np.float32) for shape in [5, (5, 4), (5, 4)])

    def loss(weights):
        p = np.exp(x @ weights)
        q = np.exp(x @ taught)
        if not true:
            return -q @ np.log(p / p.sum()) / q.sum()
        return -np.log(p[true] / (p[true] + np.delete(p, true).sum())).mean()

    def table(values):
        starts = 4 * np.arange(6, dtype=np.uint64)
        labels = np.arange(20, dtype=np.uint16) % 4
        return Weights(starts, labels, values.flatten(), np.ones(4, bool))

    weights = table(first)
    truth = (np.array([0, len(true)]), np.array(true, np.int64))
    documents = for_kernel(sparse.csr_array(x[None]))
    work = np.empty((2, 4), np.float32)

    descend(documents, truth, np.array([0]), weights, table(taught), 0 * x, work)

    moves = 1e-6 * np.eye(20).reshape(20, 5, 4)
    gradient = np.reshape([loss(first + h) - loss(first - h) for h in moves], (5, 4)) / 2e-6
    step = RATE * gradient / np.sqrt(DAMPING + (gradient**2).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(weights.values.reshape(5, 4), first - step, atol=1e-5)


def test_the_probabilities_are_those_of_the_documented_formula(model):
    counts, y = posts(300, seed=1)
    new, _ = posts(20, seed=2)
    tfidf = TfidfTransformer(sublinear_tf=True).fit(counts)
    order = [int(name) for name in model.model_.names]
    masses = tfidf.transform(counts).T @ np.eye(N_LABELS)[y][:, order]
    lifts = masses / masses.sum(axis=0) / (masses.sum(axis=1, keepdims=True) / masses.sum())
    stored = Classifier.of(model.model_)
    weights = np.log1p(lifts)
    weights[stored.rows, stored.labels] += stored.corrections
    expected = np.exp(tfidf.transform(new) @ weights)

    found = model.predict_proba(new)[:, order]

    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), rtol=1e-4)
    np.testing.assert_allclose(model.predict_proba(0 * new[:1])[0], np.bincount(y) / 300, rtol=1e-6)
    assert model.predict_proba([]).shape == (0, N_LABELS)


def test_two_topics_predict_six_labels_and_stay_as_they_are(psartm, refused):
    for name, seed in ("old", 1), ("new", 2):
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, records(*posts(300, seed)))))
    train = "train old.jsonl --label-field labels --topics 2 --passes 3"
    psartm(f"{train} -o run --set cluster.threads=1")
    psartm(f"{train} -o again --set cluster.threads=3")
    psartm(f"{train} -o plain --set model.prediction=topics")

    said = psartm("evaluate run new.jsonl --modality labels --json").json
    psartm("predict run new.jsonl -o a.csv --set model.prediction=topics")
    psartm("predict plain new.jsonl -o b.csv")

    assert said["precision"] > 0.9
    assert psartm("evaluate plain new.jsonl --modality labels --json").json["precision"] < 0.5
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    np.testing.assert_equal(load("run").model_.arrays, load("again").model_.arrays)
    asking = "predict plain new.jsonl -o c.csv --set model.prediction=classifier"
    assert refused(asking).is_refusal("trained without one")
    assert "no classifier" in psartm("update plain new.jsonl -o x --set", asking.split()[-1]).err


@pytest.mark.parametrize("kind", [LabeledLDA, partial(ARTM, 3)])
def test_an_update_with_one_new_label_does_not_forget_the_others(kind):
    test, y = posts(600, seed=3)
    model = kind(passes=2).fit(records(*posts(300, seed=1, labels=range(5))))

    model.partial_fit(records(*posts(300, seed=2, labels=[5])))

    found = model._infer(model._predictor().inference, records(test, 0 * y)).values
    is_right = np.array(model._predictor().tokens, int)[found.argmax(axis=1)] == y
    assert min(is_right[y == 5].mean(), is_right[y != 5].mean()) > 0.9


def test_an_update_without_labels_keeps_the_predictions(model):
    test, y = posts(200, seed=3)
    later = LabeledLDA.of(model.model_)

    with pytest.warns(PsartmWarning, match="no label"):
        later.partial_fit(posts(20, seed=2)[0], [[]] * 20)

    assert later.score(test, y) > 0.9


def test_labels_whose_documents_have_no_words_are_predicted_by_their_frequencies():
    bare = [{"text": [], "labels": [label]} for label in "abbb"]

    model = ARTM(1, passes=2).fit([{"text": ["cat"], "labels": []}, *bare])

    assert model.predict_tokens([["cat"]], "labels", 2) == [[("b", 0.75), ("a", 0.25)]]
    model.partial_fit([{"text": ["cat"], "labels": ["a"]}])
    assert model.predict_tokens([["cat"]], "labels") == [[("a", 1)]]


def test_an_edit_merges_and_drops_labels_and_words(model):
    test, y = posts(400, seed=3)
    topic = model.model_.names.index

    edited = model.edit(merge=[(topic("1"), topic("2"))], drop=[topic("0")], drop_words=["7"])

    assert len(edited.classes_) == 4
    assert edited.score(test[y > 0], y[y > 0]) > 0.9
    without = test * (np.arange(N_WORDS) != 7)
    np.testing.assert_array_equal(edited.predict_proba(test), edited.predict_proba(without))


def test_the_sample_is_bounded_and_holds_every_label(tmp_path, monkeypatch):
    counts, y = posts(1000, seed=1, labels=[0, 1])
    y[-3:] = 2
    options = {"keep_order": True, "batch_size": 50}
    ARTM(1, passes=1, run_folder=tmp_path, input_options=options).fit(records(counts, y))
    monkeypatch.setattr(examples, "MOST_PAIRS", 2000)

    with Corpus(tmp_path / "corpus.h5") as corpus:
        labels = corpus.vocabulary.modalities["labels"]
        is_word = corpus.vocabulary.modality_of_row == 0
        sample = examples.examples_in(corpus, labels, 1.0 * is_word, seed=0)

    assert 1900 < sample.vectors.nnz < 2100
    assert sample.truth.sum(axis=0).min() == 3


def test_with_too_many_labels_the_topics_predict(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_LABELS", 5)
    counts, y = posts(60, seed=1)

    with pytest.warns(PsartmWarning, match="more than 5 labels"):
        model = LabeledLDA(passes=2).fit(counts, y)

    assert Classifier.of(model.model_) is None
    assert model.score(counts, y) > 0.9


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("labels", lambda own: own + N_LABELS),
        ("starts", lambda own: own[::-1]),
        ("starts", lambda own: own.astype(np.int32)),
        ("corrections", lambda own: own[1:]),
        ("counts", lambda own: own * np.nan),
        ("squares", lambda own: own[1:]),
        ("modality", lambda own: own + 5),
    ],
)
def test_a_classifier_whose_arrays_do_not_fit_is_refused(model, tmp_path, name, damage):
    arrays = dict(model.model_.arrays)
    arrays[f"classifier_{name}"] = damage(arrays[f"classifier_{name}"])
    save_model(tmp_path / "model.h5", replace(model.model_, arrays=arrays))

    with pytest.raises(InputError, match="classifier is damaged"):
        load(tmp_path / "model.h5").predict(posts(2, seed=1)[0])


@pytest.mark.parametrize("common_topic", [False, True])
def test_a_label_that_never_stands_alone_gets_the_words_of_its_document(common_topic):
    texts = [["oil", "price", "week"] * 9] * 40 + [["tax", "law", "week"] * 9] * 40
    texts += [["oil", "price", "tax"]]
    labels = [["fuel"]] * 40 + [["state"]] * 40 + [list("abcde")]  # Three tokens for five labels.
    kind = partial(LabeledLDA, passes=3, common_topic=common_topic)
    with pytest.warns(PsartmWarning, match="dead"):
        bare = kind(settings={"model.least_tokens": 0}).fit(texts, labels).model_

    model = kind().fit(texts, labels)

    rare = np.isin(bare.names, list("abcde"))
    words = model.vocabulary_
    before, after = (own.counts().toarray()[: len(words)] for own in (bare, model.model_))
    assert not len(model.dead_topics_)
    assert not model.history_[-1].get("dead_topics")
    assert after[[words["oil"], words["price"], words["tax"]]].sum(axis=0)[rare].min() > 2.99
    assert not after[[words["week"], words["law"]]][:, rare].any()
    np.testing.assert_allclose(after[:, ~rare], before[:, ~rare], rtol=1e-5)
    assert model.components_.sum(axis=1) == pytest.approx(1)
    assert not len(model.partial_fit(texts[:2], labels[:2]).dead_topics_)


def test_the_probabilities_say_how_often_a_guess_is_right(monkeypatch):
    def short_posts(n, seed):
        counts, y = posts(n, seed)
        return np.random.default_rng(seed).binomial(counts, 0.3), y

    def error(model):
        counts, y = short_posts(3000, seed=2)
        return abs(model.predict_proba(counts).max(axis=1).mean() - model.score(counts, y))

    examples = short_posts(600, seed=1)
    calibrated = LabeledLDA(passes=1).fit(*examples)
    monkeypatch.setattr(Config, "check_new", lambda _: None)  # Earlier releases did not calibrate.
    plain = LabeledLDA(passes=1, settings={"model.calibrate": False}).fit(*examples)

    assert error(calibrated) < 0.025 < 0.05 < error(plain)
    np.testing.assert_array_equal(calibrated.predict(examples[0]), plain.predict(examples[0]))

import shlex
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from psartm import ARTM, LDA, LSA, AuthorTopic, InputError, LabeledLDA, PsartmWarning, load
from tests.tiers import slow
from tests.vectors.conftest import notes_of, stored_landmarks

TRAIN = "train a.jsonl -o run --vector-field emb --topics 4 --threads 1"
NEW = notes_of(40, seed=5)


@pytest.fixture(scope="module")
def model(notes):
    return ARTM(4, n_threads=1).fit(notes.texts, vectors=notes.vectors)


def thetas_in(path):
    return pd.read_csv(path).filter(like="topic_").to_numpy()


def assert_vectors_tell_the_subjects(model):
    """A vector without any word leads to the topic of its subject's words."""
    by_words = model.transform(NEW.texts)
    by_vectors, flags = model.infer([""] * 40, vectors=NEW.vectors)
    np.testing.assert_array_equal(by_vectors.argmax(axis=1), by_words.argmax(axis=1))
    assert len(set(by_words.argmax(axis=1))) == 4
    assert set(flags) == {""}


def test_a_vector_steers_theta_and_a_document_may_lack_one(model):
    vectors = NEW.vectors.copy()
    vectors[::2] = np.nan

    mixed = model.transform(NEW.texts, vectors=vectors)

    assert_vectors_tell_the_subjects(model)
    np.testing.assert_array_equal(mixed[::2], model.transform(NEW.texts[::2]))
    np.testing.assert_array_equal(
        mixed[1::2], model.transform(NEW.texts, vectors=NEW.vectors)[1::2]
    )
    assert model.components_.shape == (4, 40)
    np.testing.assert_allclose(model.components_.sum(axis=1), 1, rtol=1e-5)


def test_the_command_a_frame_and_an_array_give_the_same_model(psartm, notes, model):
    frame = pd.DataFrame({"text": notes.texts, "emb": list(notes.vectors)})
    by_field = ARTM(4, input_options={"vector_field": "emb"})
    notes.write("a.jsonl")

    psartm(TRAIN)
    psartm("transform run a.jsonl -o new.csv")
    psartm("export run -o stored")
    fitted = by_field.fit_transform(frame)
    beside = ARTM(4).fit(frame, vectors=frame.emb)

    thetas = model.transform(notes.texts, vectors=notes.vectors)
    for other in load("run"), by_field, beside:
        np.testing.assert_array_equal(other.components_, model.components_)
    np.testing.assert_array_equal(fitted, thetas)
    np.testing.assert_array_equal(by_field.transform(frame[["text"]]), model.transform(notes.texts))
    np.testing.assert_allclose(thetas_in("new.csv"), thetas, atol=1e-5)
    np.testing.assert_allclose(thetas_in("stored/theta.csv"), thetas, atol=1e-5)


def test_a_matrix_takes_vectors_in_a_pipeline(notes):
    pipeline = make_pipeline(CountVectorizer(), ARTM(4))

    thetas = pipeline.fit_transform(notes.texts, artm__vectors=notes.vectors)

    counts = pipeline[0].transform(notes.texts)
    np.testing.assert_array_equal(thetas, pipeline[1].transform(counts, vectors=notes.vectors))
    alone = pipeline[1].transform(0 * counts, vectors=notes.vectors)
    np.testing.assert_array_equal(alone.argmax(axis=1), thetas.argmax(axis=1))


def test_no_score_sees_a_vector(model):
    assert model.evaluate(NEW.texts, vectors=NEW.vectors) == model.evaluate(NEW.texts)
    assert model.score(NEW.texts, vectors=NEW.vectors) == model.score(NEW.texts)


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        (NEW.vectors[:39], "39 rows, and X has 40 documents"),
        (np.tile(NEW.vectors, (2, 1)), "80 rows, and X has 40 documents"),
        (NEW.vectors[:, :5], "5 numbers, and others 12"),
        (NEW.vectors[:, 0], r"vectors\[0\]: a vector is a list"),
        ("emb", "vector_field"),
    ],
)
def test_vectors_that_do_not_fit_are_refused(model, vectors, cause):
    with pytest.raises(InputError, match=cause):
        model.transform(NEW.texts, vectors=vectors)


def test_a_saved_edited_and_updated_model_keeps_its_landmarks(model, tmp_path):
    model.edit(drop_words=["wab"]).save(tmp_path / "model.h5")
    other = load(tmp_path / "model.h5")
    texts = [f"{text} novel" for text in NEW.texts]

    other.partial_fit(texts, vectors=NEW.vectors)

    old = model.model_.vocabulary
    new = other.model_.vocabulary
    added = new.frequency[new.span("vectors")] - old.frequency[old.span("vectors")]
    assert "novel" in other.vocabulary_
    assert added.sum() == pytest.approx(40 * old.landmarks.mass, rel=1e-3)
    assert_vectors_tell_the_subjects(other)


def test_an_update_leaves_out_vectors_that_say_nothing(psartm, notes):
    notes.write("a.jsonl")
    more = notes_of(400, seed=2)
    more._replace(vectors=np.random.default_rng(0).permutation(more.vectors)).write("b.jsonl")
    psartm(TRAIN)

    assert "the words alone decide" in psartm("update run b.jsonl -o later").err
    assert not stored_landmarks("later/corpus.h5").any()


def test_a_corpus_with_other_landmarks_keeps_the_meaning_of_its_vectors(psartm, notes, model):
    other = notes_of(200, seed=3)
    other._replace(texts=[text.replace("w", "v") for text in other.texts]).write("b.jsonl")
    psartm("import b.jsonl -o b.h5 --vector-field emb")
    model.save("model.h5")

    psartm("transform model.h5 b.h5 -o new.csv")

    topics = model.transform(other.texts).argmax(axis=1)
    np.testing.assert_array_equal(thetas_in("new.csv").argmax(axis=1), topics)


def test_no_command_shows_a_landmark(psartm, refused, notes):
    tokens = [text.split() for text in notes.texts]  # Such documents are quoted by their tokens.
    notes.write("a.jsonl", text=tokens, kind=notes.subjects.tolist())
    psartm(TRAIN, "--label-field", "kind", "--held-out", "a.jsonl")
    commands = [
        *(f"export run -o out/{kind} --to {kind}" for kind in ("csv", "pyldavis")),
        *("report run -o out/page.html", "predict run a.jsonl -o out/labels.csv"),
        *("topics run --json", "search run wab", "search run --word wab", "evaluate run a.jsonl"),
    ]
    Path("out").mkdir()

    shown = [psartm(command).out for command in commands]

    shown += [path.read_text() for path in Path("out").rglob("*.*")]
    digest = load("run").model_.vocabulary.landmarks.digest
    assert [text for text in shown if digest in text] == []
    assert list(pd.read_csv("out/csv/theta.csv"))[-2:] == ["flags", "kind"]
    assert refused("topics run --modality vectors").is_refusal("It has: text, kind.")
    assert refused(TRAIN.replace("run", "other"), "--set", "model.modalities.text=0").code == 2


def test_effects_weigh_the_vectors_as_transform_does(notes, model):
    """Half of the documents have the words of one subject and the vector of another."""
    texts = notes.texts[::4]
    vectors = np.vstack([notes.vectors[0:200:4], notes.vectors[1:200:4]])
    frame = pd.DataFrame({"text": texts, "emb": list(vectors), "half": np.repeat(["a", "b"], 50)})
    other = ARTM.of(model.model_).set_params(input_options={"vector_field": "emb"})

    found = other.effects("half", frame).pivot(index="level", columns="topic", values="share")

    means = pd.DataFrame(other.transform(frame)).groupby(frame.half).mean()
    assert means.loc["b"].max() < 0.9
    np.testing.assert_allclose(found, means, atol=0.05)


def test_the_description_names_the_vectors_and_repeats_the_model(psartm, notes):
    notes.write("a.jsonl")
    psartm(TRAIN)

    facts = psartm("describe run --json").json
    psartm("", *shlex.split(facts["command"])[1:])

    assert "embeddings from the field emb, with 12 dimensions" in facts["methods"]
    assert psartm("describe --json", facts["output"]).json["checksum"] == facts["checksum"]


@pytest.mark.parametrize("kind", [LSA, slow(LDA), slow(AuthorTopic), slow(LabeledLDA)])
def test_other_families_say_that_they_use_the_words_alone(notes, kind):
    sizes = {} if kind is LabeledLDA else {"n_topics": 4}
    plain = kind(passes=2, **sizes)
    other = kind(passes=2, **sizes)
    with warnings.catch_warnings(action="ignore"):
        plain.fit(notes.texts, notes.subjects)

    with pytest.warns(PsartmWarning) as caught:
        other.fit(notes.texts, notes.subjects, vectors=notes.vectors)
    with pytest.warns(PsartmWarning, match="trained on the words alone"):
        thetas = other.transform(NEW.texts, vectors=NEW.vectors)

    assert any("vectors have no effect" in str(own.message) for own in caught)
    np.testing.assert_array_equal(thetas, plain.transform(NEW.texts))

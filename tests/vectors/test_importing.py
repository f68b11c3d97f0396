from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from psartm.ingest import chunks, drafts
from psartm.ingest.vectors import finding
from psartm.storage.corpus_file import Corpus
from tests.vectors.conftest import SIZE, fingerprint, notes_of, stored_landmarks


def imported(psartm, name, *more):
    output = f"{name}.h5"
    psartm(f"import {name} -o {output} --overwrite --vector-field emb", *more)
    return output


def landmarks_in(path):
    with Corpus(Path(path)) as corpus:
        return corpus.vocabulary.landmarks


def test_a_document_holds_its_nearest_landmarks_with_the_mass_of_the_mean_text(psartm):
    notes = notes_of(600)
    path = imported(psartm, notes.write("a.jsonl"))
    landmarks = landmarks_in(path)

    points = notes.vectors - notes.vectors.mean(axis=0)
    cosines = points / np.linalg.norm(points, axis=1, keepdims=True) @ landmarks.vectors.T
    leads = np.maximum(cosines - np.sort(cosines)[:, [-17]], 0)
    expected = 6 * finding.MASS * landmarks.weight * leads / leads.sum(axis=1, keepdims=True)
    assert 64 <= len(landmarks.vectors) < 600 // 5
    assert landmarks.weight > 0.3
    np.testing.assert_allclose(stored_landmarks(path), expected, atol=2e-3)
    with Corpus(Path(path)) as corpus:
        frequency = corpus.vocabulary.frequency[corpus.vocabulary.span("vectors")]
        assert [card.metadata for card in corpus.cards(0) if card.metadata] == []
    np.testing.assert_array_equal(frequency, stored_landmarks(path).sum(axis=0))


def test_no_landmark_gives_away_the_vector_of_a_document(psartm, notes):
    vectors = notes.vectors.copy()
    vectors[:40] += np.random.default_rng(0).standard_normal((40, SIZE))
    landmarks = landmarks_in(imported(psartm, notes._replace(vectors=vectors).write("a.jsonl")))

    points = vectors - landmarks.mean
    cosines = points / np.linalg.norm(points, axis=1, keepdims=True) @ landmarks.vectors.T

    assert cosines.max() < 0.999


def _in_csv(spell, **options):
    def write(frame):
        spelled = frame.emb.map(lambda own: None if own is None else spell(own))
        frame.assign(emb=spelled).to_csv("b.csv", index=False, **options)
        return "b.csv"

    return write


def _in_parquet(kind):
    def write(frame):
        missing = np.full(SIZE, np.nan, np.float32)
        rows = [missing if own is None else own for own in frame.emb]
        vectors = pa.array([own.tolist() for own in rows], kind)
        pyarrow.parquet.write_table(pa.table({"text": frame.text, "Emb": vectors}), "b.parquet")
        return "b.parquet"

    return write


def _by_pandas(method, name, **options):
    def write(frame):
        getattr(frame, method)(name, **options)
        return name

    return write


FORMS = {
    "list": _in_csv(np.ndarray.tolist),
    "numpy": _in_csv(str, na_rep="NA"),
    "repr": _in_csv(repr, sep=";"),
    "list of numpy's floats": _in_csv(list),
    "postgres": _in_csv(lambda own: "{" + ",".join(map(str, own)) + "}"),
    "decimal commas": _in_csv(lambda own: "; ".join(map(str, own)).replace(".", ",")),
    "parquet": _by_pandas("to_parquet", "b.parquet"),
    "doubles": _in_parquet(pa.large_list(pa.float64())),
    "fixed size": _in_parquet(pa.list_(pa.float32(), SIZE)),
    "json table": _by_pandas("to_json", "b.json"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_way_to_save_the_vectors_gives_the_same_corpus(psartm, form):
    notes = notes_of(100)
    vectors = [None if d % 10 == 0 else own for d, own in enumerate(notes.vectors)]
    lists = [[] if own is None else own.tolist() for own in vectors]
    clean = imported(psartm, notes.write("a.jsonl", emb=lists))

    other = imported(psartm, FORMS[form](pd.DataFrame({"text": notes.texts, "emb": vectors})))

    assert fingerprint(other) == fingerprint(clean)
    assert np.flatnonzero(~stored_landmarks(other).any(axis=1)).tolist() == list(range(0, 100, 10))


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([1.0, 2.0], "has 2 numbers, and earlier ones have 12"),
        ("see the appendix", "a list of numbers"),
        (["a"] * SIZE, "a list of numbers"),
        (0.5, "a list of numbers"),
        ([1e39] * SIZE, "infinite"),
        ([None, *[1.0] * (SIZE - 1)], "lacks some of its numbers"),
        (str(np.linspace(-1, 1, 1536)), "cut short"),
    ],
)
def test_a_bad_vector_is_refused_with_its_line(refused, notes, value, cause):
    vectors = notes.vectors.tolist()
    vectors[349] = value
    notes.write("a.jsonl", emb=vectors)

    assert refused("import a.jsonl -o c.h5 --vector-field emb").is_refusal("line 350", cause)
    assert not Path("c.h5").exists()


def test_options_that_lead_to_no_vector_are_refused(refused, notes):
    notes.write("a.jsonl")
    notes._replace(vectors=notes.vectors[:, :5]).write("b.jsonl")
    command = "import a.jsonl -o c.h5 --vector-field"

    assert refused(command, "embedding").is_refusal("no vector in the field 'embedding'")
    assert refused(command, "text").is_refusal("another use")
    assert refused(command, "emb", "--embed", "m").is_refusal("either")
    assert refused(command, "emb", "b.jsonl").is_refusal("have 5 numbers, and others 12")


USELESS = {
    "random": lambda vectors, random: random.standard_normal((len(vectors), 384)),
    "random in three dimensions": lambda vectors, random: random.random((len(vectors), 3)),
    "shuffled": lambda vectors, random: random.permutation(vectors),
    "constant": lambda vectors, random: np.full_like(vectors, 0.1),
}


@pytest.mark.parametrize("kind", USELESS)
def test_vectors_that_say_nothing_leave_the_corpus_of_the_words(psartm, notes, kind):
    """Each text stands twice with its vector, which would pass for a tie between the two."""
    vectors = USELESS[kind](notes.vectors, np.random.default_rng(1))
    notes._replace(texts=2 * notes.texts, vectors=np.tile(vectors, (2, 1))).write("a.jsonl")
    psartm("import a.jsonl -o words.h5")

    result = psartm("import a.jsonl -o both.h5 --vector-field emb")

    assert "the words alone decide" in result.err
    assert fingerprint("both.h5") == fingerprint("words.h5")


def test_vectors_of_which_a_quarter_are_wrong_weigh_less(psartm, notes):
    vectors = notes.vectors.copy()
    vectors[:100] = np.random.default_rng(1).permutation(vectors[:100])
    notes._replace(vectors=vectors).write("a.jsonl")

    said = psartm("import a.jsonl -o c.h5 --vector-field emb").out

    right = stored_landmarks(imported(psartm, notes.write("b.jsonl")))
    assert "their weight is 0." in said
    assert 0 < stored_landmarks("c.h5").sum() < 0.5 * right.sum()


def test_vectors_that_only_name_a_category_give_a_landmark_for_each(psartm, notes):
    path = imported(psartm, notes._replace(vectors=np.eye(4)[notes.subjects]).write("a.jsonl"))

    held = stored_landmarks(path)

    assert held.shape[1] == len(set(zip(held.argmax(axis=1), notes.subjects, strict=True))) == 4


def test_the_division_of_the_input_does_not_change_the_corpus(psartm, notes, monkeypatch):
    monkeypatch.setattr(finding, "FEWEST_LANDMARKS", 20)  # So only some documents are sampled.
    monkeypatch.setattr(finding, "MOST_JUDGED", 150)
    whole = imported(psartm, notes.write("a.jsonl"))
    monkeypatch.setattr(chunks, "CHUNK_DOCUMENTS", 30)
    monkeypatch.setattr(drafts, "STRETCH_DOCUMENTS", 30)

    in_parts = imported(psartm, notes.write("b.jsonl"), "--threads", 1)

    assert fingerprint(in_parts) == fingerprint(whole)


def test_filters_spare_the_landmarks_and_a_copy_keeps_them(psartm, notes):
    first = imported(psartm, notes.write("a.jsonl"), "--word-order")

    psartm(f"import {first} -o copy.h5 --word-order")
    psartm(f"import {first} -o few.h5 --max-words 3 --min-df 2")

    assert fingerprint("copy.h5") == fingerprint(first)
    np.testing.assert_array_equal(stored_landmarks("few.h5"), stored_landmarks(first))
    with Corpus(Path(first)) as corpus:
        items = corpus.edges(0).items
        totals = np.bincount(items["word"], items["count"])
        np.testing.assert_allclose(totals, corpus.batch(0).matrix().sum(axis=0), rtol=1e-6)


def test_merged_corpora_get_landmarks_in_common(psartm):
    parts = [imported(psartm, notes_of(120, seed).write(f"{seed}.jsonl")) for seed in (1, 2)]

    psartm("import -o both.h5", *parts)

    held = stored_landmarks("both.h5")
    nearest = (held[:120] @ held[120:].T).argmax(axis=1)
    np.testing.assert_array_equal(nearest % 4, np.arange(120) % 4)


def test_a_corpus_with_a_lost_landmark_is_refused(psartm, refused, notes):
    path = imported(psartm, notes.write("a.jsonl"))

    with h5py.File(path, "r+") as file:
        file["vocabulary/landmarks/vectors"][3] = 0
    assert refused("train -o run", path).is_refusal("damaged", "landmarks")

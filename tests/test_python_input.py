"""What programs pass to an estimator gives the result of the same data in a file, or an error."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import is_classifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from psartm import ARTM, InputError, LabeledLDA, PsartmWarning, load
from psartm.storage.corpus_file import Corpus

T = ["cat dog", "cat vet", "tax law"]
WORDS = {"cat", "dog", "vet", "tax", "law"}


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"Text": T}),
        pd.DataFrame({"text": T, "title": ["On cats", "Vets", "The law"], "year": [1, 2, 3]}),
        pd.DataFrame({"text": pd.Categorical(T)}),
        pd.DataFrame({"text": T})["text"],
        pa.table({"text": T}),
        np.array(T)[:, None],
        np.array(T, object)[:, None],
        [{" TEXT ": text, "source": "a web page"} for text in T],
    ],
    ids=range(8),
)
def test_texts_in_any_container_give_the_model_of_a_list(data):
    model = ARTM(2).fit(data)
    wanted = ARTM(2).fit(T)

    assert model.model_.vocabulary.tokens == wanted.model_.vocabulary.tokens
    np.testing.assert_array_equal(model.transform(data), wanted.transform(T))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pd.DataFrame({"abstract": T}), "text_field': 'abstract'"),
        (pd.DataFrame({"abstract": T, "tags": [["a"]] * 3}), "text_field': 'abstract'"),
        (pd.DataFrame({"doc": ["a", "b"], "cat": [2, 0], "tax": [0, 3]}), "'doc'.*the index"),
        (pd.DataFrame(T), "text_field': '0'"),
        (np.array([T, T]).T, "2 columns of texts"),
        ([[text] for text in T], "whole texts"),
        ([[(0, 1)], [(-1, 2)]], "word number"),
        ([[(10**12, 1)]], "word number"),
    ],
    ids=range(8),
)
def test_texts_that_would_be_taken_for_words_are_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        ARTM(2).fit(data)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_missing_text_is_an_empty_document(missing, dtype):
    texts = pd.Series([missing, *T, missing], dtype=dtype)

    for data in pd.DataFrame({"text": texts, "n": range(5)}), texts, list(texts):
        model = ARTM(2).fit(data)
        assert set(model.vocabulary_) == WORDS
        assert model.infer(data).flags.tolist() == ["no_known_words", "", "", "", "no_known_words"]


def test_a_frame_gives_the_corpus_of_its_file(tmp_path):
    days = pd.to_datetime(["2024-03-05", None, "2023-12-31"])
    frame = pd.DataFrame({"Key": [7, 8, 9], "Body": T, "Tags": ["a; b", None, "b"], "Day": days})
    frame.to_csv(tmp_path / "a.csv", index=False)
    options = {"id_field": "key", "text_field": "body", "label_field": "tags", "date_field": "day"}

    for name, data in ("frame", frame), ("file", tmp_path / "a.csv"):
        ARTM(2, input_options=options, run_folder=tmp_path / name).fit(data)

    with Corpus(tmp_path / "frame/corpus.h5") as ours, Corpus(tmp_path / "file/corpus.h5") as its:
        assert (ours.fingerprint, ours.cards(0)) == (its.fingerprint, its.cards(0))
        dates = {card.id: card.date for card in ours.cards(0)}
        assert dates == {"7": "2024-03-05", "8": "", "9": "2023-12-31"}
        assert ours.vocabulary.tokens[ours.vocabulary.span("tags")] == ["b", "a"]


def test_fields_of_lists_are_modalities_without_an_option():
    records = [{"text": text, "labels": [text[:3]]} for text in T]
    lists = [{"words": text.split(), "tags": ["x"]} for text in T]

    for data in records, pd.DataFrame(records):
        assert ARTM(2).fit(data).predict_tokens(["tax law"], "labels")[0][0][0] == "tax"
    assert ARTM(2).fit(lists).infer([{"words": ["cat"]}]).flags == [""]


def test_a_frame_without_the_models_field_is_refused():
    named = ARTM(2, input_options={"text_field": "body"}).fit(pd.DataFrame({"body": T}))
    named.input_options = None

    with pytest.raises(InputError, match="no field 'body'"):
        named.transform(pd.DataFrame({"text": T}))
    for other in {"abstract": T}, {"tokens": [["cat"]]}:
        with pytest.raises(InputError, match="no field 'text'"):
            ARTM(2).fit(T).transform(pd.DataFrame(other))


def test_texts_and_a_bare_matrix_are_not_mixed_in_silence():
    matrix = CountVectorizer().fit_transform(T)
    of_texts = ARTM(2).fit(T)
    of_matrix = ARTM(2).fit(matrix)

    for method in of_texts.transform, of_texts.partial_fit:
        with pytest.warns(PsartmWarning, match="order of `vocabulary_`"):
            method(matrix)
    for method in of_matrix.transform, of_matrix.partial_fit:
        with pytest.raises(InputError, match="bare matrix"):
            method(T)
    with pytest.warns(PsartmWarning, match="knows no word of any document"):
        of_matrix.transform([text.split() for text in T])


def test_gensims_pairs_are_counts():
    pairs = [[], [(0, 2), (1, 1)], [(2, 3.0)]]
    matrix = np.array([[0, 0, 0], [2, 1, 0], [0, 0, 3]])

    model = ARTM(2).fit(iter(pairs))

    np.testing.assert_array_equal(model.components_, ARTM(2).fit(matrix).components_)
    for new in [(0, 2), (1, 1)], [(0, 2), (1, 1), (9, 4)]:
        np.testing.assert_array_equal(model.transform([new]), model.transform(matrix[1:2]))


def test_stop_words_may_be_listed(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(T))

    for data in T, tmp_path / "a.txt":
        model = ARTM(1, input_options={"stop_words": ["cat", "dog"]}).fit(data)
        assert set(model.vocabulary_) == {"vet", "tax", "law"}


def test_y_is_ignored_by_artm_as_the_docs_say():
    with_y = ARTM(2).fit(T, ["pet", "pet", "gov"])

    np.testing.assert_array_equal(with_y.components_, ARTM(2).fit(T).components_)
    assert "ignore it" in ARTM.fit.__doc__
    assert '"label_field"' in Path(__file__).parents[1].joinpath("docs/python.md").read_text()


def test_labeled_lda_is_a_classifier_with_sorted_classes():
    y = ["pet", "pet", "gov"]

    model = LabeledLDA().fit(T, y)

    assert (model.classes_.tolist(), is_classifier(model)) == (["gov", "pet"], True)
    assert roc_auc_score(y, model.predict_proba(T)[:, 1]) == 1
    assert cross_val_score(model, T * 4, y * 4, cv=2, scoring="roc_auc").tolist() == [1, 1]


@pytest.mark.parametrize(
    "y", [[10, 10, 2], [10.0, 10.0, 2.0], [True, True, False], ["9", "9", "10"]]
)
@pytest.mark.parametrize("in_frame", [False, True])
def test_labels_keep_their_type_in_a_file(tmp_path, y, in_frame):
    data = (pd.DataFrame({"text": T, "labels": y}),) if in_frame else (T, np.array(y))
    LabeledLDA(run_folder=tmp_path / "run").fit(*data).save(tmp_path / "model.h5")

    for model in load(tmp_path / "run"), load(tmp_path / "model.h5"):
        assert repr(model.classes_.tolist()) == repr(sorted(set(y)))
        assert repr(model.predict(T).tolist()) == repr(y)
        assert repr(model.ranked_labels(T)[0][0][0]) == repr(y[0])
        assert model.score(T, y) == 1


@pytest.mark.parametrize(("first", "then"), [(float, int), (int, float)])
def test_equal_numbers_are_one_label(first, then):
    y = np.array([1, 1, 2])
    model = LabeledLDA().fit(T, y.astype(first))

    assert model.score(T, y.astype(then)) == 1
    assert model.partial_fit(T, y.astype(then)).classes_.tolist() == [1, 2]

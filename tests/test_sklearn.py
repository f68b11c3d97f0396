import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from psartm import ARTM, GCTM, LDA, LSA, AuthorTopic, LabeledLDA, PsartmWarning, StreamingLDA, load
from psartm.estimators import inputs
from tests.planted import plant
from tests.test_estimator import COUNTS, TEXTS

OTHERS = [
    LDA(2, method="vb", passes=2),
    StreamingLDA(2),
    GCTM(2),
    LSA(1, passes=2),
]
SAMPLERS = [LDA(2, passes=2), AuthorTopic(2, passes=2), LabeledLDA(passes=2)]


@parametrize_with_checks([ARTM(2, passes=2)])
def test_scikit_learns_own_checks(estimator, check):
    with warnings.catch_warnings(
        action="ignore", category=PsartmWarning
    ):  # Its data has no topics.
        check(estimator)


@pytest.mark.slow
@parametrize_with_checks(OTHERS)
def test_scikit_learns_own_checks_of_the_other_families(estimator, check):
    test_scikit_learns_own_checks(estimator, check)


@pytest.mark.slow
@parametrize_with_checks(SAMPLERS)
def test_scikit_learns_own_checks_of_the_samplers(estimator, check, monkeypatch):
    """The one exception: the checks feed fractions, which a sampler refuses. They are rounded."""
    exact = inputs.counts_of_matrix

    def rounded(data):
        counts = exact(data)
        return counts._replace(matrix=counts.matrix.ceil())

    monkeypatch.setattr(inputs, "counts_of_matrix", rounded)
    test_scikit_learns_own_checks(estimator, check)


def test_a_pipeline_classifies_and_survives_pickle():
    classes = plant().thetas.argmax(axis=1)
    pipeline = make_pipeline(CountVectorizer(), ARTM(4), LogisticRegression(C=100))

    again = pickle.loads(pickle.dumps(pipeline.fit(TEXTS, classes)))

    assert again.score(TEXTS, classes) > 0.85
    np.testing.assert_array_equal(again.predict_proba(TEXTS), pipeline.predict_proba(TEXTS))


def test_a_grid_search_finds_the_planted_number_of_topics():
    search = GridSearchCV(ARTM(), {"n_topics": [1, 2, 4]}, cv=2).fit(TEXTS)

    assert search.best_params_ == {"n_topics": 4}


def test_frames_go_in_and_come_out_labelled():
    frame = pd.DataFrame({"body": TEXTS, "kind": [["x"], ["y"]] * 60}, index=range(5, 125))
    model = ARTM(4, input_options={"text_field": "body", "label_field": "kind"})

    theta = model.set_output(transform="pandas").fit_transform(frame)

    assert (list(theta.index), list(theta)) == (list(frame.index), [f"topic_{t}" for t in range(4)])
    assert set(model.phi("kind").index) == {"x", "y"}
    assert model.top_words(3)[1].to_dict() == model.phi().idxmax().to_dict()


def test_a_callback_sees_each_pass_and_can_end_the_training():
    seen = []

    stopped = ARTM(4, callbacks=[seen.append, lambda done: done.number == 3]).fit(COUNTS)

    assert [done.scores for done in seen] == stopped.history_
    np.testing.assert_array_equal(stopped.components_, ARTM(4, passes=3).fit(COUNTS).components_)


def test_a_run_folder_is_resumed(tmp_path):
    seen = []
    ARTM(4, passes=2, run_folder=tmp_path / "run").fit(TEXTS)

    model = ARTM(4, passes=5, run_folder=tmp_path / "run", callbacks=[seen.append]).fit(TEXTS)

    assert [done.number for done in seen] == [3, 4, 5]
    np.testing.assert_array_equal(model.components_, ARTM(4, passes=5).fit(TEXTS).components_)


def test_a_tokenizer_function_is_used_and_must_be_given_again_after_loading(tmp_path):
    model = ARTM(1, tokenizer=list).fit(["aB", "Bc"])
    model.save(tmp_path / "model.h5")

    assert set(model.vocabulary_) == {"a", "B", "c"}
    assert load(tmp_path / "model.h5", tokenizer=list).infer(["a"]).flags == [""]
    with pytest.raises(ValueError, match="give it again"):
        load(tmp_path / "model.h5").transform(["a"])


def test_a_matrix_in_a_vectorizers_order_is_refused():
    model = ARTM(4, passes=2, input_options={"min_df": 1, "max_df": 1.0}).fit(TEXTS)
    in_order = CountVectorizer(vocabulary=model.vocabulary_).transform(TEXTS)

    with pytest.raises(ValueError, match="look alphabetical"):
        model.transform(CountVectorizer().fit_transform(TEXTS))
    with pytest.warns(PsartmWarning, match="order of `vocabulary_`"):
        np.testing.assert_array_equal(model.transform(in_order), model.transform(TEXTS))

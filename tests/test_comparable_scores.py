"""Scores that can be compared between vocabularies."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from psartm import ARTM
from tests import planted
from tests.tiers import slow

COUNTS = planted.plant(documents=200).counts
WORDS = [f"w{word}" for word in range(COUNTS.shape[1])]
TEXTS = [" ".join(np.repeat(WORDS, counts)) for counts in COUNTS]
RARE = [WORDS[word] for word in np.argsort(COUNTS.sum(axis=0))[:-8]]
ALL = {"min_df": 1, "max_df": 1.0, "stop_words": ["none"]}


@pytest.mark.parametrize(
    "cuts",
    [
        [{"max_words": 5}, {"max_words": 15}],
        slow([{"min_df": 45}, {"min_df": 25}]),
        slow([{"stop_words": RARE}, {"stop_words": RARE[:-10]}]),
        slow([{"max_df": 0.1}, {"max_df": 0.3}]),
    ],
    ids=["max_words", "min_df", "stop_words", "max_df"],
)
def test_a_search_prefers_the_vocabulary_that_keeps_more_of_the_planted_words(cuts):
    grid = {"input_options": [ALL | cut for cut in cuts] + [ALL]}

    search = GridSearchCV(ARTM(4, passes=8), grid, cv=2, refit=False).fit(TEXTS)

    assert search.cv_results_["rank_test_score"].tolist() == [3, 2, 1]


def test_unknown_words_lower_the_score_by_the_formula():
    model = ARTM(4, passes=8, input_options=ALL).fit(TEXTS)
    known = -np.log(model.evaluate(TEXTS).perplexity)
    share = COUNTS.sum() / (COUNTS.sum() + 3 * len(TEXTS))
    wanted = np.log(share) + share * known + (1 - share) * np.log(0.5 / COUNTS.sum())

    assert model.score(TEXTS) == pytest.approx(known)
    assert model.score([f"{text} new new 42" for text in TEXTS]) == pytest.approx(wanted)


def test_the_gain_compares_the_vocabularies_of_a_vectorizer():
    def gain(pipeline, X, y=None):
        return pipeline[-1].evaluate(pipeline[:-1].transform(X)).gain

    pipeline = make_pipeline(CountVectorizer(), ARTM(4, passes=8))
    grid = {"countvectorizer__max_features": [5, 15, 60]}

    search = GridSearchCV(pipeline, grid, scoring=gain, cv=2, refit=False).fit(TEXTS)

    assert search.cv_results_["rank_test_score"].tolist() == [3, 2, 1]
    assert abs(ARTM(1).fit(COUNTS).evaluate(COUNTS).gain) < 0.05 * search.best_score_

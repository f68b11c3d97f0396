"""Stability, on planted topics that must recur and on noise that must not."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psartm import ARTM, LSA, InputError, load
from psartm.analysis.stability import stability
from tests import planted
from tests.given_topics import with_topics


def test_planted_topics_recur_and_topics_of_noise_do_not():
    counts = planted.plant(documents=400, words=100, topics=3).counts
    noise = np.random.default_rng(0).multinomial(30, np.full(400, 1 / 400), 400)

    real = ARTM(3, passes=15).fit(counts).stability(counts, seeds=2)
    by_chance = ARTM(6, passes=15).fit(noise).stability(noise, seeds=2)

    assert (real.lowest > 0.9).all()
    assert (by_chance.recurs == 0).all()


class Cells:
    """Four kinds of cell. Of each one's counts, 90% are those that all kinds have."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.common = np.append(1 / np.arange(1, 201), np.zeros(80))
        self.common /= self.common.sum()
        markers = np.c_[np.zeros((4, 200)), np.eye(4).repeat(20, axis=1) / 20]
        self.kinds = 0.9 * self.common + 0.1 * markers
        counts = self.random.multinomial(1000, self.kinds.repeat(10, axis=0))
        self._model = ARTM(2, passes=1).fit(counts).model_

    def model(self, topics, tokens=20_000):
        """The topics, with the errors of an estimate from so many tokens each."""
        return with_topics(self._model, self.random.multinomial(tokens, topics))

    def stability(self, ours, theirs, **options):
        rows = stability(self.model(ours, **options), [self.model(theirs, **options)])
        return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def cells():
    return Cells()


def test_distinct_topics_recur_although_they_share_most_of_their_words(cells):
    unit = cells.kinds / np.linalg.norm(cells.kinds, axis=1, keepdims=True)

    found = cells.stability(cells.kinds, cells.kinds[::-1])

    assert (unit @ unit.T).min() > 0.98
    assert (found.stability > 0.8).all()
    assert not found.duplicate.any()


def test_shared_words_do_not_make_other_topics_look_the_same(cells):
    found = cells.stability(cells.kinds[:3], cells.kinds[1:])

    assert found.recurs.tolist() == [0, 1, 1]
    assert found.stability[0] < 0.1


@pytest.mark.parametrize("tokens", [20_000, 10**12])
def test_copies_are_not_stable_whether_of_the_frequencies_or_of_a_topic(cells, tokens):
    topics = np.array([cells.kinds.mean(axis=0)] * 3 + [cells.kinds[0]] * 2 + [cells.kinds[1]])

    found = cells.stability(topics, topics, tokens=tokens)

    assert (found.stability[:5] < 0.4).all()
    assert found.duplicate.tolist() == [True] * 5 + [False]
    assert found.recurs.tolist() == [0] * 5 + [1]


def test_two_topics_that_a_rerun_has_joined_do_not_share_it_as_their_partner(cells):
    joined = np.array([cells.kinds[:2].mean(axis=0), *cells.kinds[2:]])

    found = cells.stability(cells.kinds, joined)

    assert found.stability[:2].min() == 0
    assert found.recurs[2:].tolist() == [1, 1]


def test_each_training_of_an_updated_run_is_repeated_on_a_sample(psartm, papers):
    psartm("train old.jsonl -o run --topics 6 --passes 3 --seed 5")
    psartm("edit run -o edited --drop-word w1")
    psartm("update edited new.jsonl -o later --passes 2")

    found = psartm("stability later --seeds 1 --json").json

    [path] = Path("later/reruns").iterdir()
    first, edit, update = load(path).model_.steps
    assert (first.corpus.documents, first.passes, first.settings["train"]["seed"]) == (72, 3, 6)
    assert (update.corpus.documents, update.passes, update.settings["train"]["seed"]) == (56, 2, 6)
    assert edit.changes.drop_words == ["w1"]
    path.unlink()
    assert load("later").stability(seeds=1).to_dict("records") == found


def test_a_merged_topic_is_compared_with_a_merge_of_the_other_models_topics(psartm, papers):
    psartm("train old.jsonl -o run --topics 4")
    psartm("edit run -o edited --merge 0,1,2 --name 0=Three")
    psartm("update edited new.jsonl -o later")

    for run in "edited", "later":
        found = psartm(f"stability {run} --seeds 1 --json").json
        assert min(topic["stability"] for topic in found) > 0.8
    assert "[Three]" in psartm("stability edited --seeds 1").out


@pytest.mark.slow
@pytest.mark.parametrize("family", ["lda", "author_topic", "labeled_lda", "streaming_lda", "gctm"])
def test_every_family_is_repeated_through_an_edit_and_an_update(psartm, papers, graph, family):
    more = [f"--set=model.graph={graph}"] * (family == "gctm")
    psartm(f"train old.jsonl -o run --modality tag --family {family} --topics 4 --passes 5", *more)
    psartm("edit run -o edited --merge 1,2 --drop-word w1")
    psartm("update edited new.jsonl -o later --passes 2")

    found = psartm("stability later --seeds 1 --json").json

    assert len(found) == 3
    assert max(topic["stability"] for topic in found) > 0.5


def test_it_is_refused_without_all_the_documents(psartm, refused, papers):
    psartm("train old.jsonl -o run --topics 2 --passes 1")
    psartm("update run new.jsonl -o later --passes 1")
    shutil.rmtree("run")

    assert refused("stability later").is_refusal("every corpus")
    assert refused("stability later/model.h5").is_refusal("every corpus")
    with pytest.raises(InputError, match="as X"):
        load("later/model.h5").stability()
    with pytest.raises(InputError, match="probabilities"):
        LSA(2).fit(papers.counts).stability(papers.counts)

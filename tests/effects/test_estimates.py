"""The shares and their intervals, against planted answers and plain formulas."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.answers.planted_effects import YEARS, Case, by_year, measured, plant, trained
from psartm import ARTM, LDA, LSA, InputError, PsartmWarning, StreamingLDA

TOPICS = 8


@pytest.fixture(scope="module")
def planted():
    return plant(0, Case(120, "by year"))


@pytest.fixture(scope="module")
def model(planted):
    return trained(planted)


def shares_of(frame):
    return frame["share"].to_numpy().reshape(frame["topic"].nunique(), -1).T


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        Case(100),
        Case(200, per_source=10),
        Case(600, "short"),
        Case(100, n_huge=5),
        Case(100, n_states=40),
    ],
    ids=["independent", "clustered", "titles", "huge", "codes"],
)
def test_intervals_cover_planted_shares(case):
    samples = [plant(seed, case) for seed in range(6)]

    covered, _ = np.mean([measured(trained(own), own) for own in samples], axis=0)

    assert 0.93 <= covered <= 0.97


def test_without_their_sources_flat_topics_seem_to_have_trends():
    naive = clustered = 0
    for seed in range(4):
        flat = plant(seed, Case(200, per_source=20), is_flat=True)
        model = trained(flat)
        alone = model.effects("year", flat.counts, fields=flat.fields, slopes=True)
        naive += (alone["trend"] != "").sum()
        clustered += (by_year(model, flat, slopes=True)["trend"] != "").sum()

    assert naive >= 16  # Of 32.
    assert clustered <= 3


def test_a_large_prior_is_not_shown_as_history(planted, model):
    topics = model.model_.topics._replace(prior=np.full(TOPICS, 5, np.float32))
    smoothed = ARTM.of(replace(model.model_, topics=topics))

    _, absent = measured(smoothed, planted)

    thetas = smoothed.transform(planted.counts)[:, 0]
    assert absent < 0.1
    assert thetas[planted.years < 2004].mean() > 0.4 * thetas[planted.years >= 2004].mean()


@pytest.mark.parametrize(
    "estimator",
    [ARTM(8, e_step="sparse", passes=10), LDA(8, method="gibbs", passes=20), StreamingLDA(8)],
    ids=["sparse", "gibbs", "stream"],
)
def test_other_families_find_the_planted_shares(planted, estimator):
    model = estimator.fit(planted.counts)

    shares = shares_of(model.effects("year", planted.counts, fields={"year": planted.years}))

    # The topics may be mixed up, so the words that the shares imply are compared.
    ours = shares @ model.components_
    truth = planted.shares @ planted.topics
    changes = [(words - words.mean(axis=0)).ravel() for words in (ours, truth)]
    assert np.corrcoef(changes)[0, 1] > 0.6
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)


@pytest.mark.filterwarnings("ignore:.*has shaped the topics")
def test_a_label_does_not_enter_its_own_comparison():
    random = np.random.default_rng(0)
    planted = plant(0, Case(60, "short"))
    texts = [[f"w{w}" for w in np.repeat(np.arange(len(n)), n)] for n in planted.counts]
    records = [{"text": text, "venue": "ab"[random.integers(2)]} for text in texts]
    model = ARTM(4, input_options={"modality": "venue"}).fit(records)
    venues = np.array([record["venue"] for record in records])

    found = model.effects("venue", records)

    assert np.abs(model.transform(records) - model.transform(texts)).max() > 0.02
    assert found.equals(model.effects("venue", texts, fields={"venue": venues}))


@pytest.mark.parametrize("spelled", ["g{}".format, float, "{}-06-01".format])
def test_a_control_removes_a_difference_that_it_explains(planted, model, spelled):
    is_early = (
        np.random.default_rng(0).random(len(planted.years)) < (planted.years < 2004) * 0.7 + 0.15
    )
    fields = {"venue": np.where(is_early, "a", "b"), "when": list(map(spelled, planted.years))}

    plain, held = (
        model.effects("venue", planted.counts, fields=fields, controls=own, topics=[0])
        for own in ([], "when")
    )

    assert plain["high"][0] < plain["low"][1]
    assert held["low"].max() < held["high"].min()


def test_only_real_changes_get_a_trend(planted, model):
    shuffled = np.random.default_rng(0).permutation(planted.years)

    real, chance = (
        model.effects("year", planted.counts, fields={"year": years}, slopes=True)
        for years in (planted.years, shuffled)
    )

    truth = np.polyfit(range(YEARS), planted.shares, 1)[0]
    assert real["course"][0].startswith("rose from 0")
    assert f"in {2000 + planted.shares[:, 0].argmax()}, then fell" in real["course"][0]
    assert ((real["low"] < truth) & (truth < real["high"])).sum() >= TOPICS - 1
    assert set(chance["trend"]) == {""}


def test_threads_do_not_change_the_result(planted, model):
    one, three = (
        ARTM.of(model.model_)
        .set_params(n_threads=n)
        .effects("y", planted.counts, fields={"y": planted.years})
        for n in (1, 3)
    )

    assert one.equals(three)


def test_documents_that_cannot_count_are_left_out_aloud(planted, model):
    counts = planted.counts[:6] * (np.arange(6) != 0)[:, None]

    with pytest.warns(PsartmWarning, match="2 of 6 documents are left out"):
        found = model.effects(
            "v", counts, fields={"v": ["a", "a", "a", "a", "b", np.nan]}, topics=[1]
        )

    assert found["documents"].tolist() == [3, 1]
    assert found.loc[1, ["low", "high"]].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"by": "yaer"}, "No document has the field 'yaer'. They have: 'year', 'era'"),
        ({"by": "year", "controls": ["YEAR"]}, "control of itself"),
        ({"by": "era", "controls": ["year"]}, "cannot be told apart"),
        ({"by": "era", "slopes": True}, "Slopes need"),
        ({"by": "era", "period": "year"}, "needs dates"),
        ({"by": "year", "period": "month"}, "does not tell its month"),
        ({"by": "year", "period": "decade"}, "day, week, month or year"),
        ({"by": "year", "topics": [TOPICS]}, "numbered 0 to"),
        ({"by": "year", "fields": {"year": [1, 2]}}, "2 values for 1,200 documents"),
    ],
)
def test_a_question_without_an_answer_is_refused(planted, model, arguments, cause):
    fields = {"year": planted.years, "era": np.where(planted.years < 2005, "old", "new")}

    with pytest.raises(InputError, match=cause):
        model.effects(X=planted.counts, **{"fields": fields} | arguments)


def test_a_few_documents_prove_nothing():
    texts = ["cat dog", "cat dog", "tax law", "tax law"]
    model = ARTM(2).fit(texts)
    fields = {"n": [1, 2, 3, 4], "v": ["a", "a", "b\ud800", "b\ud800"]}

    shares = model.effects("v", texts, fields=fields)
    slopes = model.effects("n", texts, fields=fields, min_documents=1, slopes=True)

    assert (shares["high"] - shares["low"]).min() > 0.3
    assert set(slopes["trend"]) == {""}
    with pytest.raises(InputError, match="a word that the model knows"):
        model.effects("v", ["zebra"] * 4, fields=fields)


def test_lsa_has_no_shares(planted):
    with pytest.raises(InputError, match="probabilities"):
        LSA(2).fit(planted.counts[:50]).effects("year", planted.counts[:50])

"""The shares and their intervals, against planted answers and plain formulas."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from benchmarks.planted_effects import TOPICS, YEARS, measured, plant, trained
from psartm import ARTM, LDA, LSA, InputError, PsartmWarning, StreamingLDA
from psartm.analysis.effects import regression
from psartm.analysis.effects.fields import Field


@pytest.fixture(scope="module")
def planted():
    return plant(0, 120, "by year")


@pytest.fixture(scope="module")
def model(planted):
    return trained(planted)


def shares_of(frame):
    return frame["share"].to_numpy().reshape(frame["topic"].nunique(), -1).T


def levels_of(values, least=1, **options):
    (field := Field("x")).add(values)
    return field.levels(np.ones(len(values), bool), least, **options)


@pytest.mark.slow
def test_intervals_cover_planted_shares_and_an_absent_topic_stays_absent():
    samples = [plant(seed, 100, lengths) for seed in range(5) for lengths in ("mixed", "by year")]

    covered, absent, by_mean_theta = np.mean([measured(trained(p), p) for p in samples], axis=0)

    assert 0.93 <= covered <= 0.97
    assert absent < 0.02 < by_mean_theta


def test_a_large_prior_is_not_shown_as_history(planted, model):
    topics = model.model_.topics._replace(prior=np.full(TOPICS, 5, np.float32))
    smoothed = ARTM.of(replace(model.model_, topics=topics))

    _, absent, by_mean_theta = measured(smoothed, planted)

    assert absent < 0.1 < 0.4 < by_mean_theta


@pytest.mark.parametrize(
    "estimator",
    [ARTM(8, e_step="sparse", passes=10), LDA(8, method="gibbs", passes=20), StreamingLDA(8)],
    ids=["sparse", "gibbs", "stream"],
)
def test_other_families_find_the_planted_shares(planted, estimator):
    model = estimator.fit(planted.counts)

    shares = shares_of(model.effects("year", planted.counts, fields={"year": planted.years}))

    # The topics may be mixed up, so the words that the shares imply are compared.
    ours, truth = shares @ model.components_, planted.shares @ planted.topics
    changes = [(words - words.mean(axis=0)).ravel() for words in (ours, truth)]
    assert np.corrcoef(changes)[0, 1] > 0.6
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)


def test_a_label_does_not_enter_its_own_comparison():
    random, planted = np.random.default_rng(0), plant(0, 60, "short")
    texts = [[f"w{w}" for w in np.repeat(np.arange(len(n)), n)] for n in planted.counts]
    records = [{"text": text, "venue": "ab"[random.integers(2)]} for text in texts]
    model = ARTM(4, input_options={"label_field": "venue"}).fit(records)
    venues = np.array([record["venue"] for record in records])

    found = model.effects("venue", records)

    assert np.abs(model.transform(records) - model.transform(texts)).max() > 0.1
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


def test_shares_and_errors_are_those_of_weighted_least_squares():
    random = np.random.default_rng(0)
    lengths, groups = random.integers(5, 50, 300), random.integers(3, size=300)
    control = random.random(300) + groups / 4
    tokens = random.multinomial(lengths, np.column_stack([control, 2 - control]) / 2).astype(float)
    blocks = [sparse.csr_array(part) for part in np.array_split(tokens, 4)]
    no_bias = [0 * block for block in blocks]

    fitted = regression.fit(
        levels_of(groups.tolist()), sparse.csr_array(control[:, None]), lengths, blocks, no_bias
    )

    x = np.column_stack([np.eye(3)[groups], control - np.average(control, weights=lengths)])
    x, y = x * np.sqrt(lengths)[:, None], tokens / np.sqrt(lengths)[:, None]
    weights = np.linalg.pinv(x)
    squares = (y - x @ weights @ y) ** 2 / (1 - np.diag(x @ weights))[:, None]
    np.testing.assert_allclose(fitted.shares.value, (weights @ y)[:3], rtol=1e-9)
    np.testing.assert_allclose(fitted.shares.error, np.sqrt(weights**2 @ squares)[:3], rtol=0.02)
    slope = np.polyfit(groups, (weights @ y)[groups], 1)[0]
    np.testing.assert_allclose(fitted.slopes.value, slope, rtol=1e-6)


def test_only_real_trends_are_called_rising_or_falling(planted, model):
    shuffled = np.random.default_rng(0).permutation(planted.years)

    real, chance = (
        model.effects("year", planted.counts, fields={"year": years}, slopes=True)
        for years in (planted.years, shuffled)
    )

    truth, is_marked = np.polyfit(range(YEARS), planted.shares, 1)[0], real["trend"] != ""
    assert real["trend"][0] == "rising"
    assert ((real["trend"] == "rising") == (truth > 0))[is_marked].all()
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


def test_thin_periods_are_pooled_and_full_ones_stand_alone():
    sizes = {1952: 4, 1961: 3, 1970: 5, 1980: 1, 2020: 30, 2021: 10, 2022: 40, 2024: 2}

    levels = levels_of([str(year) for year, n in sizes.items() for _ in range(n)], least=10)

    assert levels.names == ["1952 to 1980", "2020", "2021", "2022 to 2024"]
    assert levels.members.sum(axis=0).tolist() == [13, 30, 10, 42]


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (["10", 9, 9.0, "9.0", None, " "], ["9", "10"]),
        (["010", "9"], ["010", "9"]),
        ([True, False], ["false", "true"]),
        ([["b", "a", "a"], "b", []], ["a", "b"]),
        (["2024-01-30T10:00:00Z", "2024-01-31 09:00"], ["2024-01-30", "2024-01-31"]),
        (["2024-01-05", "2024-01-06", "2026-03-01"], ["2024-01", "2026-03"]),
        (["2023", "2024-03-05", "2024-04"], ["2023", "2024"]),
    ],
)
def test_the_values_decide_the_kind_of_a_field(values, names):
    assert levels_of(values).names == names


def test_many_numbers_become_ranges_and_rare_categories_one_level():
    ranges = levels_of([n / 4 for n in range(400)])
    categories = levels_of([f"c{n}" for n in [*range(600), *range(100, 600)]])

    assert (ranges.names[0], set(ranges.members.sum(axis=0))) == ("0 to 4.75", {20})
    assert (categories.names[0], categories.names[-1]) == ("c100", "(other)")
    assert categories.members.sum(axis=0).tolist() == [2] * 500 + [100]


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
    model, fields = ARTM(2).fit(texts), {"n": [1, 2, 3, 4], "v": ["a", "a", "b\ud800", "b\ud800"]}

    shares = model.effects("v", texts, fields=fields)
    slopes = model.effects("n", texts, fields=fields, min_documents=1, slopes=True)

    assert (shares["high"] - shares["low"]).min() > 0.3
    assert set(slopes["trend"]) == {""}
    with pytest.raises(InputError, match="a word that the model knows"):
        model.effects("v", ["zebra"] * 4, fields=fields)


def test_lsa_has_no_shares(planted):
    with pytest.raises(InputError, match="probabilities"):
        LSA(2).fit(planted.counts[:50]).effects("year", planted.counts[:50])

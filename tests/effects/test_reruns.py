"""Which findings survive reruns: with given topics, and with real trainings on planted ones."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from psartm import ARTM, InputError, load
from psartm.analysis.collection import streamed
from psartm.analysis.editing import edited
from psartm.analysis.effects import effects_of
from psartm.analysis.effects.question import Question
from psartm.analysis.parts import Lens
from psartm.estimators.fields import given_fields
from psartm.storage.lineage import Changes
from tests.given_topics import with_topics

YEARS = np.repeat(np.arange(2000, 2010), 60)
STEP = (YEARS - 2004.5) / 4.5  # From -1 to 1.
WORDS = 10  # Of each subject.


def documents_of(shares, length=40):
    """Each document is on one subject, in the proportions of these shares (documents, subjects)."""
    random = np.random.default_rng(0)
    evenly = np.arange(len(shares)) * (1 + 5**0.5) / 2 % 1
    subjects = (shares.cumsum(axis=1) < (evenly * shares.sum(axis=1))[:, None]).sum(axis=1)
    topics = np.eye(shares.shape[1]).repeat(WORDS, axis=1) / WORDS
    return random.multinomial(length, topics[subjects]), topics


class Planted:
    """Subject 0 rises, 1 falls, 2 rises and then falls, 3 does the reverse, and 4 is flat."""

    def __init__(self):
        hill = 1 - 2 * STEP**2
        moves = np.c_[STEP, -STEP, hill, -hill, 0 * STEP]
        self.counts, self.topics = documents_of(1 + 0.95 * moves)
        self.estimator = ARTM(2, passes=1).fit(self.counts)

    def model(self, topics):
        return with_topics(self.estimator.model_, topics)

    def effects(self, model, reruns, by="year"):
        fields = {"year": YEARS, "half": np.where(YEARS < 2005, "early", "late")}
        documents = streamed(Lens(model), self.estimator._documents(self.counts).chunks())
        others = reruns and [self.model(topics) for topics in reruns]
        return effects_of(documents, Question(by), given=given_fields(fields), reruns=others)


@pytest.fixture(scope="module")
def planted():
    return Planted()


def verdicts(effects):
    return [effects.survival.verdict(topic) for topic in range(len(effects.trends))]


@pytest.mark.parametrize("by", ["year", "half"])
def test_reruns_with_the_same_topics_in_another_order_change_nothing(planted, by):
    model = planted.model(planted.topics)

    found = planted.effects(model, [planted.topics[::-1], np.roll(planted.topics, 1, 0)], by)

    plain = planted.effects(model, None, by)
    np.testing.assert_allclose(found.survival.shares, plain.shares, atol=1e-6)
    expected = {
        "year": ["rising", "falling", "rose, then fell", "fell, then rose", ""],
        "half": ["higher in late than in early", "higher in early than in late", "", "", ""],
    }[by]
    assert found.survival.findings == expected
    assert verdicts(found) == [finding and "survives" for finding in expected]


def test_a_topic_without_a_partner_counts_as_absent(planted):
    topics = planted.topics
    sizes = topics @ planted.counts.sum(axis=0)
    joined = np.array([sizes[::2] @ topics[::2], topics[1], topics[3]])

    found = planted.effects(planted.model(topics), [topics, joined, topics])

    missing = "fails: no such topic in 1 of 3"
    assert verdicts(found) == [missing, "survives", missing, "survives", ""]
    slope, _, high, _ = (array[0] for array in found.slopes)
    between = slope**2 / 3
    variance = ((high - slope) / stats.norm.ppf(0.975)) ** 2 + between
    reach = stats.t.ppf(0.975, 3 * (variance / between) ** 2) * np.sqrt(variance)
    [row] = found.slope_rows([0])
    assert (row["low"], row["high"]) == pytest.approx((slope - reach, slope + reach), rel=1e-4)


def test_a_trend_that_comes_from_words_which_the_partner_lacks_is_not_confirmed(planted):
    rising, falling, hill, valley, flat = planted.topics
    ours = np.array([flat + 0.1 * rising, falling, hill + valley])
    theirs = np.array([flat, falling, hill + valley + 0.1 * rising])

    found = planted.effects(planted.model(ours), [theirs, ours])

    assert found.trends[0] == "rising"
    assert verdicts(found)[:2] == ["fails: 1 of 2 confirm it", "survives"]


def test_a_partners_difference_is_scaled_up_since_it_has_seen_most_of_the_documents(planted):
    rising, falling, hill, valley, flat = planted.topics
    ours = np.array([rising, falling, hill + valley + flat])
    theirs = np.array([rising + 0.1 * flat, falling, hill + valley + 1e-4 * flat])

    found = planted.effects(planted.model(ours), [theirs])

    difference = planted.effects(planted.model(theirs), None).shares.value - found.shares.value
    added = found.survival.shares.error**2 - found.shares.error**2
    assert difference[:, 0].min() > 0.05
    np.testing.assert_allclose(added[:, 0], (1.5 * difference[:, 0]) ** 2, rtol=1e-3)


def test_an_edit_is_no_difference_from_the_reruns(planted):
    topics = planted.topics + 0.01  # So the words of a dropped topic go to the others.
    model = edited(planted.model(topics), Changes(merge=[[0, 4]], drop=[2]))

    found = planted.effects(model, [topics[::-1]])

    assert found.survival.matched.tolist() == [1, 1, 1]
    np.testing.assert_allclose(found.survival.shares.high, found.shares.high, atol=0.01)
    assert verdicts(found)[:2] == ["survives"] * 2


def test_a_real_trend_survives_and_those_of_arbitrary_groups_of_subjects_do_not(psartm):
    """Three topics must share 24 small subjects, which nothing groups. So chance does."""
    small = 1 + 0.95 * np.outer(-STEP, np.resize([1, 1, -1], 24))
    counts, _ = documents_of(np.c_[24 * (1 + 0.6 * STEP), small])
    texts = [" ".join(np.repeat([f"w{word}" for word in range(250)], own)) for own in counts]
    papers = pd.DataFrame({"text": texts, "year": YEARS})
    papers.to_csv("papers.csv", index=False)
    psartm("train papers.csv -o run --topics 4 --max-df 1")
    is_real = load("run").top_words(1)[1].str.fullmatch(r"w\d").to_numpy()
    command = "effects run --by year --reruns 3"

    slopes = pd.DataFrame(psartm(f"{command} --slopes --json -o t.tex --figure f.svg").json)

    plain = pd.DataFrame(psartm("effects run --by year --slopes --json").json)
    assert (is_real.sum(), plain.trend[is_real].item()) == (1, "rising")
    assert (plain.trend[~is_real] != "").any()
    assert slopes.survives.tolist() == is_real.tolist()
    assert slopes[["slope", "trend"]].equals(plain[["slope", "trend"]])
    assert ((slopes.low <= plain.low) & (plain.high <= slopes.high)).all()
    assert (slopes.low * slopes.high > 0).tolist() == is_real.tolist()
    n_findings = (plain.trend != "").sum()
    assert f"1 of {n_findings} findings survive" in psartm(f"{command} -o t.csv").out
    assert pd.read_csv("t.csv").groupby("topic").survives.all().tolist() == is_real.tolist()
    for file in "t.tex", "f.svg":
        text = Path(file).read_text()
        assert (text.count("survives"), text.count("fails:")) == (1, n_findings - 1)

    in_run = load("run").effects("year", slopes=True, reruns=3)
    alone = load("run/model.h5").set_params(input_options={"max_df": 1})
    assert in_run.drop(columns="name").equals(slopes)
    assert alone.effects("year", papers, slopes=True, reruns=3).survives.equals(slopes.survives)


def test_a_wrong_question_is_refused_before_any_training(psartm, refused):
    Path("a.csv").write_text("text,kind\n" + "cat dog,pet\ntax law,state\n" * 10)
    psartm("train a.csv -o run --topics 2 --passes 2")

    assert refused("effects run --by knid --reruns 2").is_refusal("knid")
    assert refused("effects run --by kind --slopes --reruns 2").is_refusal("Slopes need")
    assert refused("effects run --by kind --set train.seed=1").is_refusal("--reruns")
    assert refused("effects run/model.h5 a.csv --by kind --reruns 2").is_refusal("every corpus")
    with pytest.raises(InputError, match="0 or more"):
        load("run").effects("kind", reruns=-1)
    assert not Path("run/reruns").exists()

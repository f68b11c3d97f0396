"""The words for a trend name its period, and agree with its chart."""

import re

import numpy as np
import pytest
from scipy import stats

from psartm.analysis.effects.intervals import Estimates, discoveries
from psartm.analysis.effects.trends import courses_of, in_words

YEARS = np.arange(1997, 2027)
PEAKED = "rose, then fell"
DIPPED = "fell, then rose"


@pytest.mark.parametrize(
    ("knots", "trend", "course"),
    [
        ({1997: 1, 2020: 7, 2026: 1}, PEAKED, "rose from 1997 to 2020, then fell to 2026"),
        ({1997: 1, 2003: 7, 2026: 2}, PEAKED, "rose from 1997 to 2003, then fell to 2026"),
        ({1997: 6, 2011: 1, 2026: 6}, DIPPED, "fell from 1997 to 2011, then rose to 2026"),
        ({1997: 1, 2026: 7}, "rising", "rose from 1997 to 2026"),
        ({1997: 7, 2026: 1}, "falling", "fell from 1997 to 2026"),
        ({1997: 1, 2025: 1, 2026: 9}, "rising", "rose from 1997 to 2026"),
        ({1997: 4, 2026: 4}, "", ""),
    ],
)
def test_the_words_follow_the_curve(pets, knots, trend, course):
    years = np.repeat(YEARS, 40)
    shares = np.interp(years, list(knots), list(knots.values())) / 100
    shares += np.tile([-0.005, 0.005], len(years) // 2)

    found = pets.effects("year", shares, {"year": years}, 1000, slopes=True).iloc[0]

    assert (found["trend"], re.sub(r"[\d.]+% in ", "", found["course"])) == (trend, course)
    named = [float(share) for share in re.findall(r"([\d.]+)%", found["course"])]
    assert named == pytest.approx([knots[int(y)] for y in re.findall(r"\d{4}", course)], abs=0.1)


def test_a_passing_dip_at_the_end_is_no_fall():
    values = np.array([[1, 1, 1, 1, 7, 7, 7, 7, 4, 6.0]]).T / 100
    reaches = np.array([[*[0.3] * 9, 1.5]]).T / 100  # The last level is too thin to show a rise.
    shares = Estimates(values, values - reaches, values + reaches, reaches / 2)

    [course] = courses_of(shares, np.full(10, 100), np.ones(1), np.zeros(1))

    assert in_words(course, values[:, 0], "at {}".format) == "rose from 1% at 0 to 6% at 9"


def curves(random, truth, error):
    """Noisy shares (L, T) with their intervals, and the slopes and p-values of their lines."""
    values = truth + error * random.standard_normal(truth.shape)
    offsets = np.arange(len(truth)) - (len(truth) - 1) / 2
    slopes = offsets @ values / (offsets @ offsets)
    p_values = 2 * stats.norm.sf(np.abs(slopes) * np.linalg.norm(offsets) / error)
    shares = Estimates(values, values - 1.96 * error, values + 1.96 * error, 0 * values + error)
    return shares, np.full(len(truth), 100), slopes, p_values


def test_flat_topics_get_a_trend_in_at_most_one_collection_of_twenty():
    random = np.random.default_rng(0)
    samples = [curves(random, np.full((12, 20), 0.05), 0.01) for _ in range(600)]

    n_false = sum(any(course.trend for course in courses_of(*own)) for own in samples)

    assert 10 < n_false <= 30


def test_a_collapse_is_seen_through_noise_and_a_steady_rise_is_not_called_one():
    random = np.random.default_rng(0)
    collapse = np.interp(YEARS, [1997, 2020, 2026], [0.01, 0.07, 0.01])
    steady = np.linspace(0.01, 0.07, len(YEARS))

    fallen, risen = (
        [course.trend for course in courses_of(*curves(random, np.tile(own, (200, 1)).T, 0.007))]
        for own in (collapse, steady)
    )

    assert fallen.count("rose, then fell") >= 195
    assert risen.count("rising") >= 195


@pytest.mark.parametrize("n_levels", [2, 3, 7, 30])
def test_a_rising_or_falling_curve_ends_on_that_side_of_its_start(n_levels):
    random = np.random.default_rng(n_levels)
    walks = 0.5 + 0.02 * random.standard_normal((n_levels, 500)).cumsum(axis=0)
    shares, *others = curves(random, walks, 0.005)

    courses = courses_of(shares, *others)

    for values, course in zip(shares.value.T, courses, strict=True):
        words = in_words(course, values, "at {}".format)
        assert bool(words) == bool(course.trend)
        assert list(course.stops) == sorted(set(course.stops))
        if side := {"rising": 1, "falling": -1}.get(course.trend):
            assert side * (values[-1] - values[0]) > 0, words
    assert {"rising", "falling"} <= {course.trend for course in courses}


@pytest.mark.parametrize("power", [1, 3, 9])
def test_discoveries_are_those_of_scipy(power):
    p_values = np.random.default_rng(power).random(200) ** power

    found = discoveries(p_values, 0.05)

    assert found.tolist() == (stats.false_discovery_control(p_values) < 0.05).tolist()

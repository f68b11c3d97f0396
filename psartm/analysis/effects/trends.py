"""The course of each topic's share over ordered levels, in words that agree with its chart.

A slope alone misleads: a share that rose for decades and has just collapsed still has a rising
line. So the curve is also searched for *moves*, which are clear and large rises or falls.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from psartm.analysis.effects.intervals import CRITICAL, Estimates, discoveries

RISING = "rising"
FALLING = "falling"
PEAKED = "rose, then fell"
DIPPED = "fell, then rose"
WAVERING = "up and down"
TRENDS = RISING, FALLING, PEAKED, DIPPED, WAVERING

# A topic has a trend if its slope is clear, or else if two stretches of its curve differ beyond
# all doubt. Flat topics may be given one at a rate of 5%. The two tests share less than that,
# because their p-values are only approximate.
RATE_OF_SLOPES = 0.035
RATE_OF_STRETCHES = 0.005
CLEAR = 2.2  # Two stretches differ clearly if they stay apart by this many errors of each.
LEAST_MOVE = 1 / 3  # A move covers this part of the curve's range.
LEAST_TURN = 1 / 2  # A smaller move against the slope is only a setback, if more follows.
MOST_MOVES = 4  # More are not listed.
TOPICS_AT_ONCE = 1024


class Course(NamedTuple):
    """What one topic's share does."""

    trend: str = ""  # One of TRENDS, or empty if no change is clear.
    stops: Sequence[int] = ()  # The levels at which its moves begin and end.


class _Stretches(NamedTuple):
    """S runs of neighbouring levels. Thin levels tell little alone, but much together."""

    firsts: np.ndarray  # (S,)
    lasts: np.ndarray  # (S,), in rising order.
    means: np.ndarray  # (S, T)
    below: np.ndarray  # (S, T): the standard error toward a lower share.
    above: np.ndarray  # (S, T)


def courses_of(
    shares: Estimates, sizes: np.ndarray, slopes: np.ndarray, p_values: np.ndarray
) -> list[Course]:
    """The course of each topic. `sizes` (L,) are the levels' numbers of documents."""
    is_sloped = discoveries(p_values, RATE_OF_SLOPES)
    directions = np.where(is_sloped, np.sign(slopes), 0).astype(int)
    courses = []
    for first in range(0, len(slopes), TOPICS_AT_ONCE):
        topics = slice(first, first + TOPICS_AT_ONCE)
        own = Estimates._make(array[:, topics] for array in shares)
        stretches = _stretches(own, sizes)
        does_vary = _differ_beyond_doubt(stretches, len(slopes))
        for t, direction in enumerate(directions[topics].tolist()):
            if direction or does_vary[t]:
                curve = Estimates._make(array[:, t] for array in own)
                courses.append(_course(curve, list(_moves(stretches, t)), direction))
            else:
                courses.append(Course())
    return courses


def in_words(course: Course, shares: np.ndarray, place: Callable[[int], str]) -> str:
    """Such as "rose from 1% in 1997 to 7% in 2020, then fell to 1% in 2026".

    `shares` is the topic's (L,), and `place` gives the words for a level.
    """

    def point(level: int) -> str:
        return f"{_percent(shares[level])} {place(level)}"

    def verb(start: int, end: int) -> str:
        return "rose" if shares[end] > shares[start] else "fell"

    if not course.stops:
        return ""
    moves = list(pairwise(course.stops))
    if len(moves) > MOST_MOVES:
        lowest, *_, highest = sorted(course.stops, key=shares.__getitem__)
        parts = [f"went up and down between {point(lowest)} and {point(highest)}"]
    else:
        start, end = moves[0]
        parts = [f"{verb(start, end)} from {point(start)} to {point(end)}"]
        parts += [f"then {verb(start, end)} to {point(end)}" for start, end in moves[1:]]
    last = len(shares) - 1
    if course.stops[-1] != last or len(moves) > MOST_MOVES:
        parts.append(f"and was {point(last)}")
    return ", ".join(parts)


def _percent(share: float) -> str:
    digits = np.format_float_positional(round(100 * share, 4), 3, fractional=False, trim="-")
    return f"{digits}%"


def _stretches(shares: Estimates, sizes: np.ndarray) -> _Stretches:
    """All runs of 1, 2, 4 and so on levels, up to half of them."""
    n_levels = len(sizes)
    widths = 2 ** np.arange((n_levels // 2).bit_length())
    lasts, kinds = np.nonzero(np.arange(1, n_levels + 1)[:, None] >= widths)
    firsts = lasts + 1 - widths[kinds]

    def sums(values: np.ndarray) -> np.ndarray:
        running = np.cumsum(np.vstack([0 * values[:1], values]), axis=0)
        return running[lasts + 1] - running[firsts]

    weights = sizes[:, None].astype(float)
    totals = sums(weights)
    reaches = shares.value - shares.low, shares.high - shares.value
    below, above = (np.sqrt(sums((weights * own) ** 2)) / totals / CRITICAL for own in reaches)
    return _Stretches(firsts, lasts, sums(weights * shares.value) / totals, below, above)


def _differ_beyond_doubt(stretches: _Stretches, n_topics: int) -> np.ndarray:
    """(T,): whether no flat line fits all stretches, by Bonferroni's bound over all topics."""
    n_tests = 2 * n_topics * len(stretches.means)
    critical = -special.ndtri(RATE_OF_STRETCHES / n_tests)
    highest = (stretches.means - critical * stretches.below).max(axis=0)
    return highest > (stretches.means + critical * stretches.above).min(axis=0)


def _moves(stretches: _Stretches, topic: int) -> Iterator[tuple[int, int]]:
    """Each move's direction, 1 or -1, and the first level of the stretch in which it was seen.

    A rise is seen where a stretch lies wholly above one that came after the last move.
    """
    means = stretches.means[:, topic]
    lows = means - CLEAR * stretches.below[:, topic]
    highs = means + CLEAR * stretches.above[:, topic]
    margin = LEAST_MOVE * max(lows.max() - highs.min(), 0) / 2
    lows = np.minimum(lows, means - margin)
    highs = np.maximum(highs, means + margin)
    direction = start = 0
    while True:
        is_later = stretches.firsts >= start
        lowest = np.minimum.accumulate(np.where(is_later, highs, np.inf))
        highest = np.maximum.accumulate(np.where(is_later, lows, -np.inf))
        # This is the last stretch that ends before each one begins.
        before = np.searchsorted(stretches.lasts, stretches.firsts) - 1
        rises = (before >= 0) & (lows > lowest[before]) & (direction != 1)
        falls = (before >= 0) & (highs < highest[before]) & (direction != -1)
        if not (rises | falls).any():
            return
        seen = np.argmax(rises | falls)
        direction = 1 if rises[seen] else -1
        start = int(stretches.firsts[seen])
        yield direction, start


def _course(curve: Estimates, moves: list[tuple[int, int]], slope: int) -> Course:
    """`slope` is the direction of a clear slope, or 0."""
    moves = moves or [(slope, len(curve.value) // 2)]
    stops = _stops(curve, moves)
    if len(moves) > 1 and _has_come_back(curve, *stops[-2:]):
        moves = moves[:-1]
        stops = _stops(curve, moves)
    directions = [direction for direction, _ in moves]
    changes = np.diff(curve.value[stops])
    if (np.sign(changes) != directions).any():
        return Course(WAVERING, sorted([int(curve.value.argmin()), int(curve.value.argmax())]))
    if len(moves) == 1:
        slope = directions[0]
    setback = (-slope * changes).max()
    if directions[-1] == slope and setback < LEAST_TURN * np.ptp(curve.value[stops]):
        return Course(RISING if slope > 0 else FALLING, stops)
    if len(moves) == 2:
        return Course(PEAKED if directions[0] > 0 else DIPPED, stops)
    return Course(WAVERING, stops)


def _has_come_back(curve: Estimates, start: int, end: int) -> bool:
    """Whether the last level has undone most of a move, which was then only a passing one."""
    first, extreme, last = curve.value[[start, end, -1]]
    is_apart = not curve.low[-1] <= extreme <= curve.high[-1]
    return is_apart and abs(last - extreme) > LEAST_TURN * abs(first - extreme)


def _stops(curve: Estimates, moves: list[tuple[int, int]]) -> list[int]:
    """The levels at which the moves begin and end: the peaks and the troughs.

    The first and the last level stand for the extreme beside them, unless they differ much from
    it. A thin level may be extreme by chance, so the ends of the intervals decide.
    """
    n_levels = len(curve.value)
    sides = [-moves[0][0], *(direction for direction, _ in moves)]
    edges = [0, *(start for _, start in moves), n_levels]
    stops = []
    for side, (first, end) in zip(sides, pairwise(edges), strict=True):
        sure = curve.low if side > 0 else -curve.high
        stops.append(first + int(sure[first:end].argmax()))
    for place, inner, level in (0, 1, 0), (-1, -2, n_levels - 1):
        extreme, neighbour, own = curve.value[[stops[place], stops[inner], level]]
        if abs(own - extreme) < LEAST_MOVE * abs(neighbour - extreme):
            stops[place] = level
    return stops

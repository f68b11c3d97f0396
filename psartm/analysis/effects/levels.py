"""Dividing the documents into the levels that are compared."""

from itertools import pairwise
from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.analysis.effects.fields import Field, grouping
from psartm.analysis.effects.ordering import ranks_of
from psartm.analysis.effects.question import Question
from psartm.analysis.effects.scales import Kind, Scale
from psartm.util.errors import InputError
from psartm.util.periods import Period, finest_period, is_within, period_of
from psartm.util.text import encodable

MOST_CATEGORIES = 500  # The rarest categories beyond this number are pooled.
OTHER = "(other)"
MOST_PERIODS = 60
MOST_NUMBERS = 120  # More different numbers are cut into ranges.
RANGES = 20


class Levels(NamedTuple):
    """The groups of documents that are compared. L counts them."""

    kind: Kind
    names: list[str]
    # (V, L) bool: the values of each level. A document with several tags is in several levels.
    values: sparse.csr_array
    positions: np.ndarray | None = None  # (L,): the mean number or year. Categories have none.
    is_ordered: bool = True


def levels_of(field: Field, scale: Scale, holders: np.ndarray, question: Question) -> Levels:
    """The levels of some documents, of which so many `holders` (V,) have each value."""
    if question.period and scale.kind != "date":
        raise InputError(f"A period needs dates, and {field.name!r} holds a {scale.kind}.")
    sizes = holders * scale.is_readable
    if scale.kind == "category":
        return _categories(field, scale, sizes)
    present = np.flatnonzero(sizes)
    order = present[np.argsort(scale.positions[present], kind="stable")]
    if scale.kind == "date":
        units, unit_of = _periods([scale.texts[value] for value in order], question.period)
    else:
        _, firsts, unit_of = np.unique(
            scale.positions[order], return_index=True, return_inverse=True
        )
        units = [encodable(scale.texts[value]).removesuffix(".0") for value in order[firsts]]
    unit_sizes = np.bincount(unit_of, sizes[order]).astype(int)
    edges = _edges(unit_sizes, scale, question.min_documents)
    level_of = np.full(len(sizes), -1)
    level_of[order] = np.searchsorted(edges, unit_of, "right") - 1
    sums = np.bincount(level_of[order], (sizes * scale.positions)[order])
    return Levels(
        kind=scale.kind,
        names=[_span(units[first], units[end - 1]) for first, end in pairwise(edges)],
        values=grouping(level_of),
        positions=sums / np.bincount(level_of[order], sizes[order]),
    )


def _categories(field: Field, scale: Scale, sizes: np.ndarray) -> Levels:
    totals: dict[str, int] = {}
    for text, size in zip(scale.texts, sizes.tolist(), strict=True):
        if size:
            totals[text] = totals.get(text, 0) + size
    kept = sorted(totals, key=lambda text: (-totals[text], text))[:MOST_CATEGORIES]
    ranks, is_ordered = ranks_of(kept, field.order)
    places = {kept[number]: place for place, number in enumerate(ranks)}
    level_of = np.array([places.get(text, len(kept)) for text in scale.texts])
    names = list(map(encodable, places))
    if len(kept) < len(totals):
        names.append(OTHER)
    values = grouping(np.where(sizes > 0, level_of, -1))
    return Levels("category", names, values, is_ordered=is_ordered)


def _periods(dates: list[str], period: Period | None) -> tuple[list[str], np.ndarray]:
    """The different periods of some dates, and the number of each date's period."""
    period = period or finest_period(dates, MOST_PERIODS)
    if vague := [date for date in dates if not is_within(date, period)]:
        raise InputError(f"The date {vague[0]} does not tell its {period}. Choose a longer period.")
    names, numbers = np.unique([period_of(date, period) for date in dates], return_inverse=True)
    return names.tolist(), numbers


def _edges(sizes: np.ndarray, scale: Scale, least: int | None) -> np.ndarray:
    """Where each level begins among the periods or numbers of these sizes, and the end.

    By default a level holds the square root of the number of documents, so that a larger
    collection gets both more levels and surer ones. Whole numbers may be codes, whose neighbours
    have nothing in common, so they stay apart.
    """
    if scale.kind == "number" and len(sizes) > MOST_NUMBERS:
        return _pooled(sizes, max(least or isqrt(sizes.sum()), sizes.sum() // RANGES))
    if least:
        return _pooled(sizes, least)
    apart = np.arange(len(sizes) + 1)
    if scale.kind == "number" and not np.nansum(scale.positions % 1):
        return apart
    edges = _pooled(sizes, isqrt(sizes.sum()))
    return edges if len(edges) > 2 else apart  # A single level would compare nothing.


def _pooled(sizes: np.ndarray, least: int) -> np.ndarray:
    """The edges of runs of neighbours that hold `least` documents each, if there are so many.

    A unit that is large enough stands alone, unless a thin run has no other neighbour to join.
    """
    edges = [0]
    held = 0
    for unit, size in enumerate(sizes.tolist()):
        follows_a_pool = len(edges) > 1 and edges[-1] - edges[-2] > 1
        if size >= least and held and follows_a_pool:  # The thin run before it joins that pool.
            edges[-1] = unit
            held = 0
        held += size
        if held >= least:
            edges.append(unit + 1)
            held = 0
    starts = edges[:-1] or [0]
    return np.array([*starts, len(sizes)])


def _span(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"

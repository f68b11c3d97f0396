"""A field of all documents, and how its values become levels or the columns of a control."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property
from itertools import count, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from psartm.ingest.records.values import int_if_whole
from psartm.util.errors import InputError
from psartm.util.periods import Period, finest_period, is_within, period_of, year_of
from psartm.util.text import encodable

Kind = Literal["category", "number", "date"]

MOST_CATEGORIES = 500  # The rarest categories beyond this number are pooled.
OTHER = "(other)"
MOST_PERIODS = 60
LARGEST_NUMBER = 1e50  # The cube of a difference must not overflow.
MOST_NUMBERS, RANGES = 120, 20  # More different numbers than the first are cut into ranges.
# A control with up to this many different numbers may have any effect at each. With more, its
# effect is a broken line with the second number of knots.
MOST_FREE, KNOTS = 20, 8

_DATE = re.compile(r"\d{4}(-\d\d(-\d\d)?)?")
_TIMED = re.compile(r"(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d[\d:.+\-Z ]*")


class Levels(NamedTuple):
    """The groups of documents that are compared."""

    names: list[str]
    members: sparse.csr_array  # (D, L) bool. A document with several tags is in several levels.
    positions: np.ndarray | None  # (L,): the mean number or year. Categories have none.


class Field:
    """The values of one field, collected from one chunk after another."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._codes: list[np.ndarray] = []
        self._sizes: list[np.ndarray] = []

    def add(self, values: Sequence[Any]) -> None:
        """Take the next documents' values. A list gives a document several."""
        codes = [{self._numbers[text] for text in _texts(value)} for value in values]
        self._codes.append(np.fromiter((code for own in codes for code in own), np.int32))
        self._sizes.append(np.fromiter(map(len, codes), np.int32))

    @property
    def n_values(self) -> int:
        return len(self._numbers)

    @cached_property
    def holders(self) -> sparse.csr_array:
        """(D, values) bool: the values of each document. Ask only after the last `add`."""
        codes, ends = np.concatenate(self._codes), np.cumsum(np.concatenate([[0], *self._sizes]))
        entries = np.ones(len(codes), bool), codes, ends
        return sparse.csr_array(entries, (len(ends) - 1, self.n_values))

    @property
    def is_present(self) -> np.ndarray:
        """(D,): whether each document has a value."""
        return np.diff(self.holders.indptr) > 0

    @cached_property
    def kind(self) -> Kind:
        """Years alone are dates too, so that they are pooled and drawn as dates are."""
        if all(map(_is_date, self._numbers)):
            return "date"
        return "number" if all(map(_is_number, self._numbers)) else "category"

    def levels(self, used: np.ndarray, least: int, period: Period | None = None) -> Levels:
        """The levels of the `used` (D,) documents. Neighbours are pooled to `least` documents."""
        sizes = used.astype(np.int64) @ self.holders
        if period and self.kind != "date":
            raise InputError(f"A period needs dates, and {self.name!r} holds a {self.kind}.")
        if self.kind == "category":
            names, level_of = self._categories(sizes)
            return Levels(names, self._members(level_of, len(names), used), None)
        present = np.flatnonzero(sizes)
        order = present[np.argsort(self._positions[present], kind="stable")]
        units, starts = self._units(order, period)
        if self.kind == "number" and len(units) > MOST_NUMBERS:
            least = max(least, sizes.sum() // RANGES)
        edges = _pooled(np.add.reduceat(sizes[order], starts), least)
        names = [_span(units[first], units[end - 1]) for first, end in pairwise(edges)]
        level_of = np.full(self.n_values, -1)
        level_of[order] = np.searchsorted(starts[edges[:-1]], np.arange(len(order)), "right") - 1
        weights = np.bincount(level_of[order], sizes[order])
        positions = np.bincount(level_of[order], (sizes * self._positions)[order]) / weights
        return Levels(names, self._members(level_of, len(names), used), positions)

    def columns(self, used: np.ndarray) -> sparse.csr_array:
        """(D, K): the field as a control. It is indicators of categories, or a linear spline."""
        sizes = used.astype(np.int64) @ self.holders
        if self.kind == "category":
            names, level_of = self._categories(sizes)
            return self._members(level_of, len(names), used).astype(np.float32)
        positions, knots = self._positions, np.unique(self._positions[sizes > 0])
        if len(knots) > MOST_FREE:
            quantiles = np.linspace(0, 1, KNOTS)
            knots = np.unique(
                np.quantile(positions, quantiles, weights=sizes, method="inverted_cdf")
            )
        lower, part = np.divmod(np.interp(positions, knots, np.arange(len(knots))), 1)
        places = np.column_stack([lower, lower + 1]).astype(np.int32).ravel()
        weights = np.column_stack([1 - part, part]).astype(np.float32).ravel()
        hats = sparse.csr_array((weights, places, np.arange(0, len(places) + 1, 2)))
        return self.holders @ hats

    @cached_property
    def _positions(self) -> np.ndarray:
        return np.fromiter(map(year_of if self.kind == "date" else float, self._numbers), float)

    def _categories(self, sizes: np.ndarray) -> tuple[list[str], np.ndarray]:
        """The names in alphabetical order, and the level of each value, or -1."""
        texts = list(self._numbers)
        present = sorted(np.flatnonzero(sizes).tolist(), key=texts.__getitem__)
        largest = set(sorted(present, key=lambda value: -sizes[value])[:MOST_CATEGORIES])
        own = [value for value in present if value in largest]
        level_of = np.where(sizes > 0, len(own), -1)
        level_of[own] = np.arange(len(own))
        names = [encodable(texts[value]) for value in own]
        return names + [OTHER] * (len(own) < len(present)), level_of

    def _units(self, order: np.ndarray, period: Period | None) -> tuple[list[str], np.ndarray]:
        """The different periods or numbers among sorted values, and the first value of each."""
        texts = list(self._numbers)
        if self.kind == "number":
            _, starts = np.unique(self._positions[order], return_index=True)
            return [texts[value].removesuffix(".0") for value in order[starts]], starts
        dates = [texts[value] for value in order]
        period = period or finest_period(dates, MOST_PERIODS)
        if vague := [own for own in dates if not is_within(own, period)]:
            raise InputError(
                f"The date {vague[0]} does not tell its {period}. Choose a longer period."
            )
        names, starts = np.unique([period_of(own, period) for own in dates], return_index=True)
        return names.tolist(), starts

    def _members(self, level_of: np.ndarray, n_levels: int, used: np.ndarray) -> sparse.csr_array:
        values = np.flatnonzero(level_of >= 0)
        entries = np.ones(len(values), bool), (values, level_of[values])
        members = self.holders @ sparse.csr_array(entries, (self.n_values, n_levels))
        members.data &= np.repeat(used, np.diff(members.indptr))
        members.eliminate_zeros()
        return members


def _texts(value: Any) -> Iterable[str]:
    """A value as the texts that name its levels. A missing value has none."""
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    if not isinstance(value, str):
        return () if value is None else [json.dumps(int_if_whole(value), ensure_ascii=False)]
    timed = _TIMED.fullmatch(text := value.strip())
    return [timed[1] if timed else text] if text else ()


def _is_date(text: str) -> bool:
    if not _DATE.fullmatch(text) or (len(text) == 4 and not 1400 <= int(text) <= 2200):
        return False
    try:
        return bool(date.fromisoformat(f"{text}-01-01"[:10]))
    except ValueError:
        return False


def _is_number(text: str) -> bool:
    """A code such as 007 or 1_2 is no number, although Python reads it as one."""
    try:
        return abs(float(text)) < LARGEST_NUMBER and not re.match(r"0\d|.*_", text)
    except ValueError:
        return False


def _pooled(sizes: np.ndarray, least: int) -> np.ndarray:
    """The edges of runs of neighbours that hold `least` documents each, if there are so many.

    A unit that is large enough stands alone, unless a thin run has no other neighbour to join.
    """
    edges, held = [0], 0
    for unit, size in enumerate(sizes.tolist()):
        if size >= least and held and len(edges) > 1 and edges[-1] - edges[-2] > 1:
            edges[-1], held = unit, 0
        if (held := held + size) >= least:
            edges.append(unit + 1)
            held = 0
    return np.array([*edges[: -1 if len(edges) > 1 else None], len(sizes)])


def _span(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"

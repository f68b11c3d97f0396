"""Dates as people write them, turned into 2024, 2024-03 or 2024-03-05."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Literal

from dateutil import parser

Period = Literal["day", "week", "month", "year"]

_ISO = re.compile(r"(\d{4})(?:\.0|[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T ]\s*\d.*)?)?)?")
_DOTTED = re.compile(r"\d\d?\. ?\d\d?\. ?\d{4}")  # Nobody puts the month first with dots.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)  # A part that follows them is missing.


@lru_cache(2**14)
def iso_date(text: str, pattern: str | None = None) -> str:
    """The time of day is dropped. Raises a ValueError that is worded for the user."""
    if not (text := text.strip()):
        return ""
    with suppress(ValueError, OverflowError, re.error):
        if pattern:
            parts = 3 if re.search("%[djcx]", pattern) else 2 if re.search("%[mbB]", pattern) else 1
            return _written(datetime.strptime(text, pattern), parts)
    advice = "Give its layout, such as --date-format %d/%m/%Y"
    try:
        readings = _readings(text[:100], guess=not pattern)
    except (ValueError, OverflowError):
        advice = f"It does not fit --date-format {pattern}" if pattern else advice
        raise ValueError(f"{text!r:.60} is not a date. {advice}") from None
    if len(readings) > 1:
        raise ValueError(f"the date {text!r} may be {' or '.join(sorted(readings))}. {advice}")
    return readings.pop()


def period_of(date: str, period: Period) -> str:
    """A week is named for its Monday."""
    if period == "week" and len(date) == 10:
        year, week, _ = datetime.fromisoformat(date).isocalendar()
        return _written(datetime.fromisocalendar(year, week, 1), 3)
    return date[: {"year": 4, "month": 7}.get(period)]


def finest_period(dates: Sequence[str], most: int) -> Period:
    """The shortest that gives at most so many periods, or else years."""
    periods: tuple[Period, ...] = "day", "week", "month"
    fitting = (p for p in periods if len({period_of(date, p) for date in dates}) <= most)
    return next(fitting, "year")


def _readings(text: str, guess: bool) -> set[str]:
    if match := _ISO.fullmatch(text):
        parts = [int(part) for part in match.groups() if part]
        year, month, day, *_ = *parts, 1, 1
        return {_written(datetime(year, month, day), len(parts))}
    if not guess or (re.fullmatch(r"[\d.]+", text) and text.count(".") < 2 and len(text) != 8):
        raise ValueError  # A bare number may count days or seconds.
    if text.isdecimal():
        return {_written(datetime.strptime(text, "%Y%m%d"), 3)}
    orders = [(False, False), (True, False), (False, True)]
    if _DOTTED.match(text):
        orders = orders[1:2]
    elif re.search(r"\d{4}|[A-Za-z]{3}", text):
        orders = orders[:2]
    return {_parsed(text, *order) for order in orders}


def _parsed(text: str, day_first: bool, year_first: bool) -> str:
    a, b = (
        parser.parse(text, default=d, dayfirst=day_first, yearfirst=year_first, ignoretz=True)
        for d in _DEFAULTS
    )
    if a.year != b.year:
        raise ValueError
    return _written(a, 1 if a.month != b.month else 2 if a.day != b.day else 3)


def _written(moment: datetime, parts: int) -> str:
    return moment.date().isoformat()[: 1 + 3 * parts]

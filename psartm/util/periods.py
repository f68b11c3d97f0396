"""Grouping dates such as 2024-03-05 into days, weeks, months or years."""

from calendar import monthrange
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

Period = Literal["day", "week", "month", "year"]


# A stream's documents arrive in minibatches of this size, or in one for each period of their dates.
Arrival = int | Period


def period_of(date: str, period: Period) -> str:
    """The name of the period that contains the date. A week is named after its Monday."""
    if period == "week" and len(date) == 10:
        year, week, _ = datetime.fromisoformat(date).isocalendar()
        return datetime.fromisocalendar(year, week, 1).date().isoformat()
    return date[: {"year": 4, "month": 7}.get(period)]


def is_within(date: str, period: Period) -> bool:
    """Whether the date is exact enough to lie in one such period. 2024 lies in no single month."""
    return len(date) >= {"year": 4, "month": 7}.get(period, 10)


def year_of(date: str) -> float:
    """The middle of a date as a number of years, such as 2024.5 for 2024."""
    year, *rest = map(int, date.split("-"))
    if len(rest) < 2:
        return year + ((rest[0] - 0.5) / 12 if rest else 0.5)
    return year + (rest[0] - 1 + (rest[1] - 0.5) / monthrange(year, rest[0])[1]) / 12


def finest_period(dates: Sequence[str], most: int) -> Period:
    """The shortest kind of period of which at most `most` span the dates, or else "year"."""
    years = year_of(max(dates)) - year_of(min(dates))
    per_year: dict[Period, float] = {"day": 365.25, "week": 365.25 / 7, "month": 12}
    fitting = (
        period
        for period, n in per_year.items()
        if years * n < most and all(is_within(date, period) for date in dates)
    )
    return next(fitting, "year")

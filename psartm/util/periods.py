"""Grouping dates such as 2024-03-05 into days, weeks, months or years."""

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


def finest_period(dates: Sequence[str], most: int) -> Period:
    """The shortest kind of period that gives at most `most` periods, or else "year"."""
    periods: tuple[Period, ...] = "day", "week", "month"
    fitting = (p for p in periods if len({period_of(date, p) for date in dates}) <= most)
    return next(fitting, "year")

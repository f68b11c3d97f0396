"""Dates that are bare numbers: 202403, a spreadsheet's count of days, or the time since 1970."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from math import floor

from psartm.util.input_options import DATE_UNITS

_PER_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
# This stands in place of a unit if the number spells the year, the month and so on.
DIGITS = "digits"

# A smaller number does not reveal its unit. It may be in a coarser unit, or be a mistyped 20240325.
_LEAST = {"excel": 1e4, "s": 1e8, "ms": 1e10, "us": 1e14, "ns": 1e17}
# For each number of digits, these are the years with which a spelled date may start.
_YEARS = {6: range(1500, 2200), 8: range(1000, 10_000), 14: range(1000, 2200)}
_YEARS |= dict.fromkeys([10, 12], range(1900, 2100))
_NUMBER = re.compile(r"[+-]?\d{1,20}([.,]\d{1,20})?([eE]\+?\d\d?)?", re.ASCII)


def number_in(text: str) -> Decimal | None:
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def in_unit(number: Decimal, unit: str) -> str | None:
    """The date, or None if there is none. Times since 1970 are in UTC."""
    with suppress(OverflowError, ValueError):
        if unit == DIGITS:
            return _spelled(number)
        if unit != "excel":
            return str(date(1970, 1, 1) + timedelta(floor(number) // _PER_DAY[unit]))
        if number >= 1:  # Excel's day 60 is 29 February 1900, which never was.
            day_zero = date(1899, 12, 31) if number < 60 else date(1899, 12, 30)
            return str(day_zero + timedelta(floor(number)))
    return None


def dates_of(number: Decimal, column_unit: str | None) -> set[str]:
    """The dates that a number may mean, in a column whose other numbers show that unit."""
    own = _by_unit(number)
    if column_unit and (not own or _fits(number, column_unit)):
        return set(filter(None, [in_unit(number, column_unit)]))
    return set(own.values()) if number else {"1970-01-01"}


def unit_of(numbers: Iterable[Decimal]) -> str | None:
    """The unit that fits the most numbers, among the units that some number has beyond doubt."""
    numbers = list(numbers)
    shown = sorted({unit for own in map(_by_unit, numbers) if len(own) == 1 for unit in own})
    shown = [unit for unit in shown if unit in _PER_DAY] or shown  # Only these units allow a 0.
    return max(shown, key=lambda unit: sum(_fits(n, unit) for n in numbers), default=None)


def _by_unit(number: Decimal) -> dict[str, str]:
    """The number's date in each unit that it is likely to have."""
    spelled = in_unit(number, DIGITS)
    counted = {unit: in_unit(number, unit) for unit in DATE_UNITS if abs(number) >= _LEAST[unit]}
    likely = {unit: day for unit, day in counted.items() if day and "1000" < day < "2100"}
    return likely | {DIGITS: spelled} if spelled else likely


def _fits(number: Decimal, unit: str) -> bool:
    """Whether the unit is likely for the number. An exact midnight is rarely a coincidence."""
    is_midnight = unit in _PER_DAY and int(number) % _PER_DAY[unit] == 0
    return unit in _by_unit(number) or (is_midnight and bool(in_unit(number, unit)))


def _spelled(number: Decimal) -> str | None:
    whole = int(number)
    digits = str(whole)
    if whole != number or int(digits[:4]) not in _YEARS.get(len(digits), ()):
        return None
    full = digits + "0101000000"[len(digits) - 4 :]
    day = datetime.fromisoformat(f"{full[:8]}T{full[8:]}").date()
    return str(day)[: 7 if len(digits) == 6 else 10]

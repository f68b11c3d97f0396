"""Turning dates, as people write them, into 2024, 2024-03 or 2024-03-05."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser

from psartm.ingest.records.numeric_dates import dates_of, in_unit, number_in, unit_of
from psartm.util.input_options import DATE_UNITS

_ISO = re.compile(r"(\d{4})(?:\.0|[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T ]\s*\d.*)?)?)?")
_DOTTED = re.compile(r"\d\d?\. ?\d\d?\. ?\d{4}")  # Those who write dots put the day first.
_THREE_NUMBERS = re.compile(r"(?<![\d/.:-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)  # A parsed part that differs was missing.
_OLD_YEAR = re.compile(r"(?<![\d+])(?<! -)(1[0-8]\d\d|19[0-5]\d|196[0-8])(?!\d)")  # Before 1969.
# Spreadsheets count two-digit years from 1930, and POSIX counts them from 1969. A year on which
# the two disagree is in doubt.
_USUAL_STARTS = 1930, 1969


class DateStyle(NamedTuple):
    """How a column writes its dates. It decides the dates that could be read in two ways."""

    order: str | None = None  # Such as m/d/y or d.m.y.
    unit: str | None = None  # The unit of the dates that are bare numbers.
    earliest_year: int | None = None  # The user's word on where two-digit years begin.
    has_old_years: bool = False  # If so, no two-digit year can be taken for a recent one.


UNKNOWN_STYLE = DateStyle()


class _FixedCentury(parser.parserinfo):
    """dateutil would choose the century by today's date. `_in_centuries` chooses it instead."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year >= 100 else 2000 + year


_PARSER = parser.parser(_FixedCentury())


def style_of(texts: Collection[str], earliest_year: int | None = None) -> DateStyle:
    possible = [orders for text in texts if (orders := _orders(text))]
    common = set.intersection(*possible) if possible else set()
    numbers = (number for text in texts if (number := number_in(text.strip())))
    return DateStyle(
        order=common.pop() if len(common) == 1 else None,
        unit=unit_of(numbers),
        earliest_year=earliest_year,
        has_old_years=any(_OLD_YEAR.search(text[:100]) for text in texts),
    )


@lru_cache(2**14)
def iso_date(text: str, pattern: str | None = None, style: DateStyle = UNKNOWN_STYLE) -> str:
    """The date without its time of day. A bad one raises a ValueError that is worded for the user.

    `pattern` is a layout for `strptime`, or the unit of bare numbers.
    """
    text = text.strip()
    if not text:
        return ""
    candidates: set[str] = set()
    with suppress(ValueError, OverflowError):
        start = text[:100]
        candidates = _by_pattern(start, pattern, style) if pattern else _candidates(start, style)
    if len(candidates) == 1:
        return candidates.pop()
    advice = "Give its layout, such as --date-format %d/%m/%Y"
    if len({date[2:] for date in candidates}) == 1:
        advice = "Say from which year two-digit years count, such as --earliest-year 1900"
    elif pattern:
        advice = f"It does not fit --date-format {pattern}"
    elif number_in(text) is not None:
        units = ", ".join(DATE_UNITS)
        advice = f"Give --date-format its layout, such as %Y%m%d%H%M, or unit: {units}"
    elif style.order and _orders(text):
        advice = f"The other dates are in the order {style.order}"
    if candidates:
        raise ValueError(f"the date {text!r} may be {' or '.join(sorted(candidates))}. {advice}")
    raise ValueError(f"{text!r:.60} is not a date. {advice}")


def _by_pattern(text: str, pattern: str, style: DateStyle) -> set[str]:
    """Read a date by the user's pattern.

    A date in ISO form fits any pattern, since a column of typed dates gives them in that form.
    """
    if pattern in DATE_UNITS and (number := number_in(text)) is not None:
        return set(filter(None, [in_unit(number, pattern)]))
    parts = 3 if re.search("%[djcx]", pattern) else 2 if re.search("%[mbB]", pattern) else 1
    for spelling in text, text.removesuffix(".0"):  # Numbers in a column with gaps end in .0.
        with suppress(ValueError, re.error):
            moment = datetime.strptime(spelling, pattern)
            moments = _in_centuries(moment, style) if re.search("%[yx]", pattern) else [moment]
            return {_iso_form(own, parts) for own in moments}
    return _candidates(text, UNKNOWN_STYLE) if _ISO.fullmatch(text) else set()


def _candidates(text: str, style: DateStyle) -> set[str]:
    """Every date that the text could mean in a column of this style."""
    number = number_in(text)
    is_small_count = number and number > 2200 and style.unit in DATE_UNITS  # No year is so late.
    match = _ISO.fullmatch(text)
    if match and not is_small_count:
        parts = [int(part) for part in match.groups() if part]
        year, month, day, *_ = *parts, 1, 1
        return {_iso_form(datetime(year, month, day), len(parts))}
    if number is not None:
        return dates_of(number, style.unit)
    own = _orders(text)
    if style.order and any(style.order[1] in order for order in own):
        if style.order not in own:
            return set()
        first = style.order[0]
        return _parsed(text, style, day_first=first == "d", year_first=first == "y")
    flags = [(False, False), (True, False), (False, True)]
    if _DOTTED.match(text):
        flags = flags[1:2]
    elif re.search(r"\d{4}|[A-Za-z]{3}", text):
        flags = flags[:2]
    return set().union(*(_parsed(text, style, *own) for own in flags))


def _orders(text: str) -> set[str]:
    """The orders, such as m/d/y, in which a date of three numbers could have been written."""
    match = _THREE_NUMBERS.search(text[:100])
    if not match:
        return set()
    first, mark, second, third = match.groups()
    days = {"mdy": (first, second), "dmy": (second, first), "ymd": (second, third)}
    return {
        mark.join(order)
        for order, (month, day) in days.items()
        if 1 <= int(month) <= 12 and 1 <= int(day) <= 31
    }


def _parsed(text: str, style: DateStyle, day_first: bool, year_first: bool) -> set[str]:
    a, b = (
        _PARSER.parse(text, default=d, dayfirst=day_first, yearfirst=year_first, ignoretz=True)
        for d in _DEFAULTS
    )
    if a.year != b.year:
        raise ValueError
    parts = 1 if a.month != b.month else 2 if a.day != b.day else 3
    has_century = str(a.year) in text
    return {_iso_form(own, parts) for own in ([a] if has_century else _in_centuries(a, style))}


def _in_centuries(moment: datetime, style: DateStyle) -> list[datetime]:
    """What a moment may be, if only the last two digits of its year were written."""
    starts: Collection[int] = _USUAL_STARTS
    if style.earliest_year:
        starts = [style.earliest_year]
    elif style.has_old_years:
        starts = [1900, 2000]
    return [moment.replace(year=start + (moment.year - start) % 100) for start in starts]


def _iso_form(moment: datetime, parts: int) -> str:
    return moment.date().isoformat()[: 1 + 3 * parts]

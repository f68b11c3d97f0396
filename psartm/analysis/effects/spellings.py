"""Reading the values of a field as numbers or as dates. None stands for a value that is neither."""

import re
from collections.abc import Sequence
from contextlib import suppress

from psartm.analysis.effects.question import Question
from psartm.ingest.records.dates import DateStyle, iso_date, style_of
from psartm.ingest.records.numeric_dates import DIGITS
from psartm.util.errors import InputError
from psartm.util.input_options import DATE_UNITS

LARGEST_NUMBER = 1e50  # The cube of a difference must not overflow.
# A bare number may be anything. Unless its field is named like a time, it is a date only in these
# years. They are narrower for a count of seconds than for a number that spells its year.
SPELLED_YEARS = range(1400, 2201)
COUNTED_YEARS = range(1973, 2060)
LEAST_COUNT = 10_000  # A smaller number is not taken for a count of days.
PROBED = 200  # A field in which so many values are mostly no dates is not read further.

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_CODE = re.compile(r"0\d+")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
# An import would read 2020.5 as May, as it does 2020.05.
_FRACTION = re.compile(r"\d{4}\.(?!(0|0[1-9]|1[0-2])$)\d+")
# A date has a year of four digits, three numbers, or a word beside a number. The range 18-24 has
# none of them, although a parser would find a day and a year in it.
_DATE = re.compile(r"\d{4}|\d[/.-] ?\d\d?[/.-] ?\d|[a-z]{3}\W{1,2}\d|\d\W?[a-z]{3}", re.IGNORECASE)
_NAME_OF_A_TIME = re.compile(
    r"\b(date|datum|fecha|datetime|pubdate|timestamp|day|month|year|when|created|published|posted"
    r"|sent)\b|^time$| (at|on)$"
)


def numbers_in(texts: Sequence[str]) -> list[float | None]:
    has_commas = has_decimal_commas(texts)
    return [number_in(text, has_commas) for text in texts]


def has_decimal_commas(texts: Sequence[str]) -> bool:
    """A comma is the decimal mark if some value shows that it does not divide thousands."""
    return any(_DECIMAL_COMMA.fullmatch(text) and not _THOUSANDS.fullmatch(text) for text in texts)


def has_leading_zeros(texts: Sequence[str]) -> bool:
    """Whether some value is written like 007, which shows that it is a code."""
    return any(map(_CODE.fullmatch, texts))


def dates_in(texts: Sequence[str], name: str, question: Question) -> list[str | None]:
    """The dates in the field of that name, in every spelling that an import knows.

    Dates that could be read in two ways are refused.
    """
    if question.date_format:
        style = DateStyle(earliest_year=question.earliest_year)
        dates = [_by_format(text, question.date_format, style) for text in texts]
        if any(dates):
            return dates
    probe = texts[:: 1 + len(texts) // PROBED]
    found, doubts = _readings(probe, name, question.earliest_year)
    if 4 * (len(found) + len(doubts)) < len(probe):
        return [None] * len(texts)
    found, doubts = _readings(texts, name, question.earliest_year)
    if doubts and 2 * (len(found) + len(doubts)) > len(texts):
        raise InputError(
            f"In {name!r}, {doubts[0]}. If the field holds no dates, give --categorical."
        )
    return [found.get(text) for text in texts]


def number_in(text: str, is_comma_decimal: bool) -> float | None:
    if is_comma_decimal:
        text = text.replace(",", ".")
    elif _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    if _NUMBER.fullmatch(text) and abs(float(text)) < LARGEST_NUMBER:
        return float(text)
    return None


def _readings(
    texts: Sequence[str], name: str, earliest_year: int | None
) -> tuple[dict[str, str], list[str]]:
    """The date of each text that has one, and a message for each that might have several."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_\d]+", " ", name).lower()
    is_named_so = bool(_NAME_OF_A_TIME.search(words))
    shaped = [text for text in texts if _DATE.search(text[:100])]
    style = style_of(shaped, earliest_year)
    # Salaries and postal codes look just like a spreadsheet's count of days.
    if any(map(_FRACTION.fullmatch, shaped)) or (style.unit == "excel" and not is_named_so):
        return {}, []
    years = SPELLED_YEARS if style.unit in (None, DIGITS) else COUNTED_YEARS
    found = {}
    doubts = []
    for text in shaped:
        is_evident = is_named_so or not _NUMBER.fullmatch(text)
        try:
            date = iso_date(text, None, style)
        except ValueError as error:
            if is_evident and "is not a date" not in str(error):
                doubts.append(str(error))
            continue
        if is_evident or int(date[:4]) in years:
            found[text] = date
    return found, doubts


def _by_format(text: str, date_format: str, style: DateStyle) -> str | None:
    """The format is meant for one field, so it must not turn another's codes into dates."""
    if date_format in DATE_UNITS and _NUMBER.fullmatch(text) and abs(float(text)) < LEAST_COUNT:
        return None
    with suppress(ValueError):
        return iso_date(text, date_format, style)
    return None

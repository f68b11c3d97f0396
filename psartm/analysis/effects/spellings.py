"""Reading the values of a field as numbers or as dates. None stands for a value that is neither."""

import re
from collections.abc import Sequence
from contextlib import suppress

from psartm.ingest.records.dates import iso_date, style_of
from psartm.ingest.records.numeric_dates import DIGITS
from psartm.util.input_options import DATE_UNITS

LARGEST_NUMBER = 1e50  # The cube of a difference must not overflow.
YEARS = "1400", "2201"  # A bare number that spells a year outside of these is no date.
# A count of seconds is taken for a time only in these years, since it might count anything else.
COUNTED_YEARS = "1985", "2060"
LEAST_COUNT = 10_000  # A smaller number is not taken for a count of days.

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_CODE = re.compile(r"0\d+")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
_YEAR_AND_MONTH = re.compile(r"\d{4}\.(0[1-9]|1[0-2])")
# A date has a year of four digits, three numbers, or a word beside a number. The range 18-24 has
# none of them, although a parser would find a day and a year in it.
_DATE = re.compile(r"\d{4}|\d[/.-] ?\d\d?[/.-] ?\d|[a-z]{3}\W{1,2}\d|\d\W?[a-z]{3}", re.IGNORECASE)
_NAME_OF_A_TIME = re.compile(r"dat(e|um)|day|time|month|week|when|creat|publi|post|sent|_(at|on)$")


def numbers_in(texts: Sequence[str]) -> list[float | None]:
    """A comma is the decimal mark if some value shows that it does not divide thousands."""
    has_decimal_commas = any(
        _DECIMAL_COMMA.fullmatch(text) and not _THOUSANDS.fullmatch(text) for text in texts
    )
    return [_number(text, has_decimal_commas) for text in texts]


def has_leading_zeros(texts: Sequence[str]) -> bool:
    """Whether some value is written like 007, which shows that it is a code."""
    return any(map(_CODE.fullmatch, texts))


def dates_in(
    texts: Sequence[str], name: str, date_format: str | None
) -> tuple[list[str | None], str]:
    """The dates in the field of that name, and why the first that looks like one was refused.

    Every spelling of an import is known. But a bare number is a date only where that is likely.
    """
    if date_format:
        dates = [_by_format(text, date_format) for text in texts]
        if any(dates):
            return dates, ""
    shaped = [text for text in texts if _DATE.search(text[:100])]
    if _has_quantities(shaped):
        shaped = []
    style = style_of(shaped)
    if style.unit == "excel" and not _NAME_OF_A_TIME.search(name.lower()):
        shaped = []  # Salaries and postal codes look just like a spreadsheet's days.
    first, end = YEARS if style.unit in (None, DIGITS, "excel") else COUNTED_YEARS
    if _NAME_OF_A_TIME.search(name.lower()):
        first, end = "0", "A"
    found: dict[str, str] = {}
    complaint = ""
    for text in shaped:
        try:
            date = iso_date(text, None, style)
        except ValueError as error:
            if "is not a date" not in str(error) and not _NUMBER.fullmatch(text):
                complaint = complaint or str(error)
            continue
        if first <= date < end or not _NUMBER.fullmatch(text):
            found[text] = date
    return [found.get(text) for text in texts], complaint


def _number(text: str, has_decimal_commas: bool) -> float | None:
    if has_decimal_commas:
        text = text.replace(",", ".")
    elif _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    if _NUMBER.fullmatch(text) and abs(float(text)) < LARGEST_NUMBER:
        return float(text)
    return None


def _has_quantities(texts: Sequence[str]) -> bool:
    """Whether some value is like 2020.5, which an import would read as May."""
    return any(
        re.fullmatch(r"\d{4}\.\d+", text)
        and float(text) % 1
        and not _YEAR_AND_MONTH.fullmatch(text)
        for text in texts
    )


def _by_format(text: str, date_format: str) -> str | None:
    """The format is meant for one field, so it must not turn another's codes into dates."""
    if date_format in DATE_UNITS and _NUMBER.fullmatch(text) and abs(float(text)) < LEAST_COUNT:
        return None
    with suppress(ValueError):
        return iso_date(text, date_format)
    return None

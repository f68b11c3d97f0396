"""The order in which a person would list some categories."""

import re
from collections.abc import Sequence

_CYCLES = (
    "january february march april may june july august september october november december",
    "monday tuesday wednesday thursday friday saturday sunday",
)
# These may stand before the first number of a range, as in "under 18" or "(0, 5]".
_BELOW = r"<=?|≤|under|below|less than|fewer than|up to"
_ABOVE = r">=?|≥|over|above|more than|at least"
_START = re.compile(rf"(?:({_BELOW})|({_ABOVE})|[(\[])?\s*[$€£¥]?(-?)(?=\d|inf\b)")
_NUMBER = re.compile(r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+(?:\.\d+)?|^inf\b)", re.ASCII)


def ranks_of(texts: Sequence[str], stored: Sequence[str]) -> tuple[list[int], bool]:
    """The numbers of the texts in their order, and whether that order has a meaning.

    The order is the `stored` one, or that of the calendar, or else by letters and by numbers.
    """
    numbers = range(len(texts))
    natural = sorted(numbers, key=lambda n: (_key(texts[n]), texts[n]))
    if stored:
        places = {text: place for place, text in enumerate(stored)}
        return sorted(natural, key=lambda n: places.get(texts[n], len(places))), True
    for cycle in map(str.split, _CYCLES):
        places = {name[:size]: place for place, name in enumerate(cycle) for size in (3, 4, 9)}
        if all(text.lower().rstrip(".") in places for text in texts):
            return sorted(natural, key=lambda n: places[texts[n].lower().rstrip(".")]), True
    is_ranges = all(_START.match(text.lower()) for text in texts)
    return natural, is_ranges and not all(map(str.isdecimal, texts))


def _key(text: str) -> list[str | float]:
    """Letters and numbers by turns, so that 5-9 comes before 10-14, and "under 5" before both."""
    text = text.lower()
    start = _START.match(text)
    pieces = _NUMBER.split(text[start.end() :] if start else text)
    key: list[str | float] = list(pieces)
    numbers = [float(piece.replace(",", "")) for piece in pieces[1::2]]
    if start and numbers:
        is_below, is_above, minus = start.groups()
        numbers[0] *= -1 if minus else 1
        key[2] = "" if is_below else "~" if is_above else f" {pieces[2]}"
    key[1::2] = numbers
    return key

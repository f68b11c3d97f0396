"""What the values of a field stand for: categories, numbers or dates."""

from typing import Literal, NamedTuple

import numpy as np

from psartm.analysis.effects.fields import Field
from psartm.analysis.effects.question import Question, is_among
from psartm.analysis.effects.spellings import dates_in, has_leading_zeros, numbers_in
from psartm.util.errors import InputError
from psartm.util.periods import year_of

Kind = Literal["category", "number", "date"]

# So few different numbers may be the answers of a scale, among which "5+" is an answer too.
FEW_NUMBERS = 20
MOST_STRAYS = 0.1  # If more of the documents hold something else, the field is one of categories.


class Scale(NamedTuple):
    """The meaning of a field's V values."""

    kind: Kind
    texts: list[str]  # The values, with each date in the form 2024, 2024-03 or 2024-03-05.
    # (V,): each value's number, or its date in years. It is NaN where the value is neither.
    positions: np.ndarray

    @property
    def is_readable(self) -> np.ndarray:
        """(V,): False for a stray, such as "n.d." among years."""
        return ~np.isnan(self.positions) | (self.kind == "category")


def compared_scale(field: Field, question: Question, is_tag: bool) -> Scale:
    """The scale of the field that is compared. `is_tag` says that it holds labels or authors."""
    wants_order = question.slopes or is_among(field.name, question.continuous)
    if is_among(field.name, question.categorical) or (field.order and not wants_order):
        return _categories(field)
    scale = _dates(field, question) or _numbers(field)
    if scale.kind == "date":
        return scale
    n_numbers = len(np.unique(scale.positions[scale.is_readable]))
    if wants_order and field.order and not scale.is_readable.all():
        return _ranks(field)
    if wants_order:
        return _checked(field, scale)
    if is_tag or has_leading_zeros(field.texts) or n_numbers <= 2:
        return _categories(field, scale)
    if n_numbers <= FEW_NUMBERS and not scale.is_readable.all():
        return _categories(field, scale)
    return scale if _stray_share(field, scale) <= MOST_STRAYS else _categories(field, scale)


def control_scale(field: Field, question: Question) -> Scale:
    """The scale of a control. As categories, each of its values has its own effect.

    That is right for codes and for quantities alike, so it is chosen wherever the values repeat.
    A curve is right only for quantities.
    """
    numbers = _numbers(field)
    if is_among(field.name, question.continuous):
        return _dates(field, question) or _checked(field, numbers)
    if is_among(field.name, question.categorical) or field.order:
        return _categories(field, numbers)
    do_repeat = len(field.texts) <= max(FEW_NUMBERS, field.sizes.sum() / 2)
    is_whole = numbers.positions[numbers.is_readable] % 1 == 0
    if has_leading_zeros(field.texts) or (do_repeat and is_whole.size and is_whole.all()):
        return _categories(field, numbers)
    scale = _dates(field, question) or numbers
    if scale.kind == "number" and _stray_share(field, scale) > MOST_STRAYS:
        return _categories(field, numbers)
    return scale


def _dates(field: Field, question: Question) -> Scale | None:
    """The field as dates, or None if it holds something else."""
    dates = dates_in(field.texts, field.name, question)
    positions = np.array([year_of(date) if date else np.nan for date in dates])
    texts = [date or text for date, text in zip(dates, field.texts, strict=True)]
    scale = Scale("date", texts, positions)
    others = [text for date, text in zip(dates, field.texts, strict=True) if not date]
    # Many documents may be "undated". But among many other numbers, a few are years by chance.
    has_numbers = sum(number is not None for number in numbers_in(others)) > 1
    if has_numbers or len(others) > max(FEW_NUMBERS, MOST_STRAYS * len(dates)):
        return None
    return scale if _stray_share(field, scale) < 0.5 else None


def _numbers(field: Field) -> Scale:
    positions = np.array(numbers_in(field.texts), float)
    return Scale("number", field.texts, positions)


def _categories(field: Field, numbers: Scale | None = None) -> Scale:
    """Values that spell the same number, such as 7 and 7.0, get the same text."""
    texts = field.texts
    if numbers:
        spelled = zip(texts, numbers.is_readable, strict=True)
        texts = [text.removesuffix(".0") if is_number else text for text, is_number in spelled]
    return Scale("category", texts, np.full(len(texts), np.nan))


def _ranks(field: Field) -> Scale:
    """Ordered categories as the numbers 0, 1, 2 and so on, for a test of their trend."""
    places = {text: place for place, text in enumerate(field.order)}
    positions = np.array([places.get(text, np.nan) for text in field.texts], float)
    return Scale("number", field.texts, positions)


def _checked(field: Field, numbers: Scale) -> Scale:
    if _stray_share(field, numbers) <= MOST_STRAYS:
        return numbers
    stray = field.texts[np.argmin(numbers.is_readable)]
    raise InputError(
        f"Slopes need a field of numbers or dates, and so do curves. But {field.name!r} holds "
        f"{stray!r:.60}."
    )


def _stray_share(field: Field, scale: Scale) -> float:
    return float(field.sizes[~scale.is_readable].sum() / field.sizes.sum())

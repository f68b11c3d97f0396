"""How much each document counts."""

import numpy as np

from psartm.analysis.effects.fields import Field
from psartm.analysis.effects.spellings import numbers_in
from psartm.util.errors import InputError

# A document counts for at most this many times the length at this quantile.
LONGEST, USUAL = 3, 0.9


def capped(lengths: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The rows' lengths (R,), cut down so that no few documents can decide their level.

    The cap is that of the row's level or that of all rows, whichever is lower. A thin level may
    have several huge documents, and a level of titles may have one that is usual elsewhere.
    """
    order = np.lexsort((lengths, levels))
    sizes = np.bincount(levels)
    usual = lengths[order[np.cumsum(sizes) - sizes + (USUAL * (sizes - 1)).astype(int)]]
    overall = np.quantile(lengths, USUAL, method="lower")
    return np.minimum(lengths, LONGEST * np.minimum(usual, overall)[levels])


def given_weights(field: Field) -> np.ndarray:
    """(D,): the numbers in a field, or 0 where a document has none."""
    if field.has_lists:
        raise InputError(f"A weight is one number, but {field.name!r} holds lists.")
    numbers = numbers_in(field.texts)
    for text, number in zip(field.texts, numbers, strict=True):
        if number is None or number < 0:
            raise InputError(f"A weight is 0 or more, but {field.name!r} holds {text!r:.60}.")
    return np.array([*numbers, 0])[field.firsts]

"""Reading a vector from a field, in the forms that programs save one."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from psartm.ingest.records.values import json_value

# What NumPy, PyTorch and R write around the numbers, besides brackets.
_WRAPPING = re.compile(r"\A(?:array|tensor|c)(?=\()|np\.(?:float|int)\d+|,\s*dtype=[\w.]+")
_BRACKETS = str.maketrans("[](){}", " " * 6)
_GAP = re.compile(r"NA|NULL|null|None")
_CUT = re.compile(r"[\d.],?\s+\.\.\.,?\s+-?\d")
_LETTER = re.compile("[A-DF-Za-df-z]")
_FORM = "a vector is a list of numbers, such as [0.1, -0.2]"


def vector_of(value: Any, size: int | None = None) -> np.ndarray | None:
    """(F,) float32, or None if the value is missing, empty, all NaN or all zeros.

    Anything else raises a ValueError that is worded for the user, as does another F than `size`.
    """
    items = _items_in(value) if isinstance(value, str) else value
    if isinstance(items, Mapping) or not hasattr(items, "__len__"):
        if json_value(value) is None:
            return None
        raise ValueError(f"{_FORM}, not {value!r:.60}")
    try:
        with np.errstate(over="ignore"):
            vector = np.asarray(items, np.float32)
    except (ValueError, TypeError, OverflowError):
        raise ValueError(f"{_FORM}, not {value!r:.60}") from None
    if vector.ndim == 2 and len(vector) == 1:  # This is how a model returns a batch of one text.
        vector = vector[0]
    if vector.ndim != 1:
        raise ValueError(f"{_FORM}, not an array of the shape {vector.shape}")
    if np.isnan(vector).all() or not vector.any():
        return None
    if np.isinf(vector).any():
        raise ValueError("the vector holds an infinite number, or one beyond 3e38")
    if np.isnan(vector).any():
        raise ValueError("the vector lacks some of its numbers. Give all of them, or none")
    if size not in (None, len(vector)):
        raise ValueError(f"the vector has {len(vector):,} numbers, and earlier ones have {size:,}")
    return vector


def _items_in(cell: str) -> list[str]:
    if "..." in cell and _CUT.search(cell):
        raise ValueError(
            "the vector was cut short with ... when it was saved. Save the table as Parquet, or "
            "turn each array into a list first"
        )
    text = cell.strip()
    if _LETTER.search(text):  # Most cells hold no letter but that of an exponent.
        text = _GAP.sub("nan", _WRAPPING.sub("", text))
    text = text.translate(_BRACKETS).strip()
    if ";" in text:  # Where semicolons divide numbers, the decimal mark may be a comma.
        return text.replace(",", ".").split(";")
    return text.split(",") if "," in text else text.split()

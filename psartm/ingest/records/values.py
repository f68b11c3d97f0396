"""Turning the values of NumPy, pandas and pyarrow into values that JSON can hold."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from math import isfinite, isnan
from typing import Any

import numpy as np

_SIMPLE = {str, int, bool, type(None)}
_MISSING = {"NAType", "NaTType", "MaskedConstant"}  # These are names: pandas imports slowly.
_NO_TEXT = re.compile(
    r"[\0-\x08\x0e-\x1f\x7f\udc80-\udcff]"
)  # Controls, and bytes that are not UTF-8.


def json_value(value: Any) -> Any:
    """A missing value becomes None. A type that JSON lacks, such as a date, becomes a string."""
    kind = type(value)
    if kind in _SIMPLE or (kind is float and isfinite(value)):
        return value
    if kind is list and set(map(type, value)) <= _SIMPLE:
        return value
    if kind is dict and {*map(type, value), *map(type, value.values())} <= _SIMPLE:
        return value
    if kind.__name__ in _MISSING:
        return None
    if hasattr(value, "as_py"):
        return json_value(value.as_py())
    if isinstance(value, np.ndarray) and not value.ndim:
        return json_value(value[()])
    if isinstance(value, Mapping):
        return {str(name): json_value(item) for name, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)
        is_map = items and all(isinstance(item, tuple) and len(item) == 2 for item in items)
        if is_map:
            return {str(name): json_value(n) for name, n in items}
        return list(map(json_value, items))
    return _scalar(value)


def int_if_whole(value: Any) -> Any:
    """Turn 1.0 into 1. A column of integers becomes floats as soon as one value is missing."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def level_text(value: Any) -> str:
    """A level of an ordered category, as `Orders` spells it."""
    return str(int_if_whole(json_value(value)))


def is_binary(value: Any) -> bool:
    """Whether the value is bytes that spell no text. Some programs store texts as bytes too."""
    if not isinstance(value, bytes):
        return False
    return bool(_NO_TEXT.search(value.decode(errors="surrogateescape")))


def in_hexadecimal(value: Any) -> Any:
    """One of a column of binary ids. A few may look like text, but all must be spelled alike."""
    return value.hex() if isinstance(value, bytes) else value


def are_names(row_labels: Sequence[Any]) -> bool:
    """Whether the labels that R or pandas gave some rows name them, and do not just number them."""
    if not all(isinstance(label, str) and label for label in row_labels):
        return False
    return len(set(row_labels)) == len(row_labels) and not all(map(str.isdecimal, row_labels))


def _scalar(value: Any) -> Any:
    if isinstance(value, float | np.floating):
        number = float(str(value))  # By way of its digits, a float32 of 0.1 stays 0.1.
        return number if isfinite(number) else None if isnan(number) else str(number)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return None if np.isnat(value) else str(value)
    if isinstance(value, np.bool_ | np.integer):
        return value.item()
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value == value.to_integral_value()
        return None if value.is_nan() else int(value) if is_whole else str(value)
    if isinstance(value, bytes):
        return value.hex() if is_binary(value) else value.decode()
    if type(value).__name__ == "Period" and value.freqstr[0] in "QW":
        return str(value.start_time.date())  # Other periods are written as dates already.
    return str(value)

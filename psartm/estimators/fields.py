"""Fields that a program gives beside X, as `effects` takes them."""

from collections.abc import Iterable, Mapping
from typing import Any

from psartm.analysis.effects.reading import GivenFields
from psartm.ingest.records.values import json_value, level_text
from psartm.storage.orders import Orders


def orders_of(fields: Mapping[Any, Any]) -> Orders:
    """The levels of the ordered categories among the columns of a frame or a dict."""
    return {
        str(name): list(map(level_text, values.dtype.categories))
        for name, values in fields.items()
        if getattr(getattr(values, "dtype", None), "ordered", False)
    }


def given_fields(fields: Mapping[str, Iterable[Any]]) -> GivenFields:
    """Each field has a value for each document, in input order."""
    values = {str(name): list(map(json_value, own)) for name, own in fields.items()}
    return GivenFields(values, orders_of(fields))

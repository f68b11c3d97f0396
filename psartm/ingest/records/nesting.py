"""Fields within fields, such as `user.screen_name`, and the values that stand for a text."""

from collections.abc import Mapping
from typing import Any

from psartm.ingest.sheets.table import column_key


def nested_value(value: Any, path: list[str]) -> Any:
    """What the names lead to, or None. In a list, they lead on from each item."""
    if not path:
        return value
    if isinstance(value, list):
        found = (nested_value(item, path) for item in value)
        lists = (own if isinstance(own, list) else [own] for own in found)
        return [item for own in lists for item in own if item is not None]
    if not isinstance(value, Mapping):
        return None
    members = {column_key(name): own for name, own in value.items()}
    return nested_value(members.get(column_key(path[0])), path[1:])


def tags_among(items: list[Any], field: str) -> list[Any]:
    """An object stands for its `name`."""
    for item in items:
        if isinstance(item, dict) and "name" not in item:
            raise ValueError(
                f"{field!r} lists objects with the fields {list(item)!r:.200}. "
                f"Name one of them, as in {field}.{next(iter(item), 'name'):.40}"
            )
    return [item["name"] if isinstance(item, dict) else item for item in items]


def is_inverted(value: Any) -> bool:
    """Whether a value gives the places of each word in a text, as OpenAlex does."""
    if not (isinstance(value, dict) and value):
        return False
    return all(type(own) is list and set(map(type, own)) == {int} for own in value.values())


def uninverted(places: dict[str, list[int]]) -> str:
    placed = sorted((place, word) for word, own in places.items() for place in own)
    return " ".join(word for _, word in placed)

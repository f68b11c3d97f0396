"""A record of named fields as a document: a JSON object, or a row of a table."""

import ast
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from psartm.corpus.dates import iso_date
from psartm.corpus.document import MAX_TOKEN, UNNAMED, Bag, Document, Edge, bag_of
from psartm.corpus.reading import Reading
from psartm.corpus.sheets import heading

ADVICE = "; see --text-field and the other options for fields"

_SEPARATORS = re.compile(r"[;|\n]")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def document_from(record: Mapping[str, Any], reading: Reading, in_cells: bool = False) -> Document:
    """Raises a ValueError that is worded for the user. `in_cells`, a string may list tags."""
    names = _by_heading(tuple(record))
    rest = dict(record)

    def take(field: str | None, convert: Callable[[Any], Any] = lambda value: value) -> Any:
        key = field and (field if field in record else names.get(heading(field)))
        rest.pop(key or "", None)
        return convert(record[key]) if key else None

    for field in *reading.text_fields, *[reading.id_field] * (reading.id_field in reading.required):
        if field not in record and heading(field) not in names:
            present = ", ".join(map(repr, record)) or "none"
            raise ValueError(f"no field {field!r}. The fields are {present:.300}{ADVICE}")

    parts = [take(field) for field in reading.text_fields]
    if in_cells:
        parts = [_listed(part) for part in parts]
    text = "\n\n".join(part for part in parts if isinstance(part, str)) or None
    ready = [part for part in parts if not isinstance(part, str) and part is not None]
    bags: dict[str, Bag] = {UNNAMED: _merged(ready)} if ready else {}
    for field in reading.modality_fields:
        tags = take(field, lambda cell: _tags(cell, reading.separator, in_cells))
        bags[field] = bag_of(tags)
    ordered = (token for part in ready if isinstance(part, list) for token in part)
    edges = [Edge([(UNNAMED, w)]) for t in ordered for w in bag_of(t)] if reading.word_order else ()
    date = take(reading.date_field, lambda value: iso_date(str(value or ""), reading.date_format))
    return Document(bags, _id(take(reading.id_field)), rest, text, edges, date or "")


@lru_cache(64)
def _by_heading(names: tuple[str, ...]) -> dict[str, str]:
    return {heading(name): name for name in names}


def _merged(parts: list[Any]) -> dict[str, float]:
    merged: dict[str, float] = {}
    for part in parts:
        for token, count in bag_of(part).items():
            merged[token] = merged.get(token, 0) + count
    return merged


def _tags(value: Any, separator: str | None, in_cells: bool) -> Any:
    if isinstance(value := _listed(value) if in_cells else value, str):
        if separator:
            return value.split(separator.strip() or None)
        return _SEPARATORS.split(value) if in_cells else value
    return value


def _listed(cell: Any) -> Any:
    """A data frame saves a list in a cell as ['a', 'b'], and an array as ['a' 'b']."""
    if not isinstance(cell, str) or (text := cell.strip())[:1] + text[-1:] != "[]":
        return cell
    with suppress(ValueError, RecursionError):
        if all(isinstance(item, str | int) for item in json.loads(text)):
            return json.loads(text)
    with suppress(ValueError, SyntaxError):
        if len(text) < 100 * MAX_TOKEN and not _QUOTED.sub("", text).strip("[], \n"):
            return list(map(ast.literal_eval, _QUOTED.findall(text)))
    return cell


def _id(value: object) -> str | None:
    if isinstance(value, str):
        return value if value.strip() else None
    return None if value is None else json.dumps(value)

"""Turning records into documents. A record is a JSON object, or a row of a table or a frame."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any, TypeVar

from psartm.ingest.document import Bag, Document, Edge, bag_of
from psartm.ingest.records.dates import UNKNOWN_STYLE, DateStyle, iso_date, style_of
from psartm.ingest.records.values import int_if_whole, json_value
from psartm.ingest.sheets.table import column_key
from psartm.storage.vocabulary import UNNAMED
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.text import MAX_TOKEN

Record = Mapping[Any, Any]
Place = TypeVar("Place")
Item = TypeVar("Item")

# To resolve ambiguous dates, the reader may look ahead by this many records and characters.
FEWEST_AHEAD, MOST_AHEAD, CHARACTERS_AHEAD = 1000, 100_000, 100_000_000
ADVICE = "; see --text-field and the other options for fields"

_SEPARATORS = re.compile(r"[;|\n]")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def documents_from(
    records: Iterable[tuple[Place, Record]],
    options: InputOptions,
    error_at: Callable[[Place, object], InputError],
    *,
    in_cells: bool = False,
) -> Iterator[Document]:
    """A document for each record. The values may be those of NumPy, pandas or pyarrow.

    `error_at` makes the error for a bad record, from its place (such as its row) and the cause.
    `in_cells` says that a string may list tags or tokens, as the cell of a table does.
    """
    style, records = with_date_style(records, options, lambda placed: placed[1])
    for place, record in records:
        try:
            yield document_from(record, options, in_cells, style)
        except (ValueError, RecursionError) as error:
            raise error_at(place, error) from error


def with_date_style(
    items: Iterable[Item], options: InputOptions, record_of: Callable[[Item], Record]
) -> tuple[DateStyle, Iterator[Item]]:
    """Find the style of the dates in the first items. Return it, and all the items again."""
    rest, start, dates, size = iter(items), [], set[str](), 0
    if not options.date_field or options.date_format:
        return UNKNOWN_STYLE, rest
    enough = FEWEST_AHEAD
    for item in rest:
        start.append(item)
        record = record_of(item)
        if (key := key_of(record, options.date_field)) is not None:
            dates.add(_date_text(json_value(record[key])))
        size += sum(len(str(value)) for value in record.values())
        if len(start) == MOST_AHEAD or size > CHARACTERS_AHEAD:
            break
        if len(start) == enough:
            if _are_unambiguous(dates):
                break
            enough *= 2
    return style_of(dates), chain(start, rest)


def document_from(
    record: Record, options: InputOptions, in_cells: bool = False, style: DateStyle = UNKNOWN_STYLE
) -> Document:
    """The document of one record. A bad record raises a ValueError that is worded for the user."""
    fields = {str(name): json_value(value) for name, value in record.items()}
    rest = dict(fields)

    def take(field: str | None) -> Any:
        key = field and key_of(fields, field)
        rest.pop(key or "", None)
        return fields[key] if key else None

    needs_id = options.id_field in options.required_fields
    for field in *options.text_field, *[options.id_field] * needs_id:
        if key_of(fields, field) is None:
            present = ", ".join(map(repr, fields)) or "none"
            raise ValueError(f"no field {field!r}. The fields are {present:.300}{ADVICE}")

    parts = [part for part in map(take, options.text_field) if part is not None]
    if in_cells:
        parts = [_listed(part) for part in parts]
    ready = [part for part in parts if isinstance(part, list | dict)]
    raw = [part for part in parts if not isinstance(part, list | dict)]
    text = "\n\n".join(str(int_if_whole(part)) for part in raw)
    bags: dict[str, Bag] = {UNNAMED: _merged(ready)} if ready else {}
    for field in options.modality_fields:
        bags[field] = bag_of(_tags(take(field), options.separator, in_cells))
    ordered = (token for part in ready if isinstance(part, list) for token in part)
    edges = [Edge([(UNNAMED, w)]) for t in ordered for w in bag_of(t)] if options.word_order else ()
    date = iso_date(_date_text(take(options.date_field)), options.date_format, style)
    return Document(bags, _id(take(options.id_field)), rest, text or None, edges, date)


def key_of(record: Record, field: str) -> Any:
    """The record's own spelling of a field's name, or None."""
    return field if field in record else _key_among(tuple(record), field)


@lru_cache(256)
def _key_among(keys: tuple[Any, ...], field: str) -> Any:
    return {column_key(str(key)): key for key in keys}.get(column_key(field))


def _date_text(value: Any) -> str:
    return "" if value is None or value is False else str(int_if_whole(value))


def _are_unambiguous(dates: set[str]) -> bool:
    style = style_of(dates)
    with suppress(ValueError):
        return all(iso_date(date, None, style) for date in dates if date.strip())
    return False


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
    return list(map(int_if_whole, value)) if isinstance(value, list) else int_if_whole(value)


def _listed(cell: Any) -> Any:
    """The list that a cell spells, or else the cell itself.

    A data frame saves a list in a cell as ['a', 'b'], and an array as ['a' 'b'].
    """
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
    return None if value is None else json.dumps(int_if_whole(value))

"""Turning records into documents. A record is a JSON object, or a row of a table or a frame."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from psartm.ingest.document import Bag, Document, Edge, bag_of
from psartm.ingest.records.dates import UNKNOWN_STYLE, DateStyle, iso_date, style_of
from psartm.ingest.records.nesting import is_inverted, nested_value, tags_among, uninverted
from psartm.ingest.records.values import int_if_whole, json_value
from psartm.ingest.records.vectors import vector_of
from psartm.ingest.sheets.table import column_key
from psartm.storage.vocabulary import UNNAMED
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.text import MAX_TOKEN

Record = Mapping[Any, Any]
Place = TypeVar("Place")
Item = TypeVar("Item")

# To resolve ambiguous dates, the reader may look ahead by this many records and characters.
FEWEST_AHEAD = 1000
MOST_AHEAD = 100_000
CHARACTERS_AHEAD = 100_000_000
MOST_LAYOUTS = 256  # A reader remembers this many sets of field names.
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
    reader = RecordReader(options, in_cells, style)
    for place, record in records:
        try:
            yield reader.document(record)
        except (ValueError, RecursionError) as error:
            raise error_at(place, error) from error


def with_date_style(
    items: Iterable[Item], options: InputOptions, record_of: Callable[[Item], Record]
) -> tuple[DateStyle, Iterator[Item]]:
    """Find the style of the dates in the first items. Return it, and all the items again."""
    rest = iter(items)
    start = []
    dates = set[str]()
    size = 0
    if not options.date_field or options.date_format:
        return DateStyle(earliest_year=options.earliest_year), rest
    enough = FEWEST_AHEAD
    for item in rest:
        start.append(item)
        record = with_nested(record_of(item), options)
        key = key_of(record, options.date_field)
        if key is not None:
            dates.add(_date_text(json_value(record[key])))
        size += sum(len(str(value)) for value in record.values())
        if len(start) == MOST_AHEAD or size > CHARACTERS_AHEAD:
            break
        if len(start) == enough:
            if _are_unambiguous(dates, options):
                break
            enough *= 2
    return style_of(dates, options.earliest_year), chain(start, rest)


class RowWithGaps(dict[str, str]):
    """A row in which some cells held a mark such as NA, and have been emptied."""

    emptied: list[str]


class _Layout(NamedTuple):
    """The names under which some records hold the fields that the options name, or None."""

    texts: list[str]
    modalities: dict[str, str | None]
    id: str | None
    date: str | None
    others: list[str]
    named: dict[str, str]  # For each name that is not among `others`, the options' spelling.


class RecordReader:
    """Turns records into documents. It can be sent to another process."""

    def __init__(
        self, options: InputOptions, in_cells: bool = False, style: DateStyle = UNKNOWN_STYLE
    ) -> None:
        self.options = options
        self.style = style
        self._in_cells = in_cells
        self._layouts: dict[tuple[str, ...], _Layout] = {}
        self._filtered = set(filter(options.may_drop, options.modality_fields))
        self._vector_size = options.vector_size
        self._has_nested = bool(options.dotted_fields)

    def document(self, record: Record) -> Document:
        """A bad record raises a ValueError that is worded for the user."""
        if self._has_nested:
            record = with_nested(record, self.options)
        vector = None
        if self.options.vector_field:
            key = key_of(record, self.options.vector_field)
            vector = self._vector(record.get(key))
            record = _without(record, key)
        fields: dict[Any, Any] = {
            str(name): value if type(value) is str else json_value(value)
            for name, value in record.items()
        }
        options = self.options
        layout = self._layouts.get(tuple(fields)) or self._layout(fields)
        raw = []
        ready = []
        for name in layout.texts:
            part = _listed(fields[name]) if self._in_cells else fields[name]
            encoded = record.get(name)
            if isinstance(encoded, bytes):
                raw.append(encoded.decode(errors="replace"))
            elif isinstance(part, str):
                raw.append(part)
            elif is_inverted(part):
                raw.append(uninverted(part))
            elif isinstance(part, list | dict):
                ready.append(part)
            elif part is not None:
                raw.append(str(int_if_whole(part)))
        bags: dict[str, Bag] = {UNNAMED: _merged(ready)} if ready else {}
        others = {name: fields[name] for name in layout.others}
        for field, key in layout.modalities.items():
            tags = _tags(fields.get(key), options.separator, self._in_cells)
            if isinstance(tags, list) and dict in map(type, tags):
                tags = tags_among(tags, field)
            bag = bag_of(tags)
            bags[field] = bag
            given = tags if tags == list(bag) else _spelled(tags)
            is_told_by_bag = isinstance(tags, dict) or given == sorted(bag)
            if bag and (field in self._filtered or not is_told_by_bag):
                others[field] = given
        edges = _in_order(ready) if options.word_order else ()
        date = ""
        if layout.date:
            date = iso_date(_date_text(fields[layout.date]), options.date_format, self.style)
        text = "\n\n".join(raw) or None
        document = Document(
            bags, id_of(fields.get(layout.id)), others, text, edges, date, vector=vector
        )
        if emptied := getattr(record, "emptied", None):
            named = tuple(layout.named[name] for name in emptied if name in layout.named)
            return document._replace(emptied=named)
        return document

    def _vector(self, value: Any) -> np.ndarray | None:
        vector = vector_of(value, self._vector_size)
        if vector is not None:
            self._vector_size = len(vector)
        return vector

    def _layout(self, fields: dict[str, Any]) -> _Layout:
        options = self.options
        needed = list(options.text_field)
        if options.id_field in options.required_fields:
            needed.append(options.id_field)
        for field in needed:
            if key_of(fields, field) is None:
                present = ", ".join(map(repr, fields)) or "none"
                raise ValueError(f"no field {field!r}. The fields are {present:.300}{ADVICE}")
        named = *options.text_field, *options.modality_fields, options.date_field, options.id_field
        keys = {field: (field and key_of(fields, field)) or None for field in named}
        used = {key or "" for key in keys.values()}
        if len(self._layouts) == MOST_LAYOUTS:
            self._layouts.clear()
        layout = _Layout(
            texts=list(filter(None, map(keys.get, options.text_field))),
            modalities={field: keys[field] for field in options.modality_fields},
            id=keys[options.id_field],
            date=keys[options.date_field],
            others=[name for name in fields if name not in used],
            named={key: field for field, key in keys.items() if field and key},
        )
        self._layouts[tuple(fields)] = layout
        return layout


def with_nested(record: Record, options: InputOptions) -> Record:
    """The record, and beside its own fields those that the options name within them."""
    found = {}
    for field in options.dotted_fields:
        root, *path = field.split(".")
        if key_of(record, field) is None and (key := key_of(record, root)) is not None:
            outer = json_value(record[key])
            found[field] = nested_value(outer, path)
            if field in options.text_field and isinstance(nested_value(outer, path[:-1]), list):
                found[field] = "\n\n".join(map(str, found[field]))  # Each object has a paragraph.
    return {**record, **found} if found else record


def key_of(record: Record, field: str) -> Any:
    """The record's own spelling of a field's name, or None."""
    return field if field in record else _key_among(tuple(record), field)


@lru_cache(256)
def _key_among(keys: tuple[Any, ...], field: str) -> Any:
    return {column_key(str(key)): key for key in keys}.get(column_key(field))


def _without(record: Record, key: Any) -> Record:
    rest = RowWithGaps((name, value) for name, value in record.items() if name != key)
    rest.emptied = getattr(record, "emptied", [])
    return rest


def _date_text(value: Any) -> str:
    return "" if value is None or value is False else str(int_if_whole(value))


def _are_unambiguous(dates: set[str], options: InputOptions) -> bool:
    style = style_of(dates, options.earliest_year)
    with suppress(ValueError):
        return all(iso_date(date, None, style) for date in dates if date.strip())
    return False


def _in_order(parts: list[Any]) -> list[Edge]:
    tokens = (token for part in parts if isinstance(part, list) for token in part)
    return [Edge([(UNNAMED, word)]) for token in tokens for word in bag_of(token)]


def _merged(parts: list[Any]) -> dict[str, float]:
    merged: dict[str, float] = {}
    for part in parts:
        for token, count in bag_of(part).items():
            merged[token] = merged.get(token, 0) + count
    return merged


def _tags(value: Any, separator: str | None, in_cells: bool) -> Any:
    """A field's tags as a list, or as a mapping to counts."""
    value = _listed(value) if in_cells else value
    if isinstance(value, str):
        if separator:
            value = value.split(separator.strip() or None)
        elif in_cells:
            value = _SEPARATORS.split(value)
        else:
            return [value]
        return list(map(str.strip, value)) if len(value) > 1 else value
    if isinstance(value, dict):
        return value
    return list(map(int_if_whole, value if isinstance(value, list) else [value]))


def _spelled(tags: Any) -> list[str]:
    """The tags that a bag counts, in the order and the spelling of the input."""
    counted = [tag for tag, count in tags.items() if count] if isinstance(tags, dict) else tags
    return [text for tag in counted if tag is not None and (text := str(tag)).strip()]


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


def id_of(value: object) -> str | None:
    if isinstance(value, str):
        return value if value.strip() else None
    return None if value is None else json.dumps(int_if_whole(value))

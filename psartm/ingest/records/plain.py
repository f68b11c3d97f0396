"""Turning many decoded JSON records into documents at once, a field at a time.

This takes only the usual case: a text that is a string, and tags that are spelled as they will be
stored. It gives what `RecordReader` gives, which takes any other case and words the errors.
"""

from collections.abc import Iterable
from itertools import chain, repeat
from typing import Any

import numpy as np

from psartm.ingest.document import Bags, Document, Parsed
from psartm.ingest.language.runs import numbered
from psartm.ingest.records import date_text, id_of, tags_in
from psartm.ingest.records.dates import DateStyle, iso_date
from psartm.ingest.records.values import json_value
from psartm.ingest.sheets.table import column_key
from psartm.util.input_options import InputOptions
from psartm.util.text import are_canonical

_SCALARS = {str, int, bool, type(None)}


def plain_documents(records: list[Any], options: InputOptions, style: DateStyle) -> Parsed | None:
    """The records become the documents' metadata. An unusual one gives None or a ValueError."""
    if options.vector_field or options.word_order or _kinds(records) != {dict}:
        return None
    if not (columns := _named_columns(records, options)):
        return None
    if not (texts := _texts([columns[field] for field in options.text_field])):
        return None
    if options.id_field in options.required_fields and None in columns[options.id_field]:
        return None
    _make_finite(records)
    bags = {}
    for field in options.modality_fields:
        if not (own := _bags(records, field, columns[field], options)):
            return None
        bags[field] = own
    ids = map(id_of, columns[options.id_field])
    dates: Iterable[str] = repeat("")
    if options.date_field:
        dates = _dates(columns[options.date_field], options, style)
    documents = list(map(Document, repeat({}), ids, records, texts, repeat(()), dates))
    return Parsed(documents, bags, lambda _: bags, has_given_tags=True)


def _kinds(values: Iterable[Any]) -> set[type]:
    return set(map(type, values))


def _named_columns(records: list[Any], options: InputOptions) -> dict[str, list[Any]] | None:
    """Take the named fields out of the records, if all of them spell each name in one way."""
    named = [*options.text_field, *options.modality_fields, options.id_field]
    if options.date_field:
        named.append(options.date_field)
    spellings: dict[str, list[str]] = {}
    for name in set().union(*records):
        spellings.setdefault(column_key(name), []).append(name)
    taken: dict[str, list[Any]] = {}
    columns = {}
    for field in named:
        key = column_key(field)
        name, *others = spellings.get(key, [field])
        if others:
            return None
        if key not in taken:
            taken[key] = [record.pop(name, None) for record in records]
        columns[field] = taken[key]
    if not _kinds(columns[options.id_field]) <= _SCALARS:
        return None
    return columns


def _texts(columns: list[list[Any]]) -> list[str | None] | None:
    if _kinds(chain.from_iterable(columns)) != {str}:
        return None
    return [text or None for text in map("\n\n".join, zip(*columns, strict=True))]


def _make_finite(records: list[Any]) -> None:
    """NaN and the infinities are the only decoded values that `json_value` changes."""
    if _kinds(chain.from_iterable(map(dict.values, records))) <= _SCALARS:
        return
    for record in records:
        for name, value in record.items():
            if type(value) not in _SCALARS:
                record[name] = json_value(value)


def _bags(records: list[Any], field: str, column: list[Any], options: InputOptions) -> Bags | None:
    """This also puts the tags that the counts will not tell into the records."""
    lists = [
        own if type(own) is list else [] if own is None else tags_in(own, options.separator, False)
        for own in column
    ]
    kinds = _kinds(chain.from_iterable(lists))
    if not (kinds <= {str, int} and _kinds(column) <= {list, str, int, type(None)}):
        return None
    if int in kinds:
        lists = [list(map(str, tags)) for tags in lists]
    found = numbered(lists)
    if "" in found.tokens or not are_canonical(found.tokens):
        return None
    keeps_all = options.may_drop(field)
    for record, tags in zip(records, lists, strict=True):
        if (keeps_all and tags) or (len(tags) > 1 and not all(map(str.__lt__, tags, tags[1:]))):
            record[field] = tags
    return Bags(found, np.ones(len(found.numbers)))


def _dates(column: list[Any], options: InputOptions, style: DateStyle) -> Iterable[str]:
    if _kinds(column) != {str}:
        column = [date_text(json_value(value)) for value in column]
    known = {text: iso_date(text, options.date_format, style) for text in set(column)}
    return map(known.__getitem__, column)

"""The ways in which one JSON value holds many records."""

import re
from collections.abc import Iterator
from typing import Any

from psartm.ingest.json_stream import JsonStream
from psartm.ingest.readers.records import Record, key_of
from psartm.ingest.reading import Reading

_NOT_A_TOKEN = re.compile(r"\S\s+\S|[\N{IDEOGRAPHIC FULL STOP}\N{FULLWIDTH COMMA}]|\w{40}")


def is_record(value: Any, reading: Reading) -> bool:
    return isinstance(value, dict) and key_of(value, reading.text_fields[0]) is not None


def listed_records(stream: JsonStream, reading: Reading) -> Iterator[Record]:
    """Those of the array at the cursor, or of the one array of records in the object there."""
    yield from (_items if stream.peek() == "[" else _wrapped)(stream, reading)
    if stream.peek():
        raise stream.error("the file must be one JSON value, or each line one JSON object")


def rows_in(value: Record, reading: Reading, lists_are_tokens: bool) -> Iterator[Record] | None:
    """The rows of an object that is a table, as pandas saves them, or None if it is no table."""
    if is_record(value, reading):
        texts = value[key_of(value, reading.text_fields[0])]
        if isinstance(texts, dict) and not all(isinstance(n, int | float) for n in texts.values()):
            return _rows_by_key(value, texts)
        if isinstance(texts, list) and not lists_are_tokens and _is_column(texts, value, reading):
            return _rows_by_position(value, len(texts))
        return None
    names, rows = value.get("columns"), value.get("data")
    if (
        isinstance(names, list)
        and isinstance(rows, list)
        and all(isinstance(row, list) and len(row) == len(names) for row in rows)
    ):
        return (dict(zip(map(str, names), row, strict=True)) for row in rows)
    if value and all(is_record(row, reading) for row in value.values()):
        return iter(value.values())
    return None


def _items(stream: JsonStream, reading: Reading) -> Iterator[Record]:
    """An item that is no object is the text alone."""
    for item in stream.items():
        if isinstance(item, list) and any(_NOT_A_TOKEN.search(str(cell)) for cell in item):
            raise stream.error('expected a text or an object such as {"text": "..."}, found a list')
        yield item if isinstance(item, dict) else {reading.text_fields[0]: item}


def _wrapped(stream: JsonStream, reading: Reading) -> Iterator[Record]:
    found, other = None, dict[str, Any]()
    for key in stream.members():
        first = _first_item(stream)
        if not is_record(first, reading):
            other = other or (first if isinstance(first, dict) else {})
            stream.value()
        elif found is None:
            found = key
            yield from _items(stream, reading)
        else:
            raise stream.error(f"both {found!r:.40} and {key!r:.40} list records. Keep one list")
    if found is None:
        yield other  # It will be refused with the names of its fields.


def _first_item(stream: JsonStream) -> Any:
    """The first item of the array at the cursor, if there is one. The cursor stays."""
    if stream.peek() != "[":
        return None
    start, first = stream.at, next(stream.items(), None)
    stream.at = start
    return first


def _is_column(texts: list[Any], table: Record, reading: Reading) -> bool:
    """Whether a list holds the texts of many documents, and not the tokens of one."""
    has_many_ids = isinstance(table.get(key_of(table, reading.id_field)), list)
    return has_many_ids or any(
        isinstance(text, list | dict) or _NOT_A_TOKEN.search(str(text)) for text in texts
    )


def _rows_by_key(table: Record, texts: Record) -> Iterator[Record]:
    columns = {name: cells for name, cells in table.items() if isinstance(cells, dict)}
    return ({name: cells.get(key) for name, cells in columns.items()} for key in texts)


def _rows_by_position(table: Record, n_rows: int) -> Iterator[Record]:
    """A value that is no list holds for every row."""
    for name, cells in table.items():
        if isinstance(cells, list) and len(cells) != n_rows:
            raise ValueError(
                f"there are {n_rows} texts, and {len(cells)} values of {name!r:.40}. "
                "If the texts are the tokens of one document, give --format jsonl"
            )
    return (
        {name: cells[row] if isinstance(cells, list) else cells for name, cells in table.items()}
        for row in range(n_rows)
    )

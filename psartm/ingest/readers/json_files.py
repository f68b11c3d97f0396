"""JSON and JSON Lines. Either is read under both names, since files often have the other one."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from psartm.ingest.dates import DateStyle
from psartm.ingest.document import Document, Source, unparsed_lines
from psartm.ingest.json_stream import JsonStream, TooLongError, syntax_fault
from psartm.ingest.lines import Line, lines_of, read_blocks
from psartm.ingest.readers.json_shapes import is_record, listed_records, rows_in
from psartm.ingest.readers.records import Record, document_from, documents_from, with_date_style
from psartm.ingest.reading import Reading
from psartm.util.errors import InputError


def read_json(path: Path, reading: Reading) -> Iterator[Source]:
    return _read(path, reading, lists_are_tokens=False)


def read_json_lines(path: Path, reading: Reading) -> Iterator[Source]:
    return _read(path, reading, lists_are_tokens=True)


def _read(path: Path, reading: Reading, lists_are_tokens: bool) -> Iterator[Source]:
    def error_at(number: int, cause: object) -> InputError:
        return InputError(f"{path}, record {number}: {cause}.")

    stream = JsonStream(path, read_blocks(path, reading.encoding))
    try:
        records = _records(stream, reading, lists_are_tokens)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from error
    if records is not None:
        yield from documents_from(enumerate(records, 1), reading, error_at)
        return
    style, lines = with_date_style(lines_of(path, stream.rest()), reading, _record_if_any)
    yield from unparsed_lines(path, lines, partial(_document, reading, style))


def _records(
    stream: JsonStream, reading: Reading, lists_are_tokens: bool
) -> Iterator[Record] | None:
    """None if each line is a record. Those are left for other processes to decode."""
    if stream.peek() == "[":
        return listed_records(stream, reading)
    if stream.peek() != "{":
        return None
    try:
        first = stream.value()
    except TooLongError:
        stream.at = 0
        return listed_records(stream, reading)
    is_one_line = "\n" not in stream.kept().lstrip()
    if not stream.peek():
        if (rows := rows_in(first, reading, lists_are_tokens)) is not None:
            return rows
        if not is_record(first, reading) and any(map(_lists_objects, first.values())):
            stream.at = 0
            return listed_records(stream, reading)
    stream.at = 0
    return None if is_one_line else _objects(stream)


def _lists_objects(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value[:1])


def _objects(stream: JsonStream) -> Iterator[Record]:
    """Indented objects that follow each other, as jq prints them."""
    while stream.peek() == "{":
        yield stream.value()
        stream.forget()
    stream.expect("")


def _record_if_any(line: Line) -> Record:
    with suppress(ValueError, RecursionError):
        return _record(line[1])
    return {"": line[1]}  # It has no date, but its size counts.


def _document(reading: Reading, style: DateStyle, line: str) -> Document:
    return document_from(_record(line), reading, style=style)


def _record(line: str) -> Record:
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"{syntax_fault(error)}. Each line must be a whole JSON object") from error
    if not isinstance(record, dict):
        raise ValueError('each line must be one JSON object, such as {"text": "..."}')
    return record

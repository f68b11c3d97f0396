"""JSON and JSON Lines. One reader serves both, since files often have the other one's suffix."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from psartm.ingest.columns import Columns
from psartm.ingest.document import Document, RawDocument, unparsed_lines
from psartm.ingest.readers.json_stream import JsonStream, TooLongError, syntax_message
from psartm.ingest.records import (
    Record,
    RecordReader,
    documents_from,
    key_of,
    with_date_style,
    with_nested,
)
from psartm.ingest.records.json_columns import json_columns
from psartm.ingest.records.nesting import is_inverted
from psartm.ingest.records.values import are_names
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.lines import Line, lines_of, read_blocks

_NOT_A_TOKEN = re.compile(r"\S\s+\S|[\N{IDEOGRAPHIC FULL STOP}\N{FULLWIDTH COMMA}]|\w{40}")


def read(
    path: Path, options: InputOptions, lists_are_tokens: bool = False
) -> Iterator[RawDocument]:
    """With `lists_are_tokens`, a list in the text field is never taken for a column of texts."""

    def error_at(number: int, cause: object) -> InputError:
        return InputError(f"{path}, record {number}: {cause}.")

    stream = JsonStream(path, read_blocks(path, options.encoding))
    try:
        records = _records(stream, options, lists_are_tokens)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from error
    if records is not None:
        yield from documents_from(enumerate(records, 1), options, error_at)
        return
    style, lines = with_date_style(lines_of(path, stream.rest()), options, _record_if_any)
    yield from unparsed_lines(path, lines, LineParser(RecordReader(options, style=style)))


def _records(
    stream: JsonStream, options: InputOptions, lists_are_tokens: bool
) -> Iterator[Record] | None:
    """The records, or None if each line is one. Other processes can then decode the lines."""
    if stream.peek() == "[":
        return listed_records(stream, options)
    if stream.peek() != "{":
        return None
    try:
        first = stream.value()
    except TooLongError:
        stream.at = 0
        return listed_records(stream, options)
    is_one_line = "\n" not in stream.kept().lstrip()
    if not stream.peek():
        rows = rows_in(first, options, lists_are_tokens)
        if rows is not None:
            return rows
        if not is_record(first, options) and any(map(_lists_objects, first.values())):
            stream.at = 0
            return listed_records(stream, options)
    stream.at = 0
    return None if is_one_line else _objects(stream)


def _lists_objects(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value[:1])


def _objects(stream: JsonStream) -> Iterator[Record]:
    """Read indented objects that follow each other, as jq prints them."""
    while stream.peek() == "{":
        yield stream.value()
        stream.forget()
    stream.expect("")


def _record_if_any(line: Line) -> Record:
    with suppress(ValueError, RecursionError):
        return _record(line[1])
    return {"": line[1]}  # It has no date, but its size counts.


@dataclass(frozen=True)
class LineParser:
    """Turns a line into a document, or many lines into columns."""

    reader: RecordReader

    def __call__(self, line: str) -> Document:
        return self.reader.document(_record(line))

    def columns(self, lines: bytes) -> Columns | None:
        """The result is None if some line is wrong or unusual."""
        return json_columns(lines, self.reader.options, self.reader.style)


def columns_of(documents: Sequence[RawDocument]) -> Columns | None:
    """The columns, if all documents are usual lines of one JSON file."""
    parser = getattr(documents[0], "parse", None)
    if not isinstance(parser, LineParser):
        return None
    if not all(getattr(own, "parse", None) is parser for own in documents):
        return None
    with suppress(UnicodeEncodeError):
        return parser.columns(b"\n".join([*((own.text or "").encode() for own in documents), b""]))
    return None


def _record(line: str) -> Record:
    try:
        record = _decoded(line)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{syntax_message(error)}. Each line must be a whole JSON object"
        ) from error
    if not isinstance(record, dict):
        raise ValueError('each line must be one JSON object, such as {"text": "..."}')
    return record


def _decoded(line: str) -> Any:
    """pydantic's decoder is faster. Python's accepts a little more, and words the errors."""
    try:
        return from_json(line, cache_strings="keys")
    except (ValueError, TypeError):
        return json.loads(line)


def is_record(value: Any, options: InputOptions) -> bool:
    if not isinstance(value, dict):
        return False
    return key_of(with_nested(value, options), options.text_field[0]) is not None


def listed_records(stream: JsonStream, options: InputOptions) -> Iterator[Record]:
    """The records of the array at the cursor, or of the one such array in the object there."""
    yield from (_items if stream.peek() == "[" else _wrapped)(stream, options)
    if stream.peek():
        raise stream.error("the file must be one JSON value, or each line one JSON object")


def rows_in(
    value: Record, options: InputOptions, lists_are_tokens: bool
) -> Iterator[Record] | None:
    """The rows of an object that is a table, as pandas saves them, or None if it is no table."""
    if is_record(value, options):
        texts = value.get(key_of(value, options.text_field[0]))
        if is_inverted(texts):
            return None
        if isinstance(texts, dict) and not all(isinstance(n, int | float) for n in texts.values()):
            return _named(_rows_by_key(value, texts), list(texts), options)
        if isinstance(texts, list) and not lists_are_tokens and _is_column(texts, value, options):
            return _rows_by_position(value, len(texts))
        return None
    names = value.get("columns")
    rows = value.get("data")
    if (
        isinstance(names, list)
        and isinstance(rows, list)
        and all(isinstance(row, list) and len(row) == len(names) for row in rows)
    ):
        records = (dict(zip(map(str, names), row, strict=True)) for row in rows)
        index = value.get("index")
        has_index = isinstance(index, list) and len(index) == len(rows)
        return _named(records, value["index"], options) if has_index else records
    if value and all(is_record(row, options) for row in value.values()):
        return _named(iter(value.values()), list(value), options)
    return None


def _named(rows: Iterator[Record], keys: list[Any], options: InputOptions) -> Iterator[Record]:
    """The rows, with their keys as ids if these are names and the rows have no ids."""
    if not are_names(keys):
        return rows
    return (
        {options.id_field: key, **row} if key_of(row, options.id_field) is None else row
        for key, row in zip(keys, rows, strict=True)
    )


def _items(stream: JsonStream, options: InputOptions) -> Iterator[Record]:
    """The records of the array at the cursor. An item that is not an object is a text."""
    for item in stream.items():
        if isinstance(item, list) and any(_NOT_A_TOKEN.search(str(cell)) for cell in item):
            raise stream.error('expected a text or an object such as {"text": "..."}, found a list')
        yield item if isinstance(item, dict) else {options.text_field[0]: item}


def _wrapped(stream: JsonStream, options: InputOptions) -> Iterator[Record]:
    """The records of the only member of an object that is an array of records."""
    found = None
    other = dict[str, Any]()
    for key in stream.members():
        first = _first_item(stream)
        if not is_record(first, options):
            other = other or (first if isinstance(first, dict) else {})
            stream.value()
        elif found is None:
            found = key
            yield from _items(stream, options)
        else:
            raise stream.error(f"both {found!r:.40} and {key!r:.40} list records. Keep one list")
    if found is None:
        yield other  # It will be refused with the names of its fields.


def _first_item(stream: JsonStream) -> Any:
    """The first item of the array at the cursor, if there is one. The cursor stays."""
    if stream.peek() != "[":
        return None
    start = stream.at
    first = next(stream.items(), None)
    stream.at = start
    return first


def _is_column(texts: list[Any], table: Record, options: InputOptions) -> bool:
    """Whether a list holds the texts of many documents, and not the tokens of one."""
    has_many_ids = isinstance(table.get(key_of(table, options.id_field)), list)
    return has_many_ids or any(
        isinstance(text, list | dict) or _NOT_A_TOKEN.search(str(text)) for text in texts
    )


def _rows_by_key(table: Record, texts: Record) -> Iterator[Record]:
    columns = {name: cells for name, cells in table.items() if isinstance(cells, dict)}
    return ({name: cells.get(key) for name, cells in columns.items()} for key in texts)


def _rows_by_position(table: Record, n_rows: int) -> Iterator[Record]:
    """The rows of a table of lists. A value that is not a list is repeated in every row."""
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

"""Parquet and Arrow: a document in each row."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

from psartm.ingest.document import Document
from psartm.ingest.records import ADVICE, documents_from, key_of
from psartm.ingest.records.values import are_names, in_hexadecimal, is_binary, level_text
from psartm.ingest.sheets.columnar import opened_table
from psartm.ingest.sheets.table import column_key
from psartm.storage.orders import Orders, joined_orders
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_UNNAMED_INDEX = "__index_level_0__"
_UNREADABLE = OverflowError, ValueError, KeyError  # The last is for an unknown time zone.


def read(path: Path, options: InputOptions) -> Iterator[Document]:
    def error_at(row: int, cause: object) -> InputError:
        return InputError(f"{path}, row {row}: {cause}.")

    records = enumerate(_records(path, options), 1)
    return documents_from(records, options, error_at, in_cells=True)


def orders(path: Path) -> Orders:
    """The levels of the ordered columns. Each part of a file has a list of its own."""
    with opened_table(path) as table:
        names = [field.name for field in table.schema if getattr(field.type, "ordered", False)]
        if not names:
            return {}
        return joined_orders(
            {name: list(map(level_text, rows[name].dictionary.to_pylist()))}
            for rows in table.batches(names)
            for name in names
        )


def _records(path: Path, options: InputOptions) -> Iterator[dict[str, Any]]:
    fields = *options.text_field, *options.modality_fields, options.id_field, options.date_field
    used = {column_key(name) for field in fields if field for name in _with_root(field)}
    vectors = options.vector_field and column_key(options.vector_field)
    with opened_table(path) as table:
        pandas = table.schema.pandas_metadata or {}
        ranges = _named_ranges(pandas, table.n_rows)
        partitions = _partitions(path)
        classes = _class_names(table.schema)
        _check_columns(path, [*table.schema.names, *ranges, *partitions], options)
        first = 0
        ids = None
        for rows in table.batches(None):
            columns = {name: own[first : first + len(rows)] for name, own in ranges.items()}
            for name, column in zip(rows.schema.names, rows.columns, strict=True):
                if column_key(name) == vectors:  # An array for each row is far faster than a list.
                    columns[name] = column.to_numpy(zero_copy_only=False)
                    continue
                try:
                    columns[name] = _values(column, column_key(name) in used)
                except _UNREADABLE as error:
                    raise InputError(
                        f"{path}: cannot read the column {name!r}: {error}."
                    ) from error
            columns |= _periods(rows, pandas)
            for name in classes.keys() & columns.keys():
                columns[name] = [_named(number, classes[name]) for number in columns[name]]
            for name, value in partitions.items():
                columns.setdefault(name, [value] * len(rows))
            ids = ids or _Ids.of(columns, options.id_field)
            ids.put_into(columns)
            yield from (
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            )
            first += len(rows)


def _check_columns(path: Path, names: list[str], options: InputOptions) -> None:
    for field in options.required_fields:
        if set(map(column_key, _with_root(field))).isdisjoint(map(column_key, names)):
            raise InputError(f"{path} has no column {field!r}. It has {names}{ADVICE}.")


def _with_root(field: str) -> tuple[str, str]:
    """A field, and the column that it may lie within."""
    return field, field.partition(".")[0]


def _partitions(path: Path) -> dict[str, Any]:
    """The columns that the folders around a file name, as `year=2020` does."""
    found: dict[str, Any] = {}
    for folder in takewhile(lambda own: "=" in own.name, path.parents):
        name, _, text = map(unquote, folder.name.partition("="))
        is_number = text.isascii() and text.isdecimal() and str(int(text)) == text
        found[name] = int(text) if is_number else None if text == _NO_PARTITION else text
    return dict(reversed(found.items()))


def _class_names(schema: Any) -> dict[str, list[str]]:
    """Hugging Face stores a class label as a number, and the names of all classes apart."""
    stored = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    found = {}
    for column, feature in stored.get("info", {}).get("features", {}).items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, dict) and inner.get("_type") == "ClassLabel":
            found[column] = inner["names"]
    return found


def _named(value: Any, names: list[str]) -> Any:
    """The number -1 stands for no class. A program may have put the names in already."""
    if isinstance(value, list):
        return [_named(own, names) for own in value]
    if type(value) is not int or value >= len(names):
        return value
    return names[value] if value >= 0 else None


def _named_ranges(pandas: Any, n_rows: Callable[[], int]) -> dict[str, Any]:
    """pandas stores an index of evenly spaced numbers in its own metadata, and not as a column."""
    ranges = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in pandas.get("index_columns", ())
        if isinstance(index, dict) and index["name"] is not None
    }
    # A program that has dropped some rows may have kept the metadata.
    return {name: own for name, own in ranges.items() if len(own) == n_rows()}


def _values(column: Any, is_used: bool) -> list[Any]:
    """In an unused column, a value that Python cannot hold is left out, such as the year 10000."""
    try:
        return column.to_pylist()
    except _UNREADABLE:
        if is_used:
            raise
    values: list[Any] = [None] * len(column)
    for row, cell in enumerate(column):
        with suppress(*_UNREADABLE):
            values[row] = cell.as_py()
    return values


def _periods(rows: Any, pandas: Any) -> dict[str, list[Any]]:
    """pandas stores a period as a number, which only pandas can decode."""
    columns = pandas.get("columns", ())
    periods = {own["field_name"] for own in columns if own["numpy_type"].startswith("period")}
    names = [name for name in rows.schema.names if name in periods]
    if not names:
        return {}
    frame = rows.select(names).to_pandas(ignore_metadata=True)
    return {name: frame[name].tolist() for name in names}


class _Ids(NamedTuple):
    """Where a file has its ids, and how they are spelled. Its first rows decide both."""

    field: str
    column: str | None
    are_binary: bool

    @classmethod
    def of(cls, columns: dict[str, Any], field: str) -> Self:
        column = key_of(columns, field)
        if column is None and are_names(columns.get(_UNNAMED_INDEX, [None])):
            column = _UNNAMED_INDEX
        return cls(field, column, any(map(is_binary, columns.get(column, ()))))

    def put_into(self, columns: dict[str, Any]) -> None:
        if self.column is not None:
            ids = columns.pop(self.column)
            columns[self.field] = list(map(in_hexadecimal, ids)) if self.are_binary else ids

"""Parquet: a document in each row. pyarrow loads slowly, so only the functions import it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from psartm.ingest.document import Document
from psartm.ingest.records import ADVICE, documents_from, key_of
from psartm.ingest.records.values import are_names, in_hexadecimal, is_binary, level_text
from psartm.ingest.sheets.table import column_key
from psartm.storage.orders import Orders, joined_orders
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions

ROWS_AT_ONCE = 1000
_UNNAMED_INDEX = "__index_level_0__"
_UNREADABLE = OverflowError, ValueError, KeyError  # The last is for an unknown time zone.


def read(path: Path, options: InputOptions) -> Iterator[Document]:
    def error_at(row: int, cause: object) -> InputError:
        return InputError(f"{path}, row {row}: {cause}.")

    records = enumerate(_records(path, options), 1)
    return documents_from(records, options, error_at, in_cells=True)


def orders(path: Path) -> Orders:
    """The levels of the ordered columns. Each row group has a list of its own."""
    with _opened(path) as file:
        names = [field.name for field in file.schema_arrow if getattr(field.type, "ordered", False)]
        if not names:
            return {}
        groups = (file.read_row_group(number, names) for number in range(file.num_row_groups))
        return joined_orders(
            {name: list(map(level_text, part.dictionary.to_pylist()))}
            for group in groups
            for name in names
            for part in group[name].chunks
        )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import pyarrow.parquet

    try:
        # Spark's INT96 times would be read in nanoseconds, which wrap around before the year 1677.
        # With `pre_buffer`, all that has been read would stay in memory.
        with pyarrow.parquet.ParquetFile(
            path,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",
            pre_buffer=False,
        ) as file:
            yield file
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {' '.join(str(error).split())}") from error


def _records(path: Path, options: InputOptions) -> Iterator[dict[str, Any]]:
    fields = *options.text_field, *options.modality_fields, options.id_field, options.date_field
    used = {column_key(field) for field in fields if field}
    vectors = options.vector_field and column_key(options.vector_field)
    with _opened(path) as file:
        pandas = file.schema_arrow.pandas_metadata or {}
        ranges = _named_ranges(pandas, file.metadata.num_rows)
        _check_columns(path, [*file.schema_arrow.names, *ranges], options)
        first = 0
        ids = None
        for rows in file.iter_batches(ROWS_AT_ONCE):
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
            ids = ids or _Ids.of(columns, options.id_field)
            ids.put_into(columns)
            yield from (
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            )
            first += len(rows)


def _check_columns(path: Path, names: list[str], options: InputOptions) -> None:
    for field in options.required_fields:
        if column_key(field) not in map(column_key, names):
            raise InputError(f"{path} has no column {field!r}. It has {names}{ADVICE}.")


def _named_ranges(pandas: Any, n_rows: int) -> dict[str, Any]:
    """pandas stores an index of evenly spaced numbers in its own metadata, and not as a column."""
    ranges = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in pandas.get("index_columns", ())
        if isinstance(index, dict) and index["name"] is not None
    }
    # A program that has dropped some rows may have kept the metadata.
    return {name: own for name, own in ranges.items() if len(own) == n_rows}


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

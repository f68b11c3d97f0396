"""Parquet: a document in each row. pyarrow loads slowly, so only the functions import it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from psartm.ingest.document import Document
from psartm.ingest.records import ADVICE, documents_from
from psartm.ingest.records.values import level_text
from psartm.ingest.sheets.table import column_key
from psartm.storage.orders import Orders, joined_orders
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions

ROWS_AT_ONCE = 1000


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
        with pyarrow.parquet.ParquetFile(path, page_checksum_verification=True) as file:
            yield file
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {' '.join(str(error).split())}") from error


def _records(path: Path, options: InputOptions) -> Iterator[dict[str, Any]]:
    with _opened(path) as file:
        names = file.schema_arrow.names
        for field in options.required_fields:
            if column_key(field) not in map(column_key, names):
                raise InputError(f"{path} has no column {field!r}. It has {names}{ADVICE}.")
        for rows in file.iter_batches(ROWS_AT_ONCE):
            yield from _with_periods(rows)


def _with_periods(rows: Any) -> list[dict[str, Any]]:
    """The rows as records. pandas stores a period as a number, which only pandas can decode."""
    records = rows.to_pylist()
    for column in (rows.schema.pandas_metadata or {}).get("columns", ()):
        if column["numpy_type"].startswith("period"):
            name = column["field_name"]
            periods = rows.to_pandas(ignore_metadata=True)[name]
            for record, period in zip(records, periods, strict=True):
                record[name] = period
    return records

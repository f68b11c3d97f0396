"""Parquet: a document in each row."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from psartm.ingest.document import Document
from psartm.ingest.header import heading
from psartm.ingest.readers.records import ADVICE, documents_from
from psartm.ingest.reading import Reading
from psartm.util.errors import InputError

ROWS_AT_ONCE = 1000


def read(path: Path, reading: Reading) -> Iterator[Document]:
    def error_at(row: int, cause: object) -> InputError:
        return InputError(f"{path}, row {row}: {cause}.")

    return documents_from(enumerate(_records(path, reading), 1), reading, error_at, in_cells=True)


def _records(path: Path, reading: Reading) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, page_checksum_verification=True) as file:
            names = file.schema_arrow.names
            for field in reading.required:
                if heading(field) not in map(heading, names):
                    raise InputError(f"{path} has no column {field!r}. It has {names}{ADVICE}.")
            for rows in file.iter_batches(ROWS_AT_ONCE):
                yield from _with_periods(rows)
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {' '.join(str(error).split())}") from error


def _with_periods(rows: Any) -> list[dict[str, Any]]:
    """pandas stores periods as their numbers since 1970, which only it can turn back."""
    records = rows.to_pylist()
    for column in (rows.schema.pandas_metadata or {}).get("columns", ()):
        if column["numpy_type"].startswith("period"):
            name = column["field_name"]
            periods = rows.to_pandas(ignore_metadata=True)[name]
            for record, period in zip(records, periods, strict=True):
                record[name] = period
    return records

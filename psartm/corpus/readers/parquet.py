"""Parquet: a document in each row."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from psartm.corpus.document import Document
from psartm.corpus.readers.records import ADVICE, document_from
from psartm.corpus.reading import Reading
from psartm.corpus.sheets import heading
from psartm.errors import InputError

ROWS_AT_ONCE = 1000


def read(path: Path, reading: Reading) -> Iterator[Document]:
    for number, record in enumerate(_records(path, reading), 1):
        try:
            yield document_from(record, reading, in_cells=True)
        except ValueError as error:
            raise InputError(f"{path}, row {number}: {error}.") from error


def _records(path: Path, reading: Reading) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, page_checksum_verification=True) as file:
            names = file.schema_arrow.names
            for field in reading.required:
                if heading(field) not in map(heading, names):
                    raise InputError(f"{path} has no column {field!r}. It has {names}{ADVICE}.")
            for rows in file.iter_batches(ROWS_AT_ONCE):
                yield from map(_plain, rows.to_pylist())
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {' '.join(str(error).split())}") from error


def _plain(value: Any) -> Any:
    """What JSON can hold."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        is_map = value and isinstance(value[0], tuple)
        return _plain(dict(value)) if is_map else list(map(_plain, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str | int | float | None) else str(value)

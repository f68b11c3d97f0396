"""Opening a file of Parquet or Arrow. pyarrow loads slowly, so only the functions import it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from psartm.util.errors import InputError

ROWS_AT_ONCE = 1000
# Arrow has a layout for files, which Feather is too, and one for streams. Both are saved as .arrow.
_FILE_MARK = b"ARROW1"
_STREAM_MARK = b"\xff\xff\xff\xff"


class ColumnarTable(NamedTuple):
    schema: Any
    n_rows: Callable[[], int]
    batches: Callable[[list[str] | None], Iterator[Any]]  # They have at least the given columns.


@contextmanager
def opened_table(path: Path) -> Iterator[ColumnarTable]:
    import pyarrow

    try:
        with pyarrow.OSFile(str(path)) as file:
            is_arrow = file.read(len(_FILE_MARK)).startswith((_FILE_MARK, _STREAM_MARK))
            yield _of_arrow(file) if is_arrow else _of_parquet(file)
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {' '.join(str(error).split())}") from error


def _of_parquet(file: Any) -> ColumnarTable:
    from pyarrow.parquet import ParquetFile

    # Spark's INT96 times would be read in nanoseconds, which wrap around before the year 1677.
    # With `pre_buffer`, all that has been read would stay in memory.
    opened = ParquetFile(
        file, page_checksum_verification=True, coerce_int96_timestamp_unit="us", pre_buffer=False
    )
    return ColumnarTable(
        schema=opened.schema_arrow,
        n_rows=lambda: opened.metadata.num_rows,
        batches=lambda names: opened.iter_batches(ROWS_AT_ONCE, columns=names),
    )


def _of_arrow(file: Any) -> ColumnarTable:
    from pyarrow import ipc

    is_stream = file.read_at(len(_STREAM_MARK), 0) == _STREAM_MARK

    def reader() -> Any:
        file.seek(0)
        return ipc.open_stream(file) if is_stream else ipc.open_file(file)

    def batches(_names: list[str] | None) -> Iterator[Any]:
        own = reader()
        for rows in own if is_stream else map(own.get_batch, range(own.num_record_batches)):
            rows.validate(full=True)  # Unlike Parquet, the file is used as it lies in memory.
            for start in range(0, len(rows), ROWS_AT_ONCE):
                yield rows.slice(start, ROWS_AT_ONCE)

    return ColumnarTable(reader().schema, lambda: sum(map(len, batches(None))), batches)

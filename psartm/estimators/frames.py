"""The columns of a pandas object, and its index, which may hold the documents' ids."""

from datetime import MAXYEAR
from typing import Any

from psartm.ingest.records import id_of
from psartm.ingest.records.values import are_names, in_hexadecimal, is_binary, json_value
from psartm.ingest.sheets.table import column_key


def index_of(data: Any) -> Any:
    """The index of a frame or a series, and None for anything else."""
    return data.index if hasattr(data, "iloc") else None


def columns_of(frame: Any) -> dict[str, Any]:
    """The frame's columns, and each level of its index that has a name of its own."""
    columns = {str(name): _readable(column) for name, column in frame.items()}
    taken = set(map(column_key, columns))
    for level, name in enumerate(frame.index.names):
        if name is not None and column_key(str(name)) not in taken:
            columns[str(name)] = frame.index.get_level_values(level)
    return columns


def _readable(column: Any) -> Any:
    """Databases write 9999-12-31 for "never". In a time zone it may lie beyond Python's dates."""
    if getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "tz", None) is None:
        return column
    return column.mask(column.dt.tz_convert("UTC").dt.year >= MAXYEAR)


def ids_in(index: Any, id_field: str) -> list[str | None] | None:
    """The ids in an index that is named like the ids, or that has no name and holds names."""
    if index is None:
        return None
    is_named = index.name is not None and column_key(str(index.name)) == column_key(id_field)
    if is_named or (index.name is None and are_names(index)):
        spelled = map(in_hexadecimal, index) if any(map(is_binary, index)) else index
        return [id_of(json_value(label)) for label in spelled]
    return None

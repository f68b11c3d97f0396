"""Writing a table of theta or of phi as CSV, Parquet or npz."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from psartm.kernels.numerals import lines_of, numerals
from psartm.kernels.strings import Strings
from psartm.util.messages import warn
from psartm.util.runner import Runner
from psartm.util.splicing import write_in_order
from psartm.util.spreadsheet import csv_bytes, csv_cells
from psartm.util.text import encodable

BLOCK_VALUES = 2**22  # A block of rows has about so many numbers at most.
TEXT_VALUES = 2**16  # So many become text at once, and so stay in the processor's cache.
# An array of texts gives each the room of the longest, so an npz file holds no longer ones.
LONGEST_IN_NPZ = 200


class Column(NamedTuple):
    """Some values of one field. Any of them may be None."""

    kind: type  # bool, int, float, str, or list for lists of strings. It is the same in all rows.
    values: list[Any]

    def cells(self) -> list[Any]:
        """The values as the cells of a table. Tags are divided as an import divides them."""
        if self.kind is not list:
            return ["" if value is None else value for value in self.values]
        return ["; ".join(tags or ()) for tags in self.values]


class TableBlock(NamedTuple):
    """A block of a table."""

    keys: dict[str, list[str]]  # The columns of text that every such table has.
    values: np.ndarray  # (rows, titles) float32. NaN stands for no value.
    metadata: Mapping[str, Column] = {}
    # In a long table, several rows have the same keys and metadata. This is their index.
    owners: np.ndarray | None = None

    def by_row(self, cells: list[Any]) -> list[Any]:
        return cells if self.owners is None else [cells[owner] for owner in self.owners.tolist()]


class Table(NamedTuple):
    """A table whose blocks any process can make."""

    header: list[str]  # The names of all columns, in the order of a CSV file.
    titles: list[str]  # Those of the values.
    blocks: Sequence[Any]
    # It makes a block. With True, the values of each column should be neighbours in memory.
    rows_of: Callable[[Any, bool], TableBlock]
    digits: int  # Those of a value in a CSV file.
    is_long: bool = False  # Whether the first of the values is the number of a topic.


def write_csv(file: BinaryIO, table: Table, runner: Runner) -> None:
    file.write(csv_bytes([table.header]))
    write_in_order(file, partial(_lines, table._replace(blocks=())), table.blocks, runner)


def _lines(table: Table, block: Any) -> list[bytes]:
    rows = table.rows_of(block, False)
    n_before = table.header.index(table.titles[0])
    columns = [*rows.keys.values(), *map(Column.cells, rows.metadata.values())]
    cells = list(map(csv_cells, columns))
    heads = Strings.of_encoded(list(map(b",".join, zip(*cells[:n_before], strict=True))))
    tails = [b"\r\n"] * len(heads)
    if after := cells[n_before:]:
        tails = [b",%s\r\n" % own for own in map(b",".join, zip(*after, strict=True))]
    ends = Strings.of_encoded(tails)
    owners = np.arange(len(heads)) if rows.owners is None else rows.owners
    lines = []
    size = TEXT_VALUES // len(table.titles) + 1
    for first in range(0, len(owners), size):
        own = slice(first, first + size)
        lines.append(lines_of(heads, numerals(rows.values[own], table.digits), ends, owners[own]))
    return lines


def write_parquet(file: BinaryIO, table: Table, _runner: Runner) -> None:
    """One process must write all of a Parquet file."""
    import pyarrow.parquet

    blocks = (_arrow_table(table, table.rows_of(block, True)) for block in table.blocks)
    first = next(blocks)
    # Dictionaries and statistics of a thousand columns would take most of the time.
    others = [name for name in first.column_names if table.is_long or name not in table.titles]
    options = {"use_dictionary": others, "write_statistics": others}
    with pyarrow.parquet.ParquetWriter(file, first.schema, **options) as writer:
        for own in chain([first], blocks):
            writer.write_table(own)


def _arrow_table(table: Table, rows: TableBlock) -> Any:
    import pyarrow as pa

    types = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
    types[list] = pa.list_(pa.string())

    def array(column: Column) -> Any:
        try:
            cells = pa.array(column.values, types[column.kind])
        except UnicodeEncodeError:
            cells = pa.array(_encodable(column.values), types[column.kind])
        return cells if rows.owners is None else cells.take(rows.owners)

    columns = {name: array(Column(str, texts)) for name, texts in rows.keys.items()}
    for title, values in zip(table.titles, np.ascontiguousarray(rows.values.T), strict=True):
        if table.is_long:
            columns[title] = pa.array(values, mask=np.isnan(values))
        else:
            buffers = [None, pa.py_buffer(values)]
            columns[title] = pa.Array.from_buffers(pa.float32(), len(values), buffers)
    if table.is_long:
        columns[table.titles[0]] = columns[table.titles[0]].cast(pa.int32())
    columns |= {_encodable(name): array(own) for name, own in rows.metadata.items()}
    may_lack = set(columns) if table.is_long else set(columns) - set(table.titles)
    fields = [pa.field(name, own.type, name in may_lack) for name, own in columns.items()]
    return pa.Table.from_arrays(list(columns.values()), schema=pa.schema(fields))


def write_npz(file: BinaryIO, table: Table, _runner: Runner) -> None:
    """The whole table is in memory."""
    blocks = [table.rows_of(block, False) for block in table.blocks]
    values = np.concatenate([block.values for block in blocks])
    arrays: dict[str, Any] = {"values": values, "topics": table.titles}
    if table.is_long:
        arrays = dict(zip(table.titles, values.T, strict=True))
        arrays[table.titles[0]] = np.nan_to_num(values[:, 0], nan=-1).astype(np.int32)
    for name in blocks[0].keys:
        arrays[name] = np.concatenate([block.by_row(block.keys[name]) for block in blocks])
    for name, (kind, _) in blocks[0].metadata.items():
        cells = [cell for block in blocks for cell in block.by_row(block.metadata[name].cells())]
        if kind not in (str, list):
            cells = [np.nan if cell == "" else cell for cell in cells]
        elif max(map(len, cells)) > LONGEST_IN_NPZ:
            warn(
                f"The field {name!r} is too long for npz, and is left out. Parquet and CSV hold it."
            )
            continue
        # The name becomes that of a file in the archive, so it must not be a path.
        arrays.setdefault(re.sub(r"[/\\\0]", "_", _encodable(name)), np.array(cells))
    np.savez_compressed(file, **arrays)


def _encodable(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_encodable, value))
    return encodable(value) if isinstance(value, str) else value


WRITERS = {"csv": write_csv, "parquet": write_parquet, "npz": write_npz}

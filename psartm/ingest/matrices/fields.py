"""The ids, the dates and the other fields of a matrix's documents."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from psartm.ingest.document import Document
from psartm.ingest.matrices.annotated import Sliced, Table
from psartm.ingest.records import FEWEST_AHEAD, Record, RecordReader, key_of, with_date_style
from psartm.ingest.records.dates import DateStyle
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions

_NAMES = "_index"  # The field that holds the rows' names. AnnData allows no column this name.


class Fields(NamedTuple):
    """Reads the fields of any documents, in any process."""

    columns: dict[str, Sliced]
    options: InputOptions
    style: DateStyle

    @classmethod
    def of(cls, name: str, table: Table, n_documents: int, options: InputOptions) -> Self:
        columns = dict(table.fields)
        if table.names is not None:
            columns[_NAMES] = table.names
        if any(len(column) != n_documents for column in columns.values()):
            raise ValueError(f"the matrix has {n_documents:,} rows, and its table has not")
        for field in options.required_fields:
            if table.names is not None and key_of(columns, field) is None:
                present = ", ".join(map(repr, table.fields)) or "none"
                raise InputError(f"{name} has no field {field!r}. The fields are {present:.300}.")
        # A column that is merely called `id` may well name the sample, and not the cell.
        is_named = options.id_field != "id" or "id" in options.required_fields
        if not (is_named and key_of(columns, options.id_field)):
            options = options.changed(id_field=_NAMES)
        elif _NAMES in columns:
            del columns[_NAMES]
        options = options.changed(text_field=(), required_fields=(), word_order=False)
        firsts = range(0, n_documents, FEWEST_AHEAD)
        spans = (range(first, min(first + FEWEST_AHEAD, n_documents)) for first in firsts)
        records = chain.from_iterable(_records(columns, span) for span in spans)
        style, _ = with_date_style(records, options, lambda record: record)
        return cls(columns, options, style)

    def documents(self, span: range) -> Iterator[Document]:
        """Documents without their counts."""
        reader = RecordReader(self.options, style=self.style)
        for row, record in zip(span, _records(self.columns, span), strict=True):
            try:
                yield reader.document(record)
            except ValueError as error:
                raise ValueError(f"in row {row + 1:,}, {error}") from error


def _records(columns: dict[str, Sliced], span: range) -> list[Record]:
    if not columns:
        return [{}] * len(span)
    values = [_values(column[span.start : span.stop]) for column in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]


def _values(column: Any) -> list[Any]:
    if not isinstance(column, np.ndarray):
        return list(column)
    if column.dtype == np.float32:  # By way of its digits, 0.1 stays 0.1.
        return column.astype(str).astype(float).tolist()
    return column.tolist()

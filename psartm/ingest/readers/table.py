"""CSV, TSV and workbooks: a document in each row."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from psartm.ingest.document import Document
from psartm.ingest.records import ADVICE, RowWithGaps, documents_from
from psartm.ingest.records.values import are_names
from psartm.ingest.sheets.delimited import DelimitedTable
from psartm.ingest.sheets.table import (
    HEADER_WITHIN,
    LONGEST_MISSING,
    MISSING,
    Row,
    Table,
    column_key,
    filled_columns,
)
from psartm.ingest.sheets.workbooks import open_worksheet
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.messages import some, warn


def read_delimited(path: Path, options: InputOptions) -> Iterator[Document]:
    yield from _documents(
        DelimitedTable(path, _required(options), _advice(options), options), options
    )


def read_workbook(path: Path, options: InputOptions) -> Iterator[Document]:
    with open_worksheet(path, _required(options), _advice(options), options) as sheet:
        yield from _documents(sheet, options)


def _required(options: InputOptions) -> list[str]:
    return [*(() if _takes_only_column(options) else options.text_field), *options.required_fields]


def _advice(options: InputOptions) -> str:
    if options.no_header:
        return "; with --no-header, the options for fields take numbers from 1"
    return f"{ADVICE}, or give --no-header if there is none"


def _takes_only_column(options: InputOptions) -> bool:
    return options.no_header and not options.text_field[0].strip().isdecimal()


def _documents(table: Table, options: InputOptions) -> Iterator[Document]:
    for name in *_required(options), options.id_field:
        table.column(name)  # This refuses two columns of that name.
    rows = _after_survey_headers(table.names, table.rows())
    names = table.names
    may_name_rows = not names[0] and table.column(options.id_field) is None
    start = list(islice(rows, HEADER_WITHIN if options.no_header or may_name_rows else 0))
    if may_name_rows and are_names([cells[0] for _, cells in start]):
        names = [options.id_field, *names[1:]]
    if _takes_only_column(options):
        options = options.changed(text_field=(_only_column(table, start),))
    if message := _header_warning(table, start):
        warn(message)
    dates = column_key(options.date_field or "")
    records = ((line, _record(table, names, cells, dates)) for line, cells in chain(start, rows))
    return documents_from(records, options, table.error, in_cells=True)


def _after_survey_headers(names: list[str], rows: Iterator[Row]) -> Iterator[Row]:
    """Qualtrics has two more rows of headers: the questions, and in a CSV file their ids."""
    start = list(islice(rows, 2))
    if start[1:] and any(cell.startswith('{"ImportId":') for cell in start[1][1]):
        return rows
    if start and ("ResponseId", "Response ID") in zip(names, start[0][1], strict=False):
        del start[0]
    return chain(start, rows)


def _header_warning(table: Table, start: list[Row]) -> str | None:
    """A warning if a row of data may have been taken for the header, or the reverse."""
    if above := table.header.rows_above:
        return (
            f"{table.path}: row {table.header.line} is taken for the header, which leaves out "
            f"{some(above, 'filled row')} above it. If there is none, give --no-header."
        )
    if not table.header.line and start and "text" in map(column_key, start[0][1]):
        return (
            f"{table.path}: the first row is taken for a document, because of --no-header here or "
            "in the model's import. If it is a header, give --text-field text instead."
        )
    return None


def _only_column(table: Table, start: list[Row]) -> str:
    column, *others = filled_columns(start) or [0]
    if others:
        raise InputError(
            f"{table.path} has {len(table.names)} columns. Give --text-field the number of the one "
            "with the text, from 1, or its name if there is a header after all."
        )
    return table.names[column]


def _record(table: Table, names: list[str], cells: list[str], dates: str) -> dict[str, str]:
    """A row by column name, without the marks of empty cells. No date is spelled like one."""
    record = dict(zip(names, cells, strict=False))
    record.pop("", None)
    emptied = [
        name
        for name, cell in record.items()
        if len(cell) <= LONGEST_MISSING
        and cell in MISSING
        and (not table.is_text(cell) or column_key(name) == dates)
    ]
    if not emptied:
        return record
    row = RowWithGaps(record | dict.fromkeys(emptied, ""))
    row.emptied = emptied
    return row

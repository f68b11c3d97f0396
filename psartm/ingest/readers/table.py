"""CSV, TSV and workbooks: a document in each row."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from psartm.ingest.document import Document
from psartm.ingest.header import HEADER_WITHIN, Row, filled_columns, heading
from psartm.ingest.readers.records import ADVICE, documents_from
from psartm.ingest.reading import Reading
from psartm.ingest.sheets import Sheet, Table
from psartm.ingest.workbooks import open_worksheet
from psartm.util.errors import InputError
from psartm.util.messages import warn

# How R, pandas, databases and spreadsheets write an empty cell. `None` is a common label instead.
MISSING = {"NA", "N/A", "n/a", "NaN", "nan", "NaT", "<NA>", "NULL", "null", r"\N"}
MISSING |= {"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"}

_LONGEST_MISSING = max(map(len, MISSING))


def read_delimited(path: Path, reading: Reading) -> Iterator[Document]:
    sheet = Sheet(
        path,
        _required(reading),
        _advice(reading),
        encoding=reading.encoding,
        no_header=reading.no_header,
        is_tsv=reading.format == "tsv",
    )
    yield from _documents(sheet, reading)


def read_workbook(path: Path, reading: Reading) -> Iterator[Document]:
    with open_worksheet(
        path, _required(reading), _advice(reading), name=reading.sheet, no_header=reading.no_header
    ) as sheet:
        yield from _documents(sheet, reading)


def _required(reading: Reading) -> list[str]:
    return [*(() if _takes_only_column(reading) else reading.text_fields), *reading.required]


def _advice(reading: Reading) -> str:
    if reading.no_header:
        return "; with --no-header, the options for fields take numbers from 1"
    return f"{ADVICE}, or give --no-header if there is none"


def _takes_only_column(reading: Reading) -> bool:
    return reading.no_header and not reading.text_fields[0].strip().isdecimal()


def _documents(table: Table, reading: Reading) -> Iterator[Document]:
    for name in *_required(reading), reading.id_field:
        table.column(name)  # This refuses two columns of that name.
    rows = table.rows()
    start = list(islice(rows, HEADER_WITHIN if reading.no_header else 0))
    if _takes_only_column(reading):
        reading = replace(reading, text_fields=(_only_column(table, start),))
    if doubt := _doubt(table, start):
        warn(doubt)
    records = ((line, _record(table.names, cells)) for line, cells in chain(start, rows))
    return documents_from(records, reading, table.error, in_cells=True)


def _doubt(table: Table, start: list[Row]) -> str | None:
    """Why a row of data may have been taken for the header, or the header for a row of data."""
    if above := table.header.rows_above:
        return (
            f"{table.path}: row {table.header.line} is taken for the header, which leaves out "
            f"{above} filled row{'s' * (above > 1)} above it. If there is none, give --no-header."
        )
    if start and "text" in map(heading, start[0][1]):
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


def _record(names: list[str], cells: list[str]) -> dict[str, str]:
    """The length is tested first, to save hashing each text."""
    return {
        name: "" if len(cell) <= _LONGEST_MISSING and cell in MISSING else cell
        for name, cell in zip(names, cells, strict=False)
        if name
    }

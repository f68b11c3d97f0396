"""CSV and TSV: a document in each row."""

from collections.abc import Iterator
from pathlib import Path

from psartm.corpus.document import Document
from psartm.corpus.lines import line_error
from psartm.corpus.readers.records import ADVICE, document_from
from psartm.corpus.reading import Reading
from psartm.corpus.sheets import Sheet


def read(path: Path, reading: Reading) -> Iterator[Document]:
    sheet = Sheet(path, wanted := [*reading.text_fields, *reading.required], ADVICE)
    for name in *wanted, reading.id_field:
        sheet.column(name)
    for line, cells in sheet.rows():
        record = {
            name: cell.strip() for name, cell in zip(sheet.names, cells, strict=False) if name
        }
        try:
            yield document_from(record, reading, in_cells=True)
        except ValueError as error:
            raise line_error(path, line, error) from error

"""JSON Lines: one object per document."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from psartm.corpus.document import Document, Source, unparsed_lines
from psartm.corpus.readers.records import document_from
from psartm.corpus.reading import Reading


def read(path: Path, reading: Reading) -> Iterator[Source]:
    return unparsed_lines(path, partial(_document, reading))


def _document(reading: Reading, line: str) -> Document:
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        where = f"{error.msg} at column {error.colno}"
        raise ValueError(f"{where}. Each line must be a whole JSON object") from error
    if not isinstance(record, dict):
        raise ValueError('each line must be one JSON object, such as {"text": "..."}')
    return document_from(record, reading)

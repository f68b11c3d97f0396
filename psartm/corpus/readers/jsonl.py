"""JSON Lines: one object per document."""

import json
from collections.abc import Iterator
from pathlib import Path

from psartm.corpus.document import UNNAMED, Bag, Document, bag_of
from psartm.corpus.lines import LineError, read_lines
from psartm.corpus.reading import Reading


def read(path: Path, reading: Reading) -> Iterator[Document]:
    for number, line in read_lines(path):
        if not line.strip():
            continue
        try:
            yield _document(json.loads(line), reading)
        except json.JSONDecodeError as error:
            cause = f"{error.msg} at column {error.colno}. Each line must be a whole JSON object"
            raise LineError(path, number, cause) from error
        except (ValueError, RecursionError) as error:
            raise LineError(path, number, error) from error


def _document(record: object, reading: Reading) -> Document:
    if not isinstance(record, dict):
        raise ValueError('each line must be one JSON object, such as {"text": "..."}')
    text_field, id_field = reading.text_field, reading.id_field
    required = {text_field: "--text-field"} | (
        {id_field: "--id-field"} if reading.id_required else {}
    )
    for field, option in required.items():
        if field not in record:
            present = ", ".join(map(repr, record)) or "none"
            raise ValueError(f"no field {field!r}. The fields are {present}; see {option}")

    text = record[text_field]
    bags: dict[str, Bag] = {
        UNNAMED: reading.tokenizer(text) if isinstance(text, str) else bag_of(text)
    }
    bags |= {name: bag_of(record[name]) for name in reading.modality_fields if name in record}
    used = {text_field, id_field, *reading.modality_fields}
    metadata = {name: value for name, value in record.items() if name not in used}
    return Document(bags, _id(record.get(id_field)), metadata)


def _id(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)

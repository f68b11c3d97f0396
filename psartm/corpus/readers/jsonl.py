"""JSON Lines: one object per document."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from psartm.corpus.document import UNNAMED, Bag, Document, Edge, Source, bag_of, unparsed_lines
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
    text_field, id_field = reading.text_field, reading.id_field
    required = {text_field: "--text-field"} | (
        {id_field: "--id-field"} if reading.id_required else {}
    )
    for field, option in required.items():
        if field not in record:
            present = ", ".join(map(repr, record)) or "none"
            raise ValueError(f"no field {field!r}. The fields are {present}; see {option}")

    text = record[text_field] if isinstance(record[text_field], str) else None
    bags: dict[str, Bag] = {UNNAMED: bag_of(record[text_field])} if text is None else {}
    bags |= {name: bag_of(record[name]) for name in reading.modality_fields if name in record}
    used = {text_field, id_field, *reading.modality_fields}
    metadata = {name: value for name, value in record.items() if name not in used}
    ordered = (
        record[text_field] if reading.word_order and isinstance(record[text_field], list) else ()
    )
    edges = [Edge([(UNNAMED, word)]) for token in ordered for word in bag_of(token)]
    return Document(bags, _id(record.get(id_field)), metadata, text, edges)


def _id(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)

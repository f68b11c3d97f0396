"""BigARTM's protobuf files: one `.batch` file or a folder of them, and its dictionaries."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from psartm.ingest.document import Document, document_of, parse_count
from psartm.ingest.readers.vowpal import modality_key, transaction, type_name
from psartm.storage.edges import DEFAULT_TYPE
from psartm.storage.vocabulary import UNNAMED
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.text import canonical

# These are the fields that psartm reads, by number. Each is declared as repeated, because a
# repeated field can read a single value too.
_MESSAGES = {
    "Field": {2: "int32 token_id", 3: "int32 token_count", 20: "float token_weight"},
    "Item": {
        1: "int32 id",
        2: "Field field",
        3: "string title",
        4: "int32 token_id",
        5: "float token_weight",
        6: "int32 transaction_start",
        7: "int32 transaction_type",
    },
    "Batch": {1: "string token", 2: "string class_id", 3: "Item item", 6: "string type_name"},
    "Dictionary": {
        2: "string token",
        3: "string class_id",
        4: "float value",
        7: "int32 first",
        8: "int32 second",
        9: "float pair_value",
    },
}


def files_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.batch"))


def read(path: Path, options: InputOptions) -> Iterator[Document]:
    for file in files_in(path) if path.is_dir() else [path]:
        batch = decoded("Batch", file.read_bytes(), file)
        try:
            keys = list(map(modality_key, batch.class_id)) or [UNNAMED] * len(batch.token)
            words = dict(enumerate(zip(keys, map(canonical, batch.token), strict=True)))
            types = dict(enumerate(map(type_name, batch.type_name)))
            if not batch.item:
                raise ValueError("it holds no document")
            yield from (_document(item, words, types, options.word_order) for item in batch.item)
        except KeyError as error:
            raise InputError(f"{file} is damaged: it has no token or type {error}.") from error
        except ValueError as error:
            raise InputError(f"{file} is damaged: {error}.") from error


def _document(
    item: Any, words: dict[int, tuple[str, str]], types: dict[int, str], word_order: bool
) -> Document:
    pairs = list(zip(item.token_id, item.token_weight, strict=True))
    for old in item.field:  # BigARTM wrote these before its version 0.8.
        pairs += zip(old.token_id, old.token_weight or old.token_count, strict=True)
    entries = [(*words[word], parse_count(count)) for word, count in pairs]
    starts = list(range(len(entries) + 1))
    kinds = [DEFAULT_TYPE] * len(entries)
    if types and item.transaction_start:
        starts = item.transaction_start
        kinds = [types[kind] for kind in item.transaction_type]
    spans = zip(pairwise(starts), kinds, strict=True)
    edges = [edge for (a, b), kind in spans for edge in transaction(entries[a:b], kind)]
    document = document_of(edges, next(map(str, [*item.title, *item.id]), None))
    is_bag = all(len(edge.tokens) == 1 and edge.type == DEFAULT_TYPE for edge in edges)
    return document._replace(edges=()) if is_bag and not word_order else document


def decoded(kind: str, content: bytes, path: Path) -> Any:
    """Decode the bytes of a file as the message that `_MESSAGES` calls `kind`."""
    from google.protobuf.message import DecodeError

    try:
        return _classes()[kind].FromString(content)
    except DecodeError as error:
        raise InputError(f"{path} is damaged, or is not a BigARTM {kind.lower()}.") from error


@cache
def _classes() -> dict[str, Any]:
    from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
    from google.protobuf.descriptor_pb2 import FileDescriptorProto
    from google.protobuf.message_factory import GetMessages

    file = FileDescriptorProto(name="bigartm.proto", syntax="proto3")  # It checks UTF-8.
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, declaration in fields.items():
            kind, own = declaration.split()
            field = message.field.add(name=own, number=number, label=Field.LABEL_REPEATED)
            if kind in _MESSAGES:
                field.type = Field.TYPE_MESSAGE
                field.type_name = f".{kind}"
            else:
                field.type = getattr(Field, f"TYPE_{kind.upper()}")
    return GetMessages([file])

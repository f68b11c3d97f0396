"""The fields of BigARTM's protocol buffers that psartm reads, by their numbers."""

from functools import cache
from pathlib import Path
from typing import Any

from psartm.util.errors import InputError

# Each field is declared as repeated, which reads a single one too.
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


def decoded(kind: str, content: bytes, path: Path) -> Any:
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
                field.type, field.type_name = Field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(Field, f"TYPE_{kind.upper()}")
    return GetMessages([file])

"""How input files are to be read."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from psartm.ingest.tokenizer import Tokenizer
from psartm.storage.vocabulary import Vocabulary

LabelType = Literal["str", "int", "float", "bool"]

_STORED = (
    "no_header", "text_fields", "id_field", "date_field", "date_format", "roles", "label_type",
    "separator", "word_order",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options that turn an input into documents. Those about its fields are stored."""

    format: str | None = None  # None: by each file's name.
    vocab: Path | None = None
    encoding: str | None = "utf-8"  # None: UTF-8, in a file that no option applies to.
    sheet: str | None = None  # None: the one visible sheet that has the header.
    no_header: bool = False  # If so, the columns of a table are called 1, 2, 3...
    text_fields: tuple[str, ...] = ("text",)
    id_field: str = "id"
    date_field: str | None = None
    date_format: str | None = None
    modality_fields: tuple[str, ...] = ()
    roles: dict[str, str] = field(default_factory=dict)  # The modality of "labels" and "authors".
    label_type: LabelType = "str"  # What the labels were in Python, before they became tokens.
    separator: str | None = None  # Of the tags in one cell.
    required: tuple[str, ...] = ()  # Fields that were named just now. Others may be absent.
    word_order: bool = False
    tokenizer: Tokenizer = field(default_factory=Tokenizer)

    def with_modalities(self, vocabulary: Vocabulary) -> Self:
        """For new documents: each of the other modalities is read from the field of its name."""
        words = vocabulary.unnamed, *self.text_fields
        fields = tuple(name for name in vocabulary.modalities if name not in words)
        return replace(self, modality_fields=fields, word_order=False)

    def with_header(self) -> Self:
        """For new documents whose columns have names, so the old ones' numbers mean nothing."""
        if not self.no_header:
            return self
        return replace(self, no_header=False, id_field="id", date_field=None, date_format=None)

    def to_json(self) -> dict[str, Any]:
        """The part that travels from the corpus to the model, and applies to new documents."""
        stored = {name: getattr(self, name) for name in _STORED}
        return stored | {"tokenizer": self.tokenizer.to_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Other keys are ignored, since a file must not be able to name another file to read."""
        known = cls(**{name: stored[name] for name in _STORED if name in stored})
        tokenizer = Tokenizer.from_json(stored["tokenizer"])
        return replace(known, text_fields=tuple(known.text_fields), tokenizer=tokenizer)

"""How input files are to be read."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from psartm.corpus.tokenizer import Tokenizer
from psartm.corpus.vocabulary import Vocabulary


@dataclass(frozen=True, kw_only=True)
class Reading:
    format: str | None = None  # None: by each file's name.
    vocab: Path | None = None
    text_field: str = "text"
    id_field: str = "id"
    id_required: bool = False
    modality_fields: tuple[str, ...] = ()
    word_order: bool = False
    tokenizer: Tokenizer = field(default_factory=Tokenizer)

    def with_modalities(self, vocabulary: Vocabulary) -> Self:
        """For new documents: each of the other modalities is read from the field of its name."""
        words = vocabulary.unnamed, self.text_field
        fields = tuple(name for name in vocabulary.modalities if name not in words)
        return replace(self, modality_fields=fields)

    def to_json(self) -> dict[str, Any]:
        """The part that travels from the corpus to the model, and applies to new documents."""
        return {
            "text_field": self.text_field,
            "id_field": self.id_field,
            "stop_words": sorted(self.tokenizer.stop_words),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            text_field=stored["text_field"],
            id_field=stored["id_field"],
            tokenizer=Tokenizer(stored["stop_words"]),
        )

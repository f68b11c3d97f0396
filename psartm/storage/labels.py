"""Labels as JSON text, in which form they are moved and stored without being decoded."""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from json.encoder import encode_basestring_ascii as quoted
from operator import itemgetter
from typing import Any, Self

import numpy as np

from psartm.storage.batch import Label

_DIVIDER = secrets.token_hex(8)  # No label holds it.


class LabelColumns:
    """The labels of some documents, field by field. Each list has a value for each document."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self._labels = labels

    @cached_property
    def positions(self) -> np.ndarray:
        return np.array([label.position for label in self._labels], np.int64)

    @cached_property
    def ids(self) -> list[str]:
        return [label.id for label in self._labels]

    @cached_property
    def dates(self) -> list[str]:
        return [label.date for label in self._labels]

    @cached_property
    def snippets(self) -> list[str]:
        return [label.snippet for label in self._labels]

    @cached_property
    def field_names(self) -> list[str]:
        """The names in any document's metadata, as they first appear."""
        return list(dict.fromkeys(name for label in self._labels for name in label.metadata))

    def field(self, name: str) -> list[Any]:
        """The value is None for a document whose metadata lacks the name."""
        return [label.metadata.get(name) for label in self._labels]


@dataclass(frozen=True)
class JsonLabels(Sequence[Label]):
    """The labels of some documents. Each text lists a label's fields, without the brackets."""

    texts: list[str]

    @classmethod
    def of(cls, labels: Sequence[Label]) -> Self:
        if isinstance(labels, cls):
            return labels
        texts = cls.unplaced(label[1:] for label in labels).texts
        return cls([f"{own.position}, {text}" for own, text in zip(labels, texts, strict=True)])

    @classmethod
    def unplaced(cls, labels: Iterable[tuple[str | None, Mapping[str, object], str, str]]) -> Self:
        """Labels that lack their positions, and perhaps their ids. `placed` completes them."""
        labels = list(labels)
        # One call of the encoder for all documents takes a third of the time of a call for each.
        divided: list[object] = [_DIVIDER] * (2 * len(labels))
        divided[1::2] = map(itemgetter(1), labels)
        metadata = json.dumps([0, *divided], check_circular=False)[:-1].split(f', "{_DIVIDER}", ')
        return cls(
            [
                f"{'null' if name is None else quoted(name)}, {own}, {quoted(date)}, {quoted(text)}"
                for (name, _, date, text), own in zip(labels, metadata[1:], strict=True)
            ]
        )

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, index: Any) -> Any:
        return Label._make(json.loads(f"[{self.texts[index]}]"))

    def placed(self, first: int) -> Self:
        """Complete labels that lack their positions, which count from `first`.

        An id of None becomes the document's number, as in `Document.label_at`.
        """
        return type(self)(
            [
                f'{at}, "{at + 1}"{text[4:]}' if text[0] == "n" else f"{at}, {text}"
                for at, text in enumerate(self.texts, first)
            ]
        )

    def to_json(self) -> np.ndarray:
        """The bytes of a JSON list of the labels, of which there is at least one."""
        return np.frombuffer(f"[[{'], ['.join(self.texts)}]]".encode(), np.uint8)

"""Labels as JSON text, in which form they are moved and stored without being decoded."""

import json
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from psartm.storage.batch import Label

_DIVIDER = secrets.token_hex(8)  # No label holds it.


@dataclass(frozen=True)
class JsonLabels(Sequence[Label]):
    """The labels of some documents. Each text lists a label's fields, without the brackets."""

    texts: list[str]

    @classmethod
    def of(cls, labels: Iterable[Sequence[object]]) -> Self:
        if isinstance(labels, cls):
            return labels
        # One call of the encoder for all labels takes a third of the time of a call for each.
        divided = [field for label in labels for field in (_DIVIDER, *label)]
        text = json.dumps([0, *divided], check_circular=False)[:-1]
        return cls(text.split(f', "{_DIVIDER}", ')[1:])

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

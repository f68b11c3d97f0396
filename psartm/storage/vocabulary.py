"""The vocabulary: the tokens of all modalities, each with its row in phi."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np

from psartm.storage import hdf5
from psartm.storage.landmarks import VECTORS, Landmarks
from psartm.util.errors import ConfigError
from psartm.util.text import JOINER, canonical, foldings

UNKNOWN = -1  # The row of a token that the vocabulary lacks.
UNNAMED = ""  # The key of input tokens that have no modality. The vocabulary gives them one.
LANDMARKS = "\0landmarks"  # The key of the landmarks. No field of an input has such a name.


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The tokens in the order of their rows, with their modalities and frequencies."""

    tokens: list[str]
    modalities: dict[str, range]  # The rows of each modality. The main modality comes first.
    unnamed: str | None  # The modality that was given to input tokens without one, if any.
    frequency: np.ndarray  # (W,) float64: each token's total count.
    document_frequency: np.ndarray  # (W,) int64: how many documents contain each token.
    types: Sequence[str] = ()  # The names of the types of transactions, if there are any.
    # Each modality's tokens that were too common, or that an edit removed. No update adds them.
    too_common: Mapping[str, list[str]] = field(default_factory=dict)
    sources: Sequence[str] = ()  # A digest of each input, so that an update can refuse a repeat.
    # In each modality, the tokens that are read as another token: labels that an edit has merged.
    aliases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    landmarks: Landmarks | None = None  # If there are any, the last modality is theirs: VECTORS.

    def __len__(self) -> int:
        return len(self.tokens)

    def span(self, modality: str) -> slice:
        rows = self.modalities[modality]
        return slice(rows.start, rows.stop)

    @cached_property
    def modality_of_row(self) -> np.ndarray:
        sizes = [len(rows) for rows in self.modalities.values()]
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    @property
    def modality_ends(self) -> list[int]:
        return [rows.stop for rows in self.modalities.values()]

    @cached_property
    def shares(self) -> np.ndarray:
        """For each token, its count as a share of all counts in its modality."""
        totals = np.bincount(self.modality_of_row, self.frequency)
        return self.frequency / np.maximum(totals, 1e-300)[self.modality_of_row]

    @property
    def keys(self) -> list[str]:
        """For each modality, the key of its tokens in documents: a name, UNNAMED or LANDMARKS."""
        keys = [UNNAMED if name == self.unnamed else name for name in self.input_modalities]
        return [*keys, LANDMARKS] if self.landmarks else keys

    @property
    def input_modalities(self) -> list[str]:
        """Those whose tokens stood in the input, and so can be shown: all but the landmarks'."""
        names = list(self.modalities)
        return names[:-1] if self.landmarks else names

    @property
    def n_input_rows(self) -> int:
        """The rows of the landmarks begin here."""
        return self.modalities[VECTORS].start if self.landmarks else len(self)

    def with_landmarks(self, landmarks: Landmarks) -> Self:
        """A copy with a modality for the landmarks, which have not been counted yet."""
        n_new = len(landmarks.tokens)
        return replace(
            self,
            tokens=self.tokens + landmarks.tokens,
            modalities=self.modalities | {VECTORS: range(len(self), len(self) + n_new)},
            frequency=np.pad(self.frequency, (0, n_new)),
            document_frequency=np.pad(self.document_frequency, (0, n_new)),
            landmarks=landmarks,
        )

    def modality_for(self, key: str) -> str:
        """The modality that a key of a document's bags stands for."""
        if key == LANDMARKS and self.landmarks:
            return VECTORS
        return next(iter(self.modalities)) if key == UNNAMED else key

    def rows_of(self, columns: Iterable[tuple[str, Iterable[str]]]) -> np.ndarray:
        """The row of each token, or UNKNOWN. `columns` has pairs of a key and its tokens."""
        rows: list[int] = []
        for key, tokens in columns:
            rows += map(self._rows.get(self.modality_for(key), {}).get, tokens, repeat(UNKNOWN))
        return np.array(rows, np.int32)

    def rows_in(self, other: "Vocabulary") -> np.ndarray:
        """For each token of this vocabulary, its row in the other one, or UNKNOWN."""
        runs = (self.tokens[self.span(name)] for name in self.modalities)
        return other.rows_of(zip(self.keys, runs, strict=True))

    def count_in(self, rows: np.ndarray, frequency: np.ndarray, documents: np.ndarray) -> None:
        """Add to the frequencies of the known rows. Use this only while building a vocabulary."""
        known = rows != UNKNOWN
        np.add.at(self.frequency, rows[known], frequency[known])
        np.add.at(self.document_frequency, rows[known], documents[known])

    def find(self, token: str, modalities: Iterable[str]) -> int:
        """The row of a token that a user has typed, in the first of the modalities that has it."""
        spellings = [canonical(token), *(JOINER.join(text.split()) for text in foldings(token))]
        for modality in modalities:
            rows = self._rows.get(self.modality_for(modality), {})
            for spelling in spellings:
                if spelling in rows:
                    return rows[spelling]
        return UNKNOWN

    def index_of(self, modality: str, asker: str) -> int:
        """The number of a modality. `asker` names the setting, for the error message."""
        if modality not in self.modalities:
            raise ConfigError(
                f"{asker} names the modality {modality!r}, which the corpus lacks. "
                f"The modalities present are: {', '.join(self.modalities)}."
            )
        return list(self.modalities).index(modality)

    @cached_property
    def _rows(self) -> dict[str, dict[str, int]]:
        rows = {
            modality: {self.tokens[row]: row for row in own}
            for modality, own in self.modalities.items()
        }
        for modality, aliases in self.aliases.items():
            rows[modality] |= {alias: rows[modality][token] for alias, token in aliases.items()}
        return rows

    def write(self, file: hdf5.Writer) -> None:
        tokens = {name: self.tokens[self.span(name)] for name in self.modalities}
        names: dict[str, Any] = {"unnamed": self.unnamed, "modalities": tokens, "types": self.types}
        names |= {"too_common": self.too_common, "sources": self.sources, "aliases": self.aliases}
        file.json("vocabulary/tokens", names)
        file.append("vocabulary/frequency", self.frequency)
        file.append("vocabulary/document_frequency", self.document_frequency)
        if self.landmarks:
            self.landmarks.write(file)

    @classmethod
    def read(cls, file: hdf5.Reader) -> Self:
        stored = file.json("vocabulary/tokens")
        vocabulary = cls.of(
            stored.pop("modalities"),
            stored.pop("unnamed"),
            frequency=file.array("vocabulary/frequency"),
            document_frequency=file.array("vocabulary/document_frequency"),
            landmarks=Landmarks.read(file),
            **stored,
        )
        if not len(vocabulary) == len(vocabulary.frequency) == len(vocabulary.document_frequency):
            raise ValueError("its words and their frequencies differ in number")
        if ((vocabulary.frequency > 0) != (vocabulary.document_frequency > 0)).any():
            raise ValueError("the frequencies of some words are missing")
        landmarks = vocabulary.landmarks
        if landmarks and landmarks.tokens != vocabulary.tokens[vocabulary.n_input_rows :]:
            raise ValueError("its landmarks are not those that it lists")
        return vocabulary

    @classmethod
    def of(
        cls,
        tokens_by_modality: Mapping[str, list[str]],
        unnamed: str | None,
        frequency: np.ndarray,
        document_frequency: np.ndarray,
        **more: Any,
    ) -> Self:
        tokens: list[str] = []
        modalities = {}
        for name, own in tokens_by_modality.items():
            modalities[name] = range(len(tokens), len(tokens) + len(own))
            tokens += own
        return cls(tokens, modalities, unnamed, frequency, document_frequency, **more)

"""A trained model in memory: phi, the vocabulary, the settings and the facts about each topic."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.storage.corpus_file import StoredReading
from psartm.storage.lineage import Step
from psartm.storage.stored_settings import Settings
from psartm.storage.vocabulary import Vocabulary
from psartm.tables.phi import Phi
from psartm.tables.table import Table, joined
from psartm.util.errors import InputError

PLACES = "places"  # The array (T, F) from which the tree of themes is made.


class Topics(NamedTuple):
    """The facts about a model's topics. Each field has one value for each topic."""

    shares: np.ndarray  # The topic's share of the main modality's tokens in the corpus.
    dead: np.ndarray  # Whether the topic has lost nearly all its tokens.
    background: np.ndarray  # Whether the topic is meant for common words.
    prior: np.ndarray  # r_td, as it was in the last pass.


def titles_of(noun: str, names: Sequence[str]) -> list[str]:
    """The titles of columns, such as `topic_3_Dark_matter`. R takes them as they are."""
    words = (re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name)) for name in names)
    return ["_".join([noun, str(number), *own]) for number, own in enumerate(words)]


@dataclass(frozen=True, eq=False)
class ModelHead:
    """Everything in a model except phi, which may be too large to hold in memory."""

    vocabulary: Vocabulary
    reading: StoredReading
    settings: Settings
    files: dict[str, str]  # For each key of the settings that names a file, the file's SHA-256.
    history: list[dict[str, Any]]
    steps: list[Step]  # The trainings and edits that have made the model, in order.
    modality_weights: np.ndarray
    topics: Topics
    names: list[str]  # The name of each topic, or "" if it has none.
    # "sizes" (M, T) is each topic's tokens in each modality, and "smoothing" (M,) is beta.
    # "passive" lists any modalities that have the weight 0, and yet have rows of phi.
    arrays: dict[str, np.ndarray]
    phi_smoothing: np.ndarray | None  # See `Phi.smoothing`.

    @property
    def n_topics(self) -> int:
        return len(self.topics.dead)

    @property
    def family(self) -> str:
        return self.settings["model"]["family"]

    @property
    def titles(self) -> list[str]:
        """A different title for each topic, for the columns of a table."""
        return titles_of("topic", self.names)

    @property
    def main_modality(self) -> str:
        return self.trained_modalities[0]

    @property
    def trained_modalities(self) -> list[str]:
        """Those that have rows of phi, without the landmarks. The main one is first."""
        names = self.vocabulary.input_modalities
        main, *others = np.flatnonzero(self.modality_weights[: len(names)])
        return [names[own] for own in (main, *sorted([*others, *self.arrays.get("passive", ())]))]

    @property
    def uses_vectors(self) -> bool:
        """Whether a document's vector bears on its theta."""
        return bool(self.vocabulary.landmarks and self.modality_weights[-1])

    def parents(self) -> np.ndarray | None:
        """In a hierarchy, p(parent topic | topic) with the shape (topics, parent topics)."""
        if "psi" not in self.arrays:
            return None
        joint = self.arrays["psi"].T * self.arrays["parent_sizes"]
        return joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)

    def trained_modality(self, name: str | None) -> str:
        """Check that the model was trained on the named modality. None means the main modality."""
        present = self.trained_modalities
        if name is not None and name not in present:
            raise InputError(f"The model has no modality {name!r}. It has: {', '.join(present)}.")
        return name or self.main_modality

    def spelled_tokens(self, modality: str) -> list[str]:
        """The tokens of a modality, with each label as a program gave it."""
        spellings = self.reading.get("spellings", {}).get(modality, {})
        tokens = self.vocabulary.tokens[self.vocabulary.span(modality)]
        return [spellings.get(token, token) for token in tokens]

    def counts_in(self, phi: Table, rows: slice | np.ndarray) -> sparse.csr_array:
        """Recover n_wt approximately from these rows of phi, without weights and smoothing."""
        counts = phi.packed().matrix().astype(np.float64)
        modalities = np.repeat(self.vocabulary.modality_of_row[rows], np.diff(counts.indptr))
        beta = self.arrays["smoothing"]
        added = beta * [len(own) for own in self.vocabulary.modalities.values()]
        counts.data *= (self.arrays["sizes"] + added[:, None])[modalities, counts.indices]
        if self.phi_smoothing is None:
            counts.data = np.maximum(counts.data - beta[modalities], 0)
        return counts


@dataclass(frozen=True, eq=False)
class Model(ModelHead):
    """A trained model with all of phi in memory."""

    phi: Phi

    @classmethod
    def of(cls, head: ModelHead, blocks: Iterator[Table]) -> Self:
        first = next(blocks)
        vocabulary = head.vocabulary
        table = joined(chain([first], blocks), len(vocabulary), first)
        return cls(**vars(head), phi=Phi(table, vocabulary.modalities, head.phi_smoothing))

    def counts(self, rows: slice = slice(None)) -> sparse.csr_array:
        return self.counts_in(self.phi.table[rows], rows)

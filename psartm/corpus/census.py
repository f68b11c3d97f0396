"""Counting the tokens of an input, and choosing the vocabulary from them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count
from typing import NamedTuple

import numpy as np

from psartm.corpus.chunks import Chunk
from psartm.corpus.document import UNNAMED
from psartm.corpus.edges import DEFAULT_TYPE, Edges
from psartm.corpus.vocabulary import UNKNOWN, Vocabulary
from psartm.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Limits that apply to each modality by itself. None sets no limit."""

    min_df: int | None = None
    max_df: float | None = None
    max_words: int | None = None

    def __post_init__(self) -> None:
        if self.max_df is not None and not 0 < self.max_df <= 1:
            raise InputError(f"max_df is a share above 0 and up to 1, not {self.max_df}.")
        for name, value in ("min_df", self.min_df), ("max_words", self.max_words):
            if value is not None and value < 1:
                raise InputError(f"{name} must be at least 1, not {value}.")

    def for_raw_text(self, n_documents: int) -> "Filters":
        """Fill the unset limits: raw text is full of typos and of words that occur everywhere."""
        if n_documents < 100:
            return self
        return replace(
            self, min_df=self.min_df or (2 if n_documents < 5000 else 5), max_df=self.max_df or 0.5
        )

    def __str__(self) -> str:
        limits = vars(self).items()
        return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in limits if value)


class Kept(NamedTuple):
    """What the filters left of one modality."""

    words: int
    words_seen: int
    tokens: float
    tokens_seen: float
    filters: Filters


class Census:
    """Numbers tokens as they first appear, and counts them."""

    def __init__(self) -> None:
        self.n_documents = self.n_filled = 0
        next_number = count().__next__
        self._numbers: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(next_number))
        self._frequency = np.zeros(0)
        self._document_frequency = np.zeros(0, np.int64)
        self._kinds: dict[str, int] = defaultdict(count(1).__next__, {DEFAULT_TYPE: 0})
        self._has_transactions = False

    def add(self, chunk: Chunk) -> np.ndarray:
        """Count some documents; return the number of each of their columns."""
        listed: list[int] = []
        for key, tokens in chunk.tokens:
            if tokens:
                listed += map(self._numbers[key].__getitem__, tokens)
        numbers, counts = np.array(listed, np.int32), chunk.counts
        if (needed := numbers.max(initial=0) + 1) > len(self._frequency):
            self._frequency = np.pad(self._frequency, (0, needed))
            self._document_frequency = np.pad(self._document_frequency, (0, needed))
        np.add.at(self._frequency, numbers, np.bincount(counts.indices, counts.data, len(numbers)))
        np.add.at(
            self._document_frequency, numbers, np.bincount(counts.indices, None, len(numbers))
        )
        self.n_documents += len(chunk.labels)
        self.n_filled += int(np.count_nonzero(np.diff(counts.indptr)))
        return numbers

    def edges(self, chunk: Chunk, numbers: np.ndarray) -> Edges | None:
        """The chunk's, over the numbers that `add` gave."""
        if chunk.edges is None:
            return None
        self._has_transactions |= bool(chunk.edges.items["kind"].any())
        return chunk.edges.renumbered(numbers, np.array([self._kinds[n] for n in chunk.types]))

    @property
    def modalities(self) -> dict[str, str]:
        """The name of each key that had tokens, the main modality first."""

        def rank(key: str) -> tuple[bool, bool, float, str]:
            total = self._frequency[list(self._numbers[key].values())].sum()
            return key != UNNAMED, key.lstrip("@") != "text", -total, key

        unnamed = "@default_class" if "text" in self._numbers else "text"
        return {key: key or unnamed for key in sorted(self._numbers, key=rank)}

    def choose(
        self, filters: Filters, by_modality: Mapping[str, Filters], raw_text: bool
    ) -> tuple[Vocabulary, np.ndarray, dict[str, Kept]]:
        """The vocabulary, the row of each number (or UNKNOWN), and what each modality kept."""
        tokens, report = {}, {}
        chosen: list[int] = []
        names = self.modalities
        for key, name in names.items():
            own = by_modality.get(name, filters)
            own = own.for_raw_text(self.n_filled) if raw_text and key == UNNAMED else own
            numbers = self._numbers[key]
            kept = self._filtered(numbers, own)
            if not kept:
                raise InputError(f"{own} leaves none of the {len(numbers):,} words of {name!r}.")
            tokens[name] = kept
            chosen += (numbers[token] for token in kept)
            totals = self._total(chosen[-len(kept) :]), self._total(list(numbers.values()))
            report[name] = Kept(len(kept), len(numbers), *totals, own)

        rows = np.full(len(self._frequency), UNKNOWN, np.int32)
        rows[chosen] = np.arange(len(chosen))
        frequencies = self._frequency[chosen], self._document_frequency[chosen]
        types = list(self._kinds) * self._has_transactions
        return Vocabulary.of(tokens, names.get(UNNAMED), *frequencies, types), rows, report

    def _total(self, numbers: Sequence[int]) -> float:
        return float(self._frequency[numbers].sum())

    def _filtered(self, numbers: Mapping[str, int], filters: Filters) -> list[str]:
        """The tokens that pass, most frequent first: the busy rows of phi then share the cache."""
        least, most = filters.min_df or 1, (filters.max_df or 1) * self.n_filled + 1e-9
        own = np.fromiter(numbers.values(), np.int64)
        frequency, documents = self._frequency[own], self._document_frequency[own]
        passes = (least <= documents) & (documents <= most) & (frequency > 0)
        passed = zip((-frequency[passes]).tolist(), compress(numbers, passes), strict=True)
        return [token for _, token in sorted(passed)[: filters.max_words]]

"""The tokens of a stretch with their frequencies, and the totals of a whole input.

Tokens are filed under a *key*, which is the modality's name as the input spells it. The words of a
text have the key `UNNAMED`.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, count
from typing import NamedTuple, Self

import numpy as np

from psartm.ingest.chunks import Counts
from psartm.ingest.whole_texts import are_some_divided
from psartm.kernels.entries import column_sums
from psartm.kernels.strings import Strings
from psartm.storage.edges import DEFAULT_TYPE, Edges
from psartm.storage.vocabulary import UNNAMED, Vocabulary


@dataclass(frozen=True, eq=False)
class TokenCounts:
    """K tokens, and how often they occur. A token may be listed more than once."""

    tokens: Strings
    keys: np.ndarray  # (K,) int32: an index into some list of keys.
    frequency: np.ndarray  # (K,) float64
    document_frequency: np.ndarray  # (K,) int32

    @classmethod
    def of(cls, counts: Counts, copies: np.ndarray) -> Self:
        """A token for each column. The keys are the numbers of the parts.

        The words of copies do not count. Their tags do, since they may be those of no other text.
        """
        matrix = counts.matrix
        frequency, document_frequency = column_sums(matrix.indices, matrix.data, matrix.shape[1])
        sizes = [len(tokens) for _, tokens in counts.tokens]
        if len(copies):
            are_words = np.repeat([key == UNNAMED for key, _ in counts.tokens], sizes)
            repeated = matrix[copies]
            sums, documents = column_sums(repeated.indices, repeated.data, matrix.shape[1])
            frequency[are_words] -= sums[are_words]
            document_frequency[are_words] -= documents[are_words]
        return cls(
            tokens=Strings.joined([Strings.of(tokens) for _, tokens in counts.tokens]),
            keys=np.repeat(np.arange(len(sizes), dtype=np.int32), sizes),
            frequency=frequency,
            document_frequency=document_frequency,
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            tokens=Strings.joined([part.tokens for part in parts]),
            keys=np.concatenate([part.keys for part in parts]),
            frequency=np.concatenate([part.frequency for part in parts]),
            document_frequency=np.concatenate([part.document_frequency for part in parts]),
        )

    @property
    def n_bytes(self) -> int:
        arrays = self.keys, self.frequency, self.document_frequency
        return self.tokens.n_bytes + sum(array.nbytes for array in arrays)

    def take(self, chosen: np.ndarray) -> Self:
        return self._of(self.tokens.take(chosen), chosen)

    def between(self, start: int, stop: int) -> Self:
        return self._of(self.tokens.between(start, stop), slice(start, stop))

    def _of(self, tokens: Strings, chosen: np.ndarray | slice) -> Self:
        arrays = self.keys, self.frequency, self.document_frequency
        return type(self)(tokens, *(array[chosen] for array in arrays))


class Transactions(NamedTuple):
    """Those of a stretch."""

    edges: Edges
    types: Sequence[str]


class KeyTally(NamedTuple):
    """The tokens of one key in a stretch."""

    key: str
    n_tokens: int  # The distinct ones.
    total: float
    has_several: bool  # Whether some document has two of them.
    listing: str | None  # Unless so, the first one with a comma. It may be a list of tags.


class Tally(NamedTuple):
    """The totals of a stretch. They take a few bytes, however many tokens it has."""

    keys: list[KeyTally]
    types: Sequence[str]  # The types of transactions. The default one is the first.
    has_transactions: bool
    has_divided: bool  # Whether some token without a key may be several words.
    n_documents: int
    n_copies: int
    n_filled: int  # The documents that are neither empty nor copies.
    skipped: int

    @classmethod
    def of(
        cls,
        counts: Counts,
        copies: np.ndarray,
        frequency: np.ndarray,
        edges: Transactions | None,
        finds_words: bool,
    ) -> Self:
        """A tokenizer that `finds_words` never leaves a space in one."""
        ends = accumulate(len(tokens) for _, tokens in counts.tokens)
        keys = []
        for (key, tokens), width, end in zip(counts.tokens, counts.widths, ends, strict=True):
            listing = None
            if key and width == 1:
                listing = next((token for token in tokens if "," in token), None)
            total = float(frequency[end - len(tokens) : end].sum())
            keys.append(KeyTally(key, len(tokens), total, width > 1, listing))
        doubtful = counts.tokens[1:] if finds_words else counts.tokens
        return cls(
            keys=keys,
            types=edges.types if edges else [DEFAULT_TYPE],
            has_transactions=bool(edges and edges.edges.items["kind"].any()),
            has_divided=any(are_some_divided(own) for key, own in doubtful if key == UNNAMED),
            n_documents=counts.matrix.shape[0],
            n_copies=len(copies),
            n_filled=int(np.count_nonzero(np.delete(np.diff(counts.matrix.indptr), copies))),
            skipped=counts.skipped,
        )


class Census:
    """The tallies of an input, added up."""

    def __init__(self, base: Vocabulary | None = None) -> None:
        """With a `base`, the vocabulary keeps all its words in order, and adds no modality."""
        self.base = base
        self.n_documents = self.n_copies = self.n_filled = self.skipped = 0
        self.has_divided = False
        self.totals: dict[str, float] = {}  # For each key that has tokens, as they first appear.
        self.several_per_document: set[str] = set()
        self.listings: dict[str, str] = {}
        types = (base and base.types) or [DEFAULT_TYPE]
        known = {name: kind for kind, name in enumerate(types)}
        self._kinds: dict[str, int] = defaultdict(count(len(types)).__next__, known)
        self._has_transactions = bool(base and base.types)

    def add(self, tally: Tally) -> np.ndarray:
        """Count a tally in. Return the numbers that its types have in the whole input."""
        for own in tally.keys:
            if own.n_tokens:
                self.totals[own.key] = self.totals.get(own.key, 0) + own.total
            if own.has_several:
                self.several_per_document.add(own.key)
            if own.listing:
                self.listings.setdefault(own.key, own.listing)
        self._has_transactions |= tally.has_transactions
        self.has_divided |= tally.has_divided
        self.skipped += tally.skipped
        self.n_documents += tally.n_documents
        self.n_copies += tally.n_copies
        self.n_filled += tally.n_filled
        return np.array([self._kinds[name] for name in tally.types], np.int32)

    @property
    def types(self) -> list[str]:
        return list(self._kinds) if self._has_transactions else []

    @property
    def modalities(self) -> dict[str, str]:
        """The modality's name for each key that has tokens. The main modality comes first."""

        def rank(key: str) -> tuple[bool, bool, float, str]:
            return key != UNNAMED, key.lstrip("@") != "text", -self.totals[key], key

        if base := self.base:
            known = (key for key in self.totals if base.modality_for(key) in base.input_modalities)
            return {key: base.modality_for(key) for key in known}
        unnamed = "@default_class" if "text" in self.totals else "text"
        return {key: key or unnamed for key in sorted(self.totals, key=rank)}

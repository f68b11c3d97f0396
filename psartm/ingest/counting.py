"""Counting the tokens of an input, and choosing the vocabulary from them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import compress, count
from typing import Any, NamedTuple

import numpy as np

from psartm.storage.chunk import Chunk
from psartm.storage.edges import DEFAULT_TYPE, Edges
from psartm.storage.vocabulary import UNKNOWN, UNNAMED, Vocabulary
from psartm.util.errors import InputError
from psartm.util.input_options import LIMITS, InputOptions, flag


class KeptWords(NamedTuple):
    """How much of one modality the limits and the dictionary have kept."""

    words: int
    words_seen: int
    tokens: float
    tokens_seen: float
    limits: str  # The limits that applied, written as flags.
    new: int  # The number of words that the earlier vocabulary lacked.


class TokenCounter:
    """Numbers the tokens of an input as they first appear, and counts them.

    Tokens are filed under a *key*, which is the modality's name as the input spells it. The words
    of a text have the key `UNNAMED`. `n_filled` counts the documents that are not empty.
    """

    def __init__(self, base: Vocabulary | None = None) -> None:
        """With a `base`, the vocabulary keeps all its words in order, and adds no modality."""
        self._base = base
        self.n_documents = self.n_filled = self.skipped = 0
        self.several_per_document: set[str] = set()  # Some document has two tokens of each key.
        next_number = count().__next__
        self._numbers: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(next_number))
        self._frequency = np.zeros(0)
        self._document_frequency = np.zeros(0, np.int64)
        types = (base and base.types) or [DEFAULT_TYPE]
        known = {name: kind for kind, name in enumerate(types)}
        self._kinds: dict[str, int] = defaultdict(count(len(types)).__next__, known)
        self._has_transactions = bool(base and base.types)

    def add(self, chunk: Chunk) -> np.ndarray:
        """Count a chunk, and return the token number of each of its columns."""
        listed: list[int] = []
        for key, tokens in chunk.tokens:
            if tokens:
                own = chunk.counts[:, len(listed) : len(listed) + len(tokens)] if key else None
                if own is not None and np.diff(own.indptr).max() > 1:
                    self.several_per_document.add(key)
                listed += map(self._numbers[key].__getitem__, tokens)
        numbers, counts = np.array(listed, np.int32), chunk.counts
        if (needed := numbers.max(initial=0) + 1) > len(self._frequency):
            self._frequency = np.pad(self._frequency, (0, needed))
            self._document_frequency = np.pad(self._document_frequency, (0, needed))
        np.add.at(self._frequency, numbers, np.bincount(counts.indices, counts.data, len(numbers)))
        n_documents = np.bincount(counts.indices, minlength=len(numbers))
        np.add.at(self._document_frequency, numbers, n_documents)
        self.skipped += chunk.skipped
        self.n_documents += len(chunk.labels)
        self.n_filled += int(np.count_nonzero(np.diff(counts.indptr)))
        return numbers

    def edges(self, chunk: Chunk, numbers: np.ndarray) -> Edges | None:
        """The chunk's edges, with the token numbers that `add` has returned."""
        if chunk.edges is None:
            return None
        self._has_transactions |= bool(chunk.edges.items["kind"].any())
        return chunk.edges.renumbered(numbers, np.array([self._kinds[n] for n in chunk.types]))

    @property
    def modalities(self) -> dict[str, str]:
        """The modality's name for each key that has tokens. The main modality comes first."""

        def rank(key: str) -> tuple[bool, bool, float, str]:
            return key != UNNAMED, key.lstrip("@") != "text", -self.total(key), key

        if base := self._base:
            known = (key for key in self._numbers if base.modality_for(key) in base.modalities)
            return {key: base.modality_for(key) for key in known}
        unnamed = "@default_class" if "text" in self._numbers else "text"
        return {key: key or unnamed for key in sorted(self._numbers, key=rank)}

    def tokens(self, key: str) -> list[str]:
        return list(self._numbers.get(key, ()))

    def total(self, key: str) -> float:
        return float(self._frequency[self._own(key)].sum())

    def choose(
        self, options: InputOptions, raw_text: bool, allowed: Callable[[str, str], bool]
    ) -> tuple[Vocabulary, np.ndarray, dict[str, KeptWords]]:
        """The vocabulary, the row of each number (or UNKNOWN), and what each modality kept.

        `allowed` takes a key and a token, and says whether the user's dictionary has them.
        """
        base, names = self._base, self.modalities
        old = {name: base.tokens[base.span(name)] for name in base.modalities} if base else {}
        tokens, flags = dict(old), {}
        too_common: dict[str, Iterable[str]] = dict(base.too_common if base else {})
        for key, name in names.items():
            limits = self._limits(options, name, raw_text and key == UNNAMED)
            flags[name] = " ".join(f"{flag(own)} {value}" for own, value in limits.items() if value)
            passed, common = self._filtered(key, limits, allowed)
            banned = too_common[name] = dict.fromkeys([*too_common.get(name, ()), *common])
            new = (token for token in passed if token not in banned)
            tokens[name] = list(dict.fromkeys([*tokens.get(name, ()), *new]))
            if not tokens[name]:
                cause, n = flags[name] or "--dictionary", len(self._numbers[key])
                raise InputError(f"{cause} leaves none of the {n:,} words of {name!r}.")

        size, unnamed = sum(map(len, tokens.values())), base.unnamed if base else names.get(UNNAMED)
        vocabulary = Vocabulary.of(
            tokens,
            unnamed,
            np.zeros(size),
            np.zeros(size, np.int64),
            types=list(self._kinds) * self._has_transactions,
            too_common={name: list(own) for name, own in too_common.items()},
            aliases=base.aliases if base else {},
        )
        if base:
            vocabulary.count_in(base.rows_in(vocabulary), base.frequency, base.document_frequency)
        rows, report = np.full(len(self._frequency), UNKNOWN, np.int32), {}
        for key, name in names.items():
            rows[own := self._own(key)] = vocabulary.rows_of([(name, self._numbers[key])])
            kept = own[rows[own] != UNKNOWN]
            report[name] = KeptWords(
                words=len(kept),
                words_seen=len(own),
                tokens=float(self._frequency[kept].sum()),
                tokens_seen=self.total(key),
                limits=flags[name],
                new=len(tokens[name]) - len(old.get(name, ())),
            )
        vocabulary.count_in(rows, self._frequency, self._document_frequency)
        return vocabulary, rows, report

    def _own(self, key: str) -> np.ndarray:
        return np.fromiter(self._numbers[key].values(), np.int64)

    def _limits(self, options: InputOptions, modality: str, is_raw_text: bool) -> dict[str, Any]:
        """The value of each limit for a modality, or None.

        Raw text gets defaults, because it is full of typos and of words that occur everywhere. An
        update has no default `max_df`, because a new word that is common is what the user seeks.
        """
        given = {key: getattr(options, key) for key in LIMITS}
        limits = {key: values.get(modality, values.get("")) for key, values in given.items()}
        if is_raw_text and self.n_filled >= 100:
            limits["min_df"] = limits["min_df"] or (2 if self.n_filled < 5000 else 5)
            limits["max_df"] = limits["max_df"] or (0.5 if self._base is None else None)
        return limits

    def _filtered(
        self, key: str, limits: dict[str, Any], allowed: Callable[[str, str], bool]
    ) -> tuple[list[str], list[str]]:
        """The tokens that pass, and those that are too common.

        The most frequent tokens come first, so that the busy rows of phi lie together in memory.
        """
        least, most = limits["min_df"] or 1, (limits["max_df"] or 1) * self.n_filled + 1e-9
        own = self._own(key)
        frequency, documents = self._frequency[own], self._document_frequency[own]

        def ranked(chosen: np.ndarray) -> list[str]:
            tokens = compress(self._numbers[key], chosen)
            pairs = zip((-frequency[chosen]).tolist(), tokens, strict=True)
            return [token for _, token in sorted(pairs) if allowed(key, token)]

        passes = (least <= documents) & (documents <= most) & (frequency > 0)
        return ranked(passes)[: limits["max_words"]], ranked(documents > most)

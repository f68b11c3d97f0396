"""Counting the tokens of an input, and choosing the vocabulary from them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, compress, count
from typing import Any, NamedTuple

import numpy as np

from psartm.storage.chunk import Chunk
from psartm.storage.edges import DEFAULT_TYPE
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


class ChunkSums(NamedTuple):
    """For each column of one chunk: its token's number in a tally, and the token's frequencies."""

    numbers: np.ndarray  # int32
    frequency: np.ndarray  # float64
    document_frequency: np.ndarray  # int32


class Tally(NamedTuple):
    """The tokens of consecutive chunks, and how often they occur.

    The chunks' sums stay apart. Fractional counts are then added in the same order, and so give
    the same vocabulary, however an input is divided into tallies.
    """

    tokens: dict[str, list[str]]  # By key. They are numbered through all keys.
    sums: list[ChunkSums]
    types: list[str]  # The types of transactions. The default one is the first.
    has_transactions: bool
    several_per_document: set[str]
    n_documents: int
    n_filled: int
    skipped: int


def tally_of(chunks: Sequence[Chunk]) -> Tally:
    known: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(count().__next__))
    columns = [
        [(key, _numbers_in(known[key], tokens)) for key, tokens in chunk.tokens if tokens]
        for chunk in chunks
    ]
    firsts = dict(zip(known, accumulate(map(len, known.values()), initial=0), strict=False))
    sums, several = [], set[str]()
    for chunk, by_key in zip(chunks, columns, strict=True):
        numbers, counts = np.empty(0, np.int32), chunk.counts
        for key, own in by_key:
            is_doubtful = key != UNNAMED and key not in several
            span = slice(len(numbers), len(numbers) + len(own))
            if is_doubtful and np.diff(counts[:, span].indptr).max() > 1:
                several.add(key)
            numbers = np.append(numbers, own + firsts[key])
        indices = counts.indices.astype(np.intp)
        documents = np.bincount(indices, minlength=len(numbers)).astype(np.int32)
        sums.append(ChunkSums(numbers, np.bincount(indices, counts.data, len(numbers)), documents))
    return Tally(
        tokens={key: list(own) for key, own in known.items()},
        sums=sums,
        types=list(dict.fromkeys([DEFAULT_TYPE, *(t for chunk in chunks for t in chunk.types)])),
        has_transactions=any(chunk.edges.items["kind"].any() for chunk in chunks if chunk.edges),
        several_per_document=several,
        n_documents=sum(chunk.counts.shape[0] for chunk in chunks),
        n_filled=sum(int(np.count_nonzero(np.diff(chunk.counts.indptr))) for chunk in chunks),
        skipped=sum(chunk.skipped for chunk in chunks),
    )


def _numbers_in(known: dict[str, int], tokens: list[str]) -> np.ndarray:
    return np.fromiter(map(known.__getitem__, tokens), np.int32, len(tokens))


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

    def add(self, tally: Tally) -> tuple[np.ndarray, np.ndarray]:
        """Count a tally in. Return the numbers of its tokens, and those of its types."""
        by_key = [_numbers_in(self._numbers[key], own) for key, own in tally.tokens.items()]
        numbers = np.concatenate([np.empty(0, np.int32), *by_key])
        if (needed := numbers.max(initial=0) + 1) > len(self._frequency):
            self._frequency = np.pad(self._frequency, (0, needed))
            self._document_frequency = np.pad(self._document_frequency, (0, needed))
        for sums in tally.sums:
            np.add.at(self._frequency, own := numbers.take(sums.numbers), sums.frequency)
            np.add.at(self._document_frequency, own, sums.document_frequency.astype(np.int64))
        self.several_per_document |= tally.several_per_document
        self._has_transactions |= tally.has_transactions
        self.skipped += tally.skipped
        self.n_documents += tally.n_documents
        self.n_filled += tally.n_filled
        return numbers, _numbers_in(self._kinds, tally.types)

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
            tokens = list(compress(self._numbers[key], chosen.tolist()))
            by_name = np.array(sorted(range(len(tokens)), key=tokens.__getitem__), np.intp)
            order = by_name[np.argsort(-frequency[chosen][by_name], kind="stable")]
            return [
                token for token in map(tokens.__getitem__, order.tolist()) if allowed(key, token)
            ]

        passes = (least <= documents) & (documents <= most) & (frequency > 0)
        return ranked(passes)[: limits["max_words"]], ranked(documents > most)

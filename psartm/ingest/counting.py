"""Counting the tokens of an input, and choosing the vocabulary from them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, count
from typing import Any, NamedTuple, Self

import numpy as np

from psartm.kernels.entries import column_sums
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


class GroupSums(NamedTuple):
    """The tokens of one group of documents, as columns of a tally, and their frequencies."""

    columns: np.ndarray  # int32
    frequency: np.ndarray  # float64
    document_frequency: np.ndarray  # int32


class Tally(NamedTuple):
    """The tokens of consecutive groups of documents, and how often they occur.

    The groups' sums stay apart. Fractional counts are then added in the same order, and so give
    the same vocabulary, however an input is divided into tallies.
    """

    tokens: list[tuple[str, list[str]]]  # As in a `Chunk`.
    sums: list[GroupSums]
    types: Sequence[str]  # The types of transactions. The default one is the first.
    has_transactions: bool
    several_per_document: set[str]
    n_documents: int
    n_filled: int
    skipped: int

    @classmethod
    def of(cls, chunk: Chunk, groups: Iterable[slice]) -> Self:
        counts, sums, several = chunk.counts, [], set[str]()
        for group in groups:
            own = slice(counts.indptr[group.start], counts.indptr[group.stop])
            found = column_sums(counts.indices[own], counts.data[own], counts.shape[1])
            sums.append(GroupSums._make(found))
        ends = accumulate(len(tokens) for _, tokens in chunk.tokens)
        for (key, tokens), end in zip(chunk.tokens, ends, strict=True):
            if key and tokens and np.diff(counts[:, end - len(tokens) : end].indptr).max() > 1:
                several.add(key)
        return cls(
            tokens=chunk.tokens,
            sums=sums,
            types=chunk.types or [DEFAULT_TYPE],
            has_transactions=bool(chunk.edges and chunk.edges.items["kind"].any()),
            several_per_document=several,
            n_documents=counts.shape[0],
            n_filled=int(np.count_nonzero(np.diff(counts.indptr))),
            skipped=chunk.skipped,
        )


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
        self._own_numbers: dict[str, np.ndarray] = {}  # The values of `_numbers`, once asked for.
        self._frequency = np.zeros(0)
        self._document_frequency = np.zeros(0, np.int64)
        types = (base and base.types) or [DEFAULT_TYPE]
        known = {name: kind for kind, name in enumerate(types)}
        self._kinds: dict[str, int] = defaultdict(count(len(types)).__next__, known)
        self._has_transactions = bool(base and base.types)

    def add(self, tally: Tally) -> tuple[np.ndarray, np.ndarray]:
        """Count a tally in. Return the numbers of its tokens, and those of its types."""
        by_key = [_numbers_in(self._numbers[key], own) for key, own in tally.tokens if own]
        numbers = np.concatenate([np.empty(0, np.int32), *by_key])
        if (needed := numbers.max(initial=0) + 1) > len(self._frequency):
            self._frequency = np.pad(self._frequency, (0, needed))
            self._document_frequency = np.pad(self._document_frequency, (0, needed))
        for sums in tally.sums:
            np.add.at(self._frequency, own := numbers.take(sums.columns), sums.frequency)
            np.add.at(self._document_frequency, own, sums.document_frequency.astype(np.int64))
        self.several_per_document |= tally.several_per_document
        self._has_transactions |= tally.has_transactions
        self._own_numbers.clear()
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
            known = (
                key for key in self._numbers if base.modality_for(key) in base.input_modalities
            )
            return {key: base.modality_for(key) for key in known}
        unnamed = "@default_class" if "text" in self._numbers else "text"
        return {key: key or unnamed for key in sorted(self._numbers, key=rank)}

    def tokens(self, key: str) -> list[str]:
        return list(self._numbers.get(key, ()))

    def frequencies(self, key: str) -> np.ndarray:
        """The count of each of `tokens(key)`."""
        return self._frequency[self._own(key)]

    def total(self, key: str) -> float:
        return float(self.frequencies(key).sum())

    def choose(
        self, options: InputOptions, raw_text: bool, allowed: Callable[[str, str], bool] | None
    ) -> tuple[Vocabulary, np.ndarray, dict[str, KeptWords]]:
        """The vocabulary, the row of each number (or UNKNOWN), and what each modality kept.

        `allowed` takes a key and a token, and says whether the user's dictionary has them.
        """
        base, names = self._base, self.modalities
        old = {name: base.tokens[base.span(name)] for name in base.modalities} if base else {}
        tokens, flags, chosen = dict(old), {}, dict[str, np.ndarray]()
        too_common: dict[str, Iterable[str]] = dict(base.too_common if base else {})
        for key, name in names.items():
            limits = self._limits(options, name, raw_text and key == UNNAMED)
            flags[name] = " ".join(f"{flag(own)} {value}" for own, value in limits.items() if value)
            passed, common = self._filtered(key, limits, allowed)
            spelled = np.array(self.tokens(key), object)
            banned = dict.fromkeys([*too_common.get(name, ()), *spelled[common]])
            too_common[name] = banned
            if name in tokens:
                new = (token for token in spelled[passed] if token not in banned)
                tokens[name] = list(dict.fromkeys([*tokens[name], *new]))
                chosen.pop(name, None)
            else:
                tokens[name], chosen[name] = spelled[passed].tolist(), passed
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
            landmarks=base.landmarks if base else None,
        )
        if base:
            vocabulary.count_in(base.rows_in(vocabulary), base.frequency, base.document_frequency)
        rows, report = np.full(len(self._frequency), UNKNOWN, np.int32), {}
        for key, name in names.items():
            own = self._own(key)
            if name in chosen:  # The modality holds these tokens alone, so none is looked up.
                rows[own[chosen[name]]] = np.arange(size)[vocabulary.span(name)]
            else:
                rows[own] = vocabulary.rows_of([(name, self._numbers[key])])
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
        if key not in self._own_numbers:
            self._own_numbers[key] = np.fromiter(self._numbers[key].values(), np.int64)
        return self._own_numbers[key]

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
        self, key: str, limits: dict[str, Any], allowed: Callable[[str, str], bool] | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The tokens that pass, and those that are too common, as indices into the key's tokens.

        The most frequent tokens come first, so that the busy rows of phi lie together in memory.
        """
        least, most = limits["min_df"] or 1, (limits["max_df"] or 1) * self.n_filled + 1e-9
        own = self._own(key)
        frequency, documents = self._frequency[own], self._document_frequency[own]

        tokens = self.tokens(key)

        def ranked(is_chosen: np.ndarray) -> np.ndarray:
            chosen = np.flatnonzero(is_chosen).tolist()
            chosen = [i for i in chosen if allowed(key, tokens[i])] if allowed else chosen
            by_name = np.array(sorted(chosen, key=tokens.__getitem__), np.intp)
            return by_name[np.argsort(-frequency[by_name], kind="stable")]

        passes = (least <= documents) & (documents <= most) & (frequency > 0)
        return ranked(passes)[: limits["max_words"]], ranked(documents > most)


def _numbers_in(known: dict[str, int], tokens: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(known.__getitem__, tokens), np.int32, len(tokens))

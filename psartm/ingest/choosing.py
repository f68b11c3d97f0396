"""Choosing the vocabulary from the tokens of an input."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from psartm.ingest.merging import Candidates
from psartm.ingest.tallies import Census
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


class Chooser:
    """Applies the limits and the dictionary."""

    def __init__(
        self,
        census: Census,
        options: InputOptions,
        raw_text: bool,
        allowed: Callable[[str, str], bool] | None,
    ) -> None:
        """`allowed` takes a key and a token, and says whether the user's dictionary has them."""
        self._census = census
        self._allowed = allowed
        self._names = census.modalities
        self._limits = {
            key: self._limits_of(options, name, raw_text and key == UNNAMED)
            for key, name in self._names.items()
        }

    @property
    def fewest_documents(self) -> dict[str, float]:
        """For each key, how often a token must occur to be either kept or too common.

        Where two keys share a modality, a token that one of them brings in counts for both.
        """
        n_keys = Counter(self._names.values())
        return {
            key: min(self._bounds(key)) if n_keys[name] == 1 else 0
            for key, name in self._names.items()
        }

    def choose(
        self, candidates: Mapping[str, Candidates]
    ) -> tuple[Vocabulary, dict[str, KeptWords]]:
        """The vocabulary, and what each modality has kept."""
        base = self._census.base
        old = {name: base.tokens[base.span(name)] for name in base.modalities} if base else {}
        tokens = dict(old)
        chosen: dict[str, np.ndarray] = {}
        too_common: dict[str, Iterable[str]] = dict(base.too_common if base else {})
        for key, name in self._names.items():
            passed, common = self._filtered(key, candidates[key])
            spelled = candidates[key].tokens
            banned = dict.fromkeys([*too_common.get(name, ()), *spelled.take(common)])
            too_common[name] = banned
            if name in tokens:
                new = (token for token in spelled.take(passed) if token not in banned)
                tokens[name] = list(dict.fromkeys([*tokens[name], *new]))
                chosen.pop(name, None)
            else:
                tokens[name] = list(spelled.take(passed))
                chosen[name] = passed
            if not tokens[name]:
                cause = self._flags(key) or "--dictionary"
                n_seen = candidates[key].n_seen
                raise InputError(f"{cause} leaves none of the {n_seen:,} words of {name!r}.")

        vocabulary = self._with_earlier_counts(tokens, too_common)
        report = {}
        for key, name in self._names.items():
            own = candidates[key]
            if name in chosen:  # The modality holds these tokens alone, so none is looked up.
                rows = np.full(len(own.tokens), UNKNOWN)
                rows[chosen[name]] = np.arange(len(vocabulary))[vocabulary.span(name)]
            else:
                rows = vocabulary.rows_of([(name, own.tokens)])
            vocabulary.count_in(rows, own.frequency, own.document_frequency)
            report[name] = KeptWords(
                words=int(np.count_nonzero(rows != UNKNOWN)),
                words_seen=own.n_seen,
                tokens=float(own.frequency[rows != UNKNOWN].sum()),
                tokens_seen=self._census.totals[key],
                limits=self._flags(key),
                new=len(tokens[name]) - len(old.get(name, ())),
            )
        return vocabulary, report

    def _with_earlier_counts(
        self, tokens: Mapping[str, list[str]], too_common: Mapping[str, Iterable[str]]
    ) -> Vocabulary:
        base = self._census.base
        size = sum(map(len, tokens.values()))
        vocabulary = Vocabulary.of(
            tokens,
            base.unnamed if base else self._names.get(UNNAMED),
            np.zeros(size),
            np.zeros(size, np.int64),
            types=self._census.types,
            too_common={name: list(own) for name, own in too_common.items()},
            aliases=base.aliases if base else {},
            landmarks=base.landmarks if base else None,
        )
        if base:
            vocabulary.count_in(base.rows_in(vocabulary), base.frequency, base.document_frequency)
        return vocabulary

    def _limits_of(self, options: InputOptions, modality: str, is_raw_text: bool) -> dict[str, Any]:
        """The value of each limit for a modality, or None.

        Raw text gets defaults, because it is full of typos and of words that occur everywhere. An
        update has no default `max_df`, because a new word that is common is what the user seeks.
        """
        census = self._census
        given = {key: getattr(options, key) for key in LIMITS}
        limits = {key: values.get(modality, values.get("")) for key, values in given.items()}
        if is_raw_text and census.n_filled >= 100:
            limits["min_df"] = limits["min_df"] or (2 if census.n_filled < 5000 else 5)
            limits["max_df"] = limits["max_df"] or (0.5 if census.base is None else None)
        return limits

    def _flags(self, key: str) -> str:
        limits = self._limits[key]
        return " ".join(f"{flag(name)} {value}" for name, value in limits.items() if value)

    def _bounds(self, key: str) -> tuple[float, float]:
        """The least and the most documents in which a token may occur."""
        limits = self._limits[key]
        n_documents = self._census.n_filled
        if key != UNNAMED:  # The tags of copies count.
            n_documents += self._census.n_copies
        return limits["min_df"] or 1, (limits["max_df"] or 1) * n_documents + 1e-9

    def _filtered(self, key: str, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        """The indices of the tokens that pass, and of those that are too common."""
        least, most = self._bounds(key)
        documents = candidates.document_frequency
        passes = (least <= documents) & (documents <= most) & (candidates.frequency > 0)
        ranked = partial(self._ranked, key, candidates)
        return ranked(passes)[: self._limits[key]["max_words"]], ranked(documents > most)

    def _ranked(self, key: str, candidates: Candidates, is_chosen: np.ndarray) -> np.ndarray:
        """The most frequent tokens come first, so that the busy rows of phi lie together."""
        chosen = np.flatnonzero(is_chosen)
        if self._allowed:
            chosen = chosen[[self._allowed(key, token) for token in candidates.tokens.take(chosen)]]
        by_name = chosen[candidates.tokens.take(chosen).order()]
        return by_name[np.argsort(-candidates.frequency[by_name], kind="stable")]

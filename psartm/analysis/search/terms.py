"""The terms by which documents are found: their words, and their main topics."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from psartm.analysis.parts import Part, Tokens
from psartm.ingest.language.tokenizer import BUILT_IN, Tokenizer
from psartm.kernels.inverting import strongest
from psartm.models.families import family_of
from psartm.storage.index_file import NO_TERM, TOPICS, MainTopics, topic_keys, word_key, word_keys
from psartm.storage.model import Model
from psartm.util.iterables import lengths_of, starts_of

LEAST_SHARE = 0.003  # A topic with a smaller share of a document's tokens is left out.
# The topics of a document with this many tokens get half their weight. One word is weak evidence.
FEW_TOKENS = 2
MOST_REMEMBERED = 2**17  # A process keeps the keys of so many words of the snippets.


class Keyed(NamedTuple):
    """Some terms of D documents, in CSR form."""

    indptr: np.ndarray  # (D + 1,) int64
    columns: np.ndarray  # (N,) int32
    weights: np.ndarray  # (N,) float32
    keys: np.ndarray  # (K,) uint64: the key of each column's term, or NO_TERM.


class _Names(NamedTuple):
    names: Sequence[str]
    keys: np.ndarray  # NO_TERM stands for a key that has not been needed yet.


class _SnippetKeys(dict[str, int]):
    """The key of each run of letters, or NO_TERM if the run is no word."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer

    def __missing__(self, run: str) -> int:
        key = word_key(run) if self._tokenizer.keeps(run) else NO_TERM
        if len(self) < MOST_REMEMBERED:
            self[run] = key
        return key


class TermFinder:
    """Finds the terms of documents. It remembers keys, because a digest is slow to compute."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._tokenizer = Tokenizer.from_json(model.reading["tokenizer"])
        self._snippet_keys = _SnippetKeys(self._tokenizer)
        self._latest = _Names([], np.empty(0, np.uint64))
        self._topic_keys = np.append(topic_keys(range(model.n_topics)), np.uint64(NO_TERM))

    def __reduce__(self) -> tuple[type, tuple[Model]]:
        return type(self), (self._model,)

    def words(self, parts: Sequence[Part]) -> Keyed:
        """The counts of the main modality, whether or not the model knows its words."""
        found = (part.tokens(self._model.main_modality) for part in parts)
        lengths: list[np.ndarray] = []
        columns = []
        counts: list[np.ndarray] = []
        keys = []
        n_columns = 0
        for group in _with_same_names(found):
            own = np.concatenate([tokens.counts.indices for tokens in group])
            is_used = np.zeros(len(group[0].names), bool)
            is_used[own] = True
            used = np.flatnonzero(is_used)
            places = np.empty(len(is_used), np.int32)
            places[used] = n_columns + np.arange(len(used))
            n_columns += len(used)
            columns.append(places.take(own))
            keys.append(self._keys(group[0].names, used))
            lengths += (lengths_of(tokens.counts.indptr) for tokens in group)
            counts += (tokens.counts.data for tokens in group)
        return Keyed(
            indptr=starts_of(np.concatenate(lengths)),
            columns=np.concatenate(columns),
            weights=np.concatenate(counts, dtype=np.float32),
            keys=np.concatenate(keys),
        )

    def first_words(self, snippets: Sequence[str]) -> Keyed:
        """The words of the documents' starts. They are counted on top of `words`.

        So a title counts twice, and a name in it is found even if the import dropped it as rare.
        """
        if self._tokenizer.splitter in BUILT_IN:
            runs, indptr, columns = self._tokenizer.numbered_runs(snippets)
        else:  # A user's own tokenizer is not always at hand.
            runs, indptr, columns = Tokenizer().numbered_runs([""] * len(snippets))
        keys = np.fromiter(map(self._snippet_keys.__getitem__, runs), np.uint64, len(runs))
        return Keyed(indptr, columns, np.ones(len(columns), np.float32), keys)

    def topics(self, main: MainTopics) -> Keyed:
        unused = np.int32(self._model.n_topics)
        return Keyed(
            indptr=np.arange(0, main.topics.size + 1, TOPICS, dtype=np.int64),
            columns=np.where(main.weights != 0, main.topics, unused).astype(np.int32).ravel(),
            weights=main.weights.ravel(),
            keys=self._topic_keys,
        )

    def _keys(self, names: Sequence[str], used: np.ndarray) -> np.ndarray:
        latest = self._latest
        if latest.names is not names:
            latest = _Names(names, np.full(len(names), NO_TERM, np.uint64))
            self._latest = latest
        new = used[latest.keys[used] == NO_TERM]
        latest.keys[new] = word_keys(map(names.__getitem__, new.tolist()))
        return latest.keys[used]


def _with_same_names(found: Iterator[Tokens]) -> Iterator[list[Tokens]]:
    return (list(group) for _, group in groupby(found, lambda tokens: id(tokens.names)))


def main_topics(part: Part) -> MainTopics:
    """Each document's main topics, such that the product of two rows is their similarity.

    The weights are the square roots of the topics' shares, without the prior. So an empty document
    has no topics, and is similar to nothing.
    """
    model = part.lens.model
    thetas = part.thetas(words_only=True)
    own = thetas.own
    lengths = part.lengths.astype(np.float32)
    values = own.values
    if family_of(model).has_probabilities:
        prior = np.maximum(model.topics.prior, 0).astype(np.float32)
        masses = lengths * np.float32(model.modality_weights[model.modality_weights > 0][0])
        totals = masses + prior.sum()
        sizes = lengths_of(own.starts)
        # This is theta * totals - prior, for the topics that the document's tokens have.
        counts = values * totals.repeat(sizes)
        counts += (thetas.rest * totals - 1).repeat(sizes) * prior.take(own.topics)
        least = np.where(masses > 0, np.float32(LEAST_SHARE) * masses, np.float32(np.inf))
        values = np.sqrt(np.maximum(counts, 0)) * (counts >= least.repeat(sizes))
    topics, weights = strongest(own.starts, own.topics, values, TOPICS)
    norms = np.maximum(np.sqrt(np.square(weights).sum(axis=1)), np.float32(1e-30))
    weights *= (lengths / (lengths + FEW_TOKENS) / norms)[:, None]
    return MainTopics(topics, weights)

"""The first phi: nearly uniform noise, with any given topics and keywords put in."""

import re
from functools import cached_property
from typing import NamedTuple

import numpy as np

from psartm.kernels.m_step import random_rows
from psartm.models.artm.objective import Objective
from psartm.regularizers import Hierarchy
from psartm.storage.corpus_file import Corpus
from psartm.storage.model_file import file_of, finished_model
from psartm.storage.model_rows import StoredPhi
from psartm.storage.vocabulary import UNKNOWN
from psartm.tables.layout import LARGEST_BLOCK, Block
from psartm.tables.table import Table, dense
from psartm.util.errors import ConfigError
from psartm.util.keyed import keyed_hash
from psartm.util.spreadsheet import is_sheet

# In a given topic, the words that it does not know start with this probability in all.
NEW_WORDS = 1e-3
KEYWORDS = 0.5  # In a guided topic, the keywords start with this probability in all.


class GivenTopics(NamedTuple):
    """The G topics that `model.initial_phi` or `model.previous` gives."""

    phi: Table | StoredPhi  # It has its own rows, and G columns.
    rows: np.ndarray  # (W,): each word's row in `phi`, or UNKNOWN.
    names: list[str]


class Start:
    """Fills the first phi.

    A row's noise depends on its token and the seed, and not on the shard.
    """

    def __init__(self, objective: Objective, corpus: Corpus, seed: int) -> None:
        self._objective = objective
        self._options = objective.options
        self._vocabulary = corpus.vocabulary
        # A child in a hierarchy needs other noise than its parent, or it would find the same
        # topics.
        is_child = any(isinstance(scope.hook, Hierarchy) for scope in objective.scopes)
        self._key = f"phi of {self._options.n_topics}" if is_child else "phi", seed

    @cached_property
    def zero_rates(self) -> np.ndarray:
        """(W,): for each word, the fraction of its topics that start at zero."""
        options = self._options
        vocabulary = self._vocabulary
        rates = np.full(len(vocabulary), options.sparse_start)
        for rows in vocabulary.modalities.values():
            frequent = np.argsort(-vocabulary.frequency[rows], kind="stable")
            rates[rows.start + frequent[: round(options.dense_words * len(rows))]] = 0
        rates[self._is_passive] = 0  # No topic adapts to such a token, so it needs them all.
        return rates

    @property
    def density(self) -> float:
        """The fraction of nonzeros in the first phi. Passive rows must not decide its form."""
        return 1 - self.zero_rates[~self._is_passive].mean()

    @property
    def _is_passive(self) -> np.ndarray:
        return np.isin(self._vocabulary.modality_of_row, self._objective.passive)

    @cached_property
    def given(self) -> GivenTopics | None:
        path = self._options.previous or self._options.initial_phi
        vocabulary = self._vocabulary
        if path is None:
            return None
        if is_sheet(path):  # Only a user's table needs the readers.
            from psartm.ingest.readers.vowpal import modality_key
            from psartm.ingest.side_files import read_topic_sheet

            keys, names, values = read_topic_sheet(path, ["token", "modality"])
            phi: Table | StoredPhi = dense(values)
            rows = np.full(len(vocabulary), UNKNOWN)
            for row, (token, modality) in enumerate(keys):
                own = vocabulary.find(token, [modality_key(modality)])
                if own != UNKNOWN:
                    rows[own] = row
            names = [re.sub(r"^topic_\d+( |$)", "", name) for name in names]
        elif self._options.previous:
            phi = StoredPhi(file_of(path))
            rows = vocabulary.rows_in(phi.head.vocabulary)
            names = phi.head.names
        else:
            model = finished_model(path)
            phi = model.phi.table
            rows = vocabulary.rows_in(model.vocabulary)
            names = model.names
        if phi.width > self._options.n_topics:
            raise ConfigError(
                f"{path} holds {phi.width} topics, and model.n_topics is {self._options.n_topics}."
            )
        return GivenTopics(phi, rows, names)

    @property
    def n_given(self) -> int:
        return self.given.phi.width if self.given else 0

    @cached_property
    def free_topics(self) -> np.ndarray:
        """The topics that are not given, guided or background. Only they are divided or joined."""
        options = self._options
        first = max(options.n_guided, self.n_given)
        return np.arange(first, options.n_topics - options.n_background)

    @property
    def is_spectral(self) -> bool:
        """Whether any topics are to be found in a sample of the documents."""
        return self._options.first_topics == "spectral" and len(self.free_topics) > 0

    @cached_property
    def covers(self) -> np.ndarray:
        """(M, G): whether a given topic has any word of a modality."""
        given = self.given
        if not given:
            return np.zeros((len(self._objective.weights), 0), bool)
        covers = np.zeros((len(self._objective.weights), given.phi.width), bool)
        for own, name in zip(covers, self._vocabulary.modalities, strict=True):
            rows = given.rows[self._vocabulary.span(name)]
            rows = rows[rows != UNKNOWN]
            for first in range(0, len(rows), LARGEST_BLOCK):
                own[given.phi.take(rows[first : first + LARGEST_BLOCK]).packed().topics] = True
                if own.all():
                    break
        if not covers.any():
            path = self._options.initial_phi
            raise ConfigError(f"model.initial_phi names {path}, which holds no word of the corpus.")
        return covers

    @cached_property
    def frozen(self) -> np.ndarray:
        """(M, T): which columns stay as given. A topic learns any modality that was not given."""
        frozen = np.zeros((len(self._objective.weights), self._options.n_topics), bool)
        choice = self._options.frozen_topics
        if choice is not None:
            covers = self.covers
            for topic in self._objective.targets.topics(choice, "model.frozen_topics"):
                if not covers[:, topic : topic + 1].any():
                    raise ConfigError(
                        f"Topic {topic} is frozen, and model.initial_phi gives it no word."
                    )
                frozen[:, topic] = covers[:, topic]
        return frozen

    @property
    def names(self) -> list[str]:
        names = dict(enumerate(self.given.names if self.given else ()))
        for topic, rows in enumerate(self._objective.keywords.by_topic()):
            if not self._options.previous or not names[topic]:  # A user may have renamed it.
                names[topic] = self._vocabulary.tokens[rows[0]]
        return [names.get(topic, "") for topic in range(self._options.n_topics)]

    def keys(self, block: Block) -> np.ndarray:
        """(R,) uint64: a key for each row's random numbers."""
        name = list(self._vocabulary.modalities)[block.group]
        tokens = self._vocabulary.tokens
        keys = (keyed_hash(*self._key, name, token) for token in tokens[block.rows])
        return np.fromiter(keys, np.uint64)

    def fill(self, block: Block, _place: slice, rows: np.ndarray) -> None:
        """Overwrite a block's padded rows. Their columns are normalized afterwards."""
        vocabulary = self._vocabulary
        width = self._options.n_topics
        span = list(vocabulary.modalities.values())[block.group]
        rows[:, width:] = 0
        random_rows(self.keys(block), self.zero_rates[block.rows], width, rows)
        column_total = len(span) / width

        for topic, keywords in enumerate(self._objective.keywords.by_topic()):
            own = keywords[(block.rows.start <= keywords) & (keywords < block.rows.stop)]
            rows[own - block.rows.start, topic] += (
                KEYWORDS / (1 - KEYWORDS) * column_total / len(keywords)
            )
        if given := self.given:
            topics = np.flatnonzero(self.covers[block.group])
            found = given.rows[block.rows]
            rows[:, topics] *= NEW_WORDS / column_total * ~self.frozen[block.group, topics]
            known = np.flatnonzero(found != UNKNOWN)
            rows[np.ix_(known, topics)] = given.phi.take(found[known]).array()[:, topics]

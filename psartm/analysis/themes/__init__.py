"""Themes: the groups into which a cut through the tree divides a model's topics."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from psartm.analysis.themes.naming import names_from, telling_words, topic_names
from psartm.analysis.themes.tree import groups_of, usual_number
from psartm.models.families import require_probabilities
from psartm.storage.model import Model, Topics
from psartm.tables.phi import Phi
from psartm.tables.table import Packed
from psartm.util.errors import InputError

TOP_WORDS = 200  # A theme's words are those of its topics, so many of each.


class Themes:
    """N themes, the largest first. Dead topics and background topics belong to none.

    Tables of shares must add up, so they have G *groups*: the themes, and then any background.
    """

    def __init__(self, model: Model, n_themes: int | None = None) -> None:
        require_probabilities(model, "A theme")
        self._model = model
        shares, dead, background, _ = model.topics
        subjects = np.flatnonzero(~(dead | background)).tolist()
        if n_themes is None:
            n_themes = usual_number(len(subjects))
        elif not 1 <= n_themes <= len(subjects):
            raise InputError(
                f"This model can have 1 to {len(subjects):,} themes, not {n_themes:,}."
            )
        found = groups_of(model, [[topic] for topic in subjects], n_themes) if subjects else []
        found = [sorted(own, key=lambda topic: -shares[topic]) for own in found]
        self.members = sorted(found, key=lambda own: -shares[own].sum())
        self.groups = list(self.members)
        if background.any():
            self.groups.append(np.flatnonzero(background).tolist())
        self.shares = np.array([shares[own].sum() for own in self.groups])

    @cached_property
    def mixing(self) -> sparse.csr_array:
        """(T, G) float32: 1 where a topic is in a group."""
        return _mixture(self.groups, np.ones(self._model.n_topics)).sign()

    @cached_property
    def probabilities(self) -> sparse.csr_array:
        """(G, W): p(w | group) of the words that lead some topic."""
        top = self._model.phi.top(self._model.main_modality, TOP_WORDS)
        mixture = _mixture(self.groups, self._model.topics.shares)
        return sparse.csr_array(mixture.T.tocsr() @ top).sorted_indices()

    @cached_property
    def names(self) -> list[str]:
        """Those of the groups. A theme of one topic has that topic's name."""
        model = self._model
        of_topics = topic_names(model) if min(map(len, self.groups)) == 1 else []
        given = [of_topics[own[0]] if len(own) == 1 else self._given(own) for own in self.groups]
        given[len(self.members) :] = ["background"] * (len(self.groups) - len(self.members))
        return names_from(model, telling_words(model, self.probabilities), given, "theme")

    def rows(self, n_words: int) -> list[dict[str, Any]]:
        words = telling_words(self._model, self.probabilities)
        return [
            {
                "theme": number,
                "name": self.names[number],
                "share": float(self.shares[number]),
                "words": next(words)[:n_words],
                "topics": topics,
            }
            for number, topics in enumerate(self.members)
        ]

    @cached_property
    def model(self) -> Model:
        """A model with a topic for each group, as far as the tables of an export read one."""
        merged = regrouped(self._model, self.groups)
        prior = np.maximum(self._model.topics.prior, 0) @ self.mixing
        return replace(merged, names=self.names, topics=merged.topics._replace(prior=prior))

    def _given(self, topics: list[int]) -> str:
        """The name that the user has given to topics with over half of a theme's words."""
        shares = self._model.topics.shares
        by_name = Counter[str]()
        for topic in topics:
            by_name[self._model.names[topic]] += shares[topic]
        [(name, share)] = by_name.most_common(1)
        return name if 2 * share > shares[topics].sum() else ""


def regrouped(model: Model, groups: list[list[int]]) -> Model:
    """The model with a topic for each group, which has the prior and the role of its first member.

    An edit would not do, because it refuses some groups for the sake of later trainings.
    """
    mixture = _mixture(groups, model.topics.shares)
    table = sparse.csr_array(model.phi.table.packed().matrix() @ mixture).sorted_indices()
    smoothing = None if model.phi.smoothing is None else model.phi.smoothing @ mixture
    topics = Topics._make(own[[group[0] for group in groups]] for own in model.topics)
    topics = topics._replace(shares=np.array([model.topics.shares[own].sum() for own in groups]))
    phi = Phi(Packed.of(table), model.phi.modalities, smoothing)
    return replace(model, phi=phi, phi_smoothing=smoothing, topics=topics)


def _mixture(groups: list[list[int]], shares: np.ndarray) -> sparse.csr_array:
    """(T, G) float32: each member's part of its group."""
    members = np.concatenate(groups)
    numbers = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    own = np.maximum(shares[members], 1e-12)
    parts = (own / np.bincount(numbers, own)[numbers]).astype(np.float32)
    return sparse.csr_array((parts, (members, numbers)), (len(shares), len(groups)))

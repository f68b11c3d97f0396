"""What an edit does to each topic and each row, worked out from what the user asks."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse

from psartm.analysis.editing.reduction import reduced
from psartm.models.families import family_of, require_probabilities
from psartm.storage.lineage import Changes
from psartm.storage.model import Model
from psartm.storage.vocabulary import UNKNOWN
from psartm.tables.table import MAX_WIDTH
from psartm.util.errors import InputError

LONGEST_NAME = 200


class Plan:
    """The checked changes to one model, which has T topics before them and N after.

    Each new topic is a group of old ones, its *members*. It takes the place and the role of its
    *leader*, the member with the lowest number. A split topic is the only member of two groups.
    """

    def __init__(self, model: Model, changes: Changes) -> None:
        self._model = model
        self.changes = changes
        self._check()
        self.words = dict(sorted(map(self._word, changes.drop_words)))  # Each one's row and token.
        self.split = np.array(sorted(set(changes.split)), int)  # (S,)
        self.members = self._groups()
        self._check_groups()
        if changes.reduce is not None:
            self.members = reduced(model, self.members, changes.reduce)
        # The halves that leave come before the background topics, which must be the last.
        first = model.n_topics - int(model.topics.background.sum())
        self.members[first:first] = [[topic] for topic in self.split.tolist()]
        # (2S,): the new numbers of the halves that stay, and then of those that leave.
        self.halves = np.r_[self.split, first + np.arange(len(self.split))]
        self.leaders = np.array([group[0] for group in self.members])
        # In Labeled LDA a label goes with its topic. A merged label's heir is the leader's label.
        labels = self._label_rows
        self.heirs = {labels[t]: labels[own[0]] for own in self.members for t in own[1:] if labels}
        kept = {labels.get(topic) for topic in self.leaders.tolist()}
        self.lost_rows = sorted({*self.words, *(row for row in labels.values() if row not in kept)})
        self.keeps_row = np.ones(len(model.vocabulary), bool)
        self.keeps_row[self.lost_rows] = False
        for name in model.vocabulary.modalities:
            if not self.keeps_row[model.vocabulary.span(name)].any():
                raise InputError(f"This edit leaves no token in the modality {name!r}.")

    @property
    def changes_phi(self) -> bool:
        return bool(self.lost_rows) or len(self.members) != self._model.n_topics

    @property
    def names(self) -> list[str]:
        """A new name replaces those of all members. Otherwise a merged topic keeps them all.

        The name of a split topic stays with its number.
        """
        new = self.changes.names
        old = self._model.names
        listed = (
            [new[t] for t in own if t in new] or [old[t] for t in own] for own in self.members
        )
        joined = (" + ".join(filter(None, dict.fromkeys(map(str.strip, own)))) for own in listed)
        names = [name if len(name) <= LONGEST_NAME else _shortened(name) for name in joined]
        for topic in self.halves[len(self.split) :]:
            names[topic] = ""
        return names

    def places_of(self, topics: Iterable[int]) -> list[int]:
        """The new topics that take the roles of these old ones."""
        return [place for topic in topics for place in self._places.get(topic, ())]

    def combined(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Reduce the last axis from T to N, by applying the operation within each group."""
        order, starts = self._by_group
        return operation.reduceat(values[..., order], starts[:-1], axis=-1)

    def mixing(self, weights: np.ndarray) -> sparse.csr_array:
        """(T, N): each member's weight, as a share of the weights in its group."""
        order, starts = self._by_group
        sizes = np.diff(starts)
        totals = np.repeat(self.combined(np.add, weights), sizes)
        shares = np.where(totals > 0, weights[order] / np.maximum(totals, 1e-300), 1)
        return sparse.csc_array((shares, order, starts), (len(weights), len(sizes))).tocsr()

    @cached_property
    def _places(self) -> dict[int, list[int]]:
        places: dict[int, list[int]] = {}
        for place, leader in enumerate(self.leaders.tolist()):
            places.setdefault(leader, []).append(place)
        return places

    @cached_property
    def _by_group(self) -> tuple[np.ndarray, np.ndarray]:
        """All members in a row, and where each group starts."""
        return np.concatenate(self.members), np.cumsum([0, *map(len, self.members)])

    @cached_property
    def _label_rows(self) -> dict[int, int]:
        """If the topics are labels, the row of each one's label. A common topic has none."""
        model = self._model
        if not family_of(model).has_label_topics:
            return {}
        rows = model.vocabulary.modalities[model.trained_modalities[1]]
        return dict(enumerate(rows, model.n_topics - len(rows)))

    def _check(self) -> None:
        model = self._model
        changes = self.changes
        if changes == Changes():
            raise InputError(
                "Say what to change: a name, a merge, a split, a drop or a number of topics."
            )
        if changes.merge or changes.split or changes.drop_words or changes.reduce is not None:
            require_probabilities(model, "Anything but naming and dropping topics")
        for topic in chain(changes.names, changes.drop, changes.split, *changes.merge):
            if not 0 <= topic < model.n_topics:
                last = model.n_topics - 1
                raise InputError(f"There is no topic {topic}. The topics are numbered 0 to {last}.")
        for topic in sorted(set(changes.drop) & set(chain(changes.names, *changes.merge))):
            raise InputError(f"Topic {topic} is dropped, so it cannot be named or merged too.")
        for group in changes.merge:
            if len(set(group)) < 2:
                raise InputError(f"A merge needs two different topics or more, not {group}.")
        for topic, name in changes.names.items():
            is_text = "".join(name.splitlines()) == name and not any(map(_is_control, name))
            if not is_text or len(name) > LONGEST_NAME:
                raise InputError(
                    f"The name of topic {topic} must be one line of text, with at most "
                    f"{LONGEST_NAME} characters."
                )
        if changes.split:
            self._check_splits()

    def _check_splits(self) -> None:
        model = self._model
        changes = self.changes
        if changes != Changes(split=changes.split, names=changes.names):
            raise InputError(
                "An edit that splits topics can also name them, but can change nothing else. "
                "Make the other changes in an edit of their own."
            )
        for topic in changes.split:
            if obstacle := obstacle_to_split(model, topic):
                raise InputError(f"Topic {topic} cannot be split, because {obstacle}.")
        if model.n_topics + len(set(changes.split)) > MAX_WIDTH:
            raise InputError(f"A model has at most {MAX_WIDTH:,} topics.")

    def _word(self, word: str) -> tuple[int, str]:
        vocabulary = self._model.vocabulary
        row = vocabulary.find(word, self._model.trained_modalities)
        if row == UNKNOWN:
            raise InputError(f"The model has no word {word!r:.60}.")
        if row in self._label_rows.values():
            raise InputError(f"{word!r:.60} is a label. To remove it, drop its topic.")
        return row, vocabulary.tokens[row]

    def _groups(self) -> list[list[int]]:
        """The groups before any reduction. Two merges that share a topic form one group."""
        leaders = np.arange(self._model.n_topics)
        for group in self.changes.merge:
            leaders[np.isin(leaders, leaders[group])] = leaders[group].min()
        groups: dict[int, list[int]] = {}
        for topic in np.setdiff1d(np.arange(len(leaders)), self.changes.drop).tolist():
            groups.setdefault(leaders[topic], []).append(topic)
        return list(groups.values())

    def _check_groups(self) -> None:
        if not self.members:
            raise InputError("This edit drops every topic.")
        names = self.changes.names
        labels = self._label_rows
        for group in self.members:
            if len({names[topic] for topic in group if topic in names}) > 1:
                raise InputError(f"The topics {_listed(group)} become one, so give them one name.")
            if labels and group[1:] and group[0] not in labels:
                raise InputError("The common topic has no label, so it cannot be merged.")


def obstacle_to_split(model: Model, topic: int) -> str | None:
    """Why a topic cannot be split, if it cannot. Most have a role that only one half could keep."""
    family = family_of(model)
    options = family.options.model_validate(model.settings["model"])
    groups = options.topic_groups
    choice = model.settings["model"].get("frozen_topics") or ()
    frozen = groups[choice] if isinstance(choice, str) else choice
    obstacles = {
        f"each topic of {model.family} stands for one label": family.has_label_topics,
        f"{model.family} follows each topic through a stream": options.arrival is not None,
        "it is dead": model.topics.dead[topic],
        "it is a background topic": model.topics.background[topic],
        "keywords guide it": topic in groups.get("keyword", ()),
        "it is frozen": topic in frozen,
    }
    return next((reason for reason, holds in obstacles.items() if holds), None)


def _is_control(character: str) -> bool:
    """Whether it is a control character, or a byte that the terminal's encoding could not read."""
    return character < " " or "\x7f" <= character <= "\x9f" or "\ud800" <= character <= "\udfff"


def _shortened(name: str) -> str:
    return name[: LONGEST_NAME - 3] + "..."


def _listed(topics: Iterable[int]) -> str:
    return ", ".join(map(str, topics))

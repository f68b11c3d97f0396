"""Keeping the labels of a program as it spelled them.

A token has no spaces around it, and is in one Unicode form. A model's *spellings* give the label
of each token that differs from its label, so that predictions can be compared with y.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from psartm.storage.model import Model
from psartm.util.text import canonical

Spellings = Mapping[str, Mapping[str, str]]  # By modality, and then by token.


def spelled_modality(model: Model) -> str | None:
    """The modality of the labels, if a program gave them."""
    names = model.reading.get("spellings", {}).keys() & model.vocabulary.modalities
    return min(names, default=None)


class GivenLabels(NamedTuple):
    """The labels that `fit` or `partial_fit` has got."""

    modality: str
    rows: list[Any]  # The labels of each document.
    # Each spelling in y is a class of its own. A field of X is read as in a file, where it is not.
    are_in_y: bool

    def spellings(self) -> Spellings:
        return {self.modality: self._added_to({})} if any(self.rows) else {}

    def spellings_after(self, model: Model) -> Spellings:
        """A model whose labels came from a file has no spellings, and it gets none."""
        modality = spelled_modality(model)
        if modality is None:
            return {}
        tokens = model.vocabulary.tokens[model.vocabulary.span(modality)]
        known = dict(zip(tokens, model.spelled_tokens(modality), strict=True))
        return {modality: self._added_to(known)}

    def _added_to(self, known: Mapping[str, str]) -> dict[str, str]:
        """A label that is spelled like its token has the first claim to that token."""
        labels = dict(known)
        given = {label for row in self.rows for label in row if isinstance(label, str)}
        new = given - set(known.values())
        for label in sorted(new, key=lambda own: (own != canonical(own), own)):
            token = canonical(label)
            while self.are_in_y and token in labels:
                token += " "
            if token:
                labels.setdefault(token, label)
        return {token: label for token, label in labels.items() if token != label}

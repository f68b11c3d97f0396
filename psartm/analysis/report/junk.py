"""The topics that look like junk, and why."""

import numpy as np
import regex
from scipy import sparse

from psartm.storage.lineage import CLOSING_WORDS
from psartm.storage.model import Model

# A topic is near the word frequencies if its cosine with them is this much more than its share.
# The share is allowed for because a large topic makes up much of those frequencies itself.
GENERIC = 0.65
# A topic is made of some kind of words if they have this share of its first words' probability.
FIRST_WORDS = 30
CLOSING_SHARE = 0.25
CODE_SHARE = 0.5

_CODE = regex.compile(r".*\d.*|[a-z]{1,2}|(.)\1+", regex.DOTALL)


def junk_reasons(
    model: Model, directions: sparse.csr_array, owned: np.ndarray | None
) -> list[list[str]]:
    """For each topic, the names of the reasons that the page has words for.

    `owned` (T,) has the number of documents in which each topic is the largest, if that is known.
    """
    reasons = {"generic": _near_frequencies(model, directions)}
    if CLOSING_WORDS in model.reading:  # Ready-made tokens, such as genes, may well be codes.
        first = model.phi.top(model.main_modality, FIRST_WORDS)
        rows = np.unique(first.indices)
        first = first[:, rows]
        words = [model.vocabulary.tokens[row] for row in rows.tolist()]
        closing = set(model.reading[CLOSING_WORDS])
        reasons["closing"] = _shares(first, [word in closing for word in words]) >= CLOSING_SHARE
        # With the roots, one word such as `ai` or `3d` does not decide alone.
        are_codes = [bool(_CODE.fullmatch(word)) for word in words]
        reasons["codes"] = _shares(first.sqrt(), are_codes) >= CODE_SHARE
    if owned is not None:
        reasons["unused"] = owned == 0
    is_subject = ~(model.topics.dead | model.topics.background)
    return [
        [name for name, applies in reasons.items() if is_subject[t] and applies[t]]
        for t in range(model.n_topics)
    ]


def _near_frequencies(model: Model, directions: sparse.csr_array) -> np.ndarray:
    frequencies = model.vocabulary.frequency[model.vocabulary.span(model.main_modality)]
    return directions @ frequencies / np.linalg.norm(frequencies) >= GENERIC + model.topics.shares


def _shares(first: sparse.csr_array, is_of_kind: list[bool]) -> np.ndarray:
    return first @ np.array(is_of_kind, float) / np.maximum(first.sum(axis=1), 1e-30)

"""A uniform sample of an input's texts: each draws a number, and the lowest numbers are taken."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from psartm.ingest.document import Document
from psartm.ingest.language.phrases import SAMPLE_CHARACTERS
from psartm.storage.spool import Saved, Spool
from psartm.util.keyed import keyed_hash

LANGUAGE_SAMPLE = 300  # The language is told from so many documents.


class TextSample(NamedTuple):
    """The texts of a stretch that may belong to the sample."""

    draws: np.ndarray  # They rise.
    texts: Saved[list[str]]

    @classmethod
    def of(cls, documents: Sequence[Document], groups: Sequence[slice], spool: Spool) -> Self:
        draws = np.empty(len(documents))
        for group in groups:
            ends = (_start_of(documents[d]) for d in (group.start, group.stop - 1))
            np.random.default_rng(keyed_hash(group.start, *ends)).random(out=draws[group])
        drawn = [d for d in np.argsort(draws)[:LANGUAGE_SAMPLE].tolist() if documents[d].text]
        return cls(draws[drawn], spool.save([_start_of(documents[d]) for d in drawn]))


def texts_in(samples: Sequence[TextSample]) -> list[str]:
    """The beginnings of the texts. Most stretches of a large input have none of them."""
    if not samples:
        return []
    draws = np.concatenate([sample.draws for sample in samples])
    owners = np.repeat(np.arange(len(samples)), [len(sample.draws) for sample in samples])
    drawn = owners[np.argsort(draws, kind="stable")[:LANGUAGE_SAMPLE]].tolist()
    texts = {owner: iter(samples[owner].texts.load()) for owner in set(drawn)}
    return [next(texts[owner]) for owner in drawn]


def _start_of(document: Document) -> str:
    return (document.text or "")[:SAMPLE_CHARACTERS]

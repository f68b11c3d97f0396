"""A uniform sample of an input's texts: each draws a number, and the lowest numbers are taken."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from psartm.ingest.language.phrases import SAMPLE_CHARACTERS
from psartm.kernels.strings import Strings
from psartm.storage.spool import Saved, Spool
from psartm.util.keyed import keyed_hash

LANGUAGE_SAMPLE = 300  # The language is told from so many documents.


class TextSample(NamedTuple):
    """The texts of a stretch that may belong to the sample."""

    draws: np.ndarray  # They rise.
    texts: Saved[list[str]]

    @classmethod
    def of(cls, texts: Strings, spool: Spool) -> Self:
        """The texts seed the draws, since the stretch's place in the input is not known."""
        seed = keyed_hash(len(texts.content), texts[0], texts[-1])
        draws = np.random.default_rng(seed).random(len(texts))
        drawn = np.argsort(draws)[:LANGUAGE_SAMPLE]
        drawn = drawn[np.diff(texts.starts)[drawn] > 1]
        return cls(draws[drawn], spool.save([own[:SAMPLE_CHARACTERS] for own in texts.take(drawn)]))


def texts_in(samples: Sequence[TextSample]) -> list[str]:
    """The beginnings of the texts. Most stretches of a large input have none of them."""
    if not samples:
        return []
    draws = np.concatenate([sample.draws for sample in samples])
    owners = np.repeat(np.arange(len(samples)), [len(sample.draws) for sample in samples])
    drawn = owners[np.argsort(draws, kind="stable")[:LANGUAGE_SAMPLE]].tolist()
    texts = {owner: iter(samples[owner].texts.load()) for owner in set(drawn)}
    return [next(texts[owner]) for owner in drawn]

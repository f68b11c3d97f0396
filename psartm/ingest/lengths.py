"""Finding the few documents that are vastly longer than the rest, such as a log among messages."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

# An outlier has at least FEWEST_TOKENS, and TIMES as many as the document at USUAL_SHARE of all.
FEWEST_TOKENS = 5000
TIMES = 20
USUAL_SHARE = 0.9
N_NAMED = 3
_BOUNDS = 2 ** (np.arange(400) / 8)  # A length is in the first bin whose bound is not below it.
_N_BINS = len(_BOUNDS) + 1


class LongDocument(NamedTuple):
    length: float
    position: int
    id: str  # It is empty if the document has none.


class Lengths(NamedTuple):
    """The numbers of tokens in consecutive documents, in a form that does not grow with them."""

    documents: np.ndarray = np.zeros(_N_BINS, np.int64)  # In each bin.
    tokens: np.ndarray = np.zeros(_N_BINS)
    longest: Sequence[LongDocument] = ()

    @classmethod
    def of(cls, lengths: np.ndarray, ids: Sequence[str]) -> Self:
        bins = np.searchsorted(_BOUNDS, lengths)
        longest = np.argsort(-lengths, kind="stable")[:N_NAMED].tolist()
        return cls(
            documents=np.bincount(bins, minlength=_N_BINS),
            tokens=np.bincount(bins, lengths, _N_BINS),
            longest=[LongDocument(lengths.item(d), d, ids[d]) for d in longest],
        )

    def followed_by(self, other: Self) -> Self:
        first = int(self.documents.sum())
        later = [own._replace(position=first + own.position) for own in other.longest]
        longest = sorted([*self.longest, *later], key=lambda own: -own.length)[:N_NAMED]
        return type(self)(self.documents + other.documents, self.tokens + other.tokens, longest)

    def notes(self) -> Iterator[str]:
        """A sentence that names the outliers, if there are any."""
        ends = np.cumsum(self.documents[1:])  # The first bin holds the empty documents.
        usual = _BOUNDS.take(1 + np.searchsorted(ends, int(USUAL_SHARE * ends[-1])), mode="clip")
        last_usual = np.searchsorted(_BOUNDS, max(FEWEST_TOKENS, TIMES * usual))
        n_outliers = int(self.documents[last_usual + 1 :].sum())
        if not n_outliers:
            return
        share = self.tokens[last_usual + 1 :].sum() / self.tokens.sum()
        named = ", ".join(
            f"{own.id or str(own.position + 1)!r:.60} ({own.length:,.0f} tokens)"
            for own in self.longest[:n_outliers]
        )
        subject = "1 document is" if n_outliers == 1 else f"{n_outliers:,} documents are"
        others = " and others" if n_outliers > N_NAMED else ""
        yield (
            f"{subject} far longer than the rest, with {share:.1%} of the tokens before the "
            f"filters: {named}{others}. A long document weighs more in the topics."
        )

"""What the user is told of an input's documents, in a form that does not grow with them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.ingest.lengths import Lengths
from psartm.ingest.vectors.finding import Survey
from psartm.ingest.vectors.placing import Vectors
from psartm.kernels.strings import Strings
from psartm.storage.card_arrays import CardArrays


class Dates(NamedTuple):
    n_dated: int = 0
    first: str = ""
    last: str = ""

    @classmethod
    def of(cls, dates: Strings) -> Self:
        given = dates.take(np.flatnonzero(np.diff(dates.starts) > 1))
        return cls._spanning(len(given), list(given.numbered()[0]))

    @classmethod
    def _spanning(cls, n_dated: int, dates: Sequence[str]) -> Self:
        return cls(n_dated, min(dates, default=""), max(dates, default=""))

    def plus(self, other: Self) -> Self:
        ends = [date for date in (self.first, self.last, other.first, other.last) if date]
        return self._spanning(self.n_dated + other.n_dated, ends)


class Findings(NamedTuple):
    """Those of some consecutive documents."""

    dates: Dates = Dates()
    emptied: Mapping[str, int] = {}  # For each named field, the cells that held a mark such as NA.
    lengths: Lengths = Lengths()
    vectors: Survey = Survey()

    @classmethod
    def of(
        cls,
        cards: CardArrays,
        counts: sparse.csr_array,
        emptied: Mapping[str, int],
        vectors: Vectors | None,
    ) -> Self:
        return cls(
            dates=Dates.of(cards.dates),
            emptied=emptied,
            lengths=Lengths.of(counts.sum(axis=1, dtype=np.float64), cards.ids),
            vectors=Survey.of(vectors) if vectors else Survey(),
        )

    def followed_by(self, other: Self) -> Self:
        return type(self)(
            dates=self.dates.plus(other.dates),
            emptied=Counter(self.emptied) + Counter(other.emptied),
            lengths=self.lengths.followed_by(other.lengths),
            vectors=self.vectors.plus(other.vectors),
        )

    def notes(self) -> Iterator[str]:
        """What the user should know, in whole sentences."""
        if emptied := sorted(self.emptied.items()):
            fields = ", ".join(f"{count:,} of {name!r}" for name, count in emptied)
            yield (
                f"Cells with a mark such as NA or NULL count as empty: {fields}. Where NA is a "
                "value, put it in quotes."
            )
        yield from self.lengths.notes()

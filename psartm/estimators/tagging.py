"""An estimator's y, as a modality of the documents."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, zip_longest
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.corpus.document import Bag, Source, bag_of, parsed
from psartm.corpus.importing import Columns
from psartm.corpus.intake import Intake
from psartm.corpus.reading import Reading
from psartm.errors import InputError


class Tagging(NamedTuple):
    modality: str
    bags: list[Bag]
    numbers: dict[str, Any]  # The tokens that were numbers in y.

    @classmethod
    def of(cls, modality: str, y: Any) -> Self:
        if not isinstance(y, Iterable) or hasattr(y, "columns"):
            y = np.asarray(y)
        if sparse.issparse(y) or (
            getattr(y, "shape", (0, 0))[1:] > (1,) and np.isin(y, (0, 1)).all()
        ):
            raise InputError(
                f"y must list each document's {modality}, and not mark them in columns."
            )
        rows = list(y)
        values = chain.from_iterable(own if isinstance(own, Iterable) else [own] for own in rows)
        return cls(
            modality, list(map(bag_of, rows)), {str(v): v for v in values if isinstance(v, Real)}
        )

    def columns(self, n_documents: int) -> Columns:
        from sklearn.feature_extraction import DictVectorizer

        if n_documents != len(self.bags):
            raise self.mismatch()
        counts = (vectorizer := DictVectorizer(dtype=np.float32)).fit_transform(self.bags)
        return Columns(self.modality, vectorizer.feature_names_, sparse.csr_array(counts))

    def mismatch(self) -> InputError:
        return InputError(f"X and y have inconsistent numbers of samples: y has {len(self.bags)}.")


def tagged(intake: Intake, tags: Tagging | None) -> Intake:
    if tags is None:
        return intake

    def documents(reading: Reading) -> Iterator[Source]:
        for source, bag in zip_longest(intake.documents(reading), tags.bags):
            if source is None or bag is None:
                raise tags.mismatch()
            document = parsed(source)
            yield document._replace(bags={**document.bags, tags.modality: bag})

    return replace(intake, given=documents)

"""Smoothing and sparsing of theta. They are one term with opposite signs."""

from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from psartm.kernels.elementary import powers
from psartm.regularizers.base import ThetaRegularizer, regularizer
from psartm.regularizers.hooks import Scope, ThetaView
from psartm.util.options import InputFile, option


class _SmoothSparseTheta(ThetaRegularizer):
    sign: ClassVar[int]

    topic_weights: tuple[NonNegativeFloat, ...] | None = option(
        None, "m_td: a number for each of its topics. Unset, every m is 1."
    )
    documents: InputFile | None = option(
        None, "m_td, from a table with `id` and a column for each of its topics. Others get 0."
    )
    power: PositiveFloat | None = option(None, "Multiply the term by power * theta_td ^ power.")

    @property
    def constant(self) -> np.ndarray | None:
        return None if self.documents or self.power else self._by_topic

    @property
    def _by_topic(self) -> np.ndarray:
        return self.sign * np.array(self.topic_weights or 1.0)

    def prepare(self, scope: Scope) -> dict[str, np.ndarray]:
        if self.topic_weights is not None and len(self.topic_weights) != len(scope.topics):
            raise scope.error(
                f"has {len(self.topic_weights)} weights for {len(scope.topics)} topics"
            )
        if self.documents is None:
            return {}
        from psartm.ingest.side_files import read_topic_sheet  # Only a user's file needs ingest.

        keys, names, values = read_topic_sheet(self.documents, ["id"], ["flags"])
        if len(names) != len(scope.topics):
            raise scope.error(f"has {len(scope.topics)} topics, and {self.documents} {len(names)}")
        rows = {key[0]: row for key, row in zip(keys, values, strict=True)}
        if rows.keys().isdisjoint(scope.document_ids()):
            raise scope.error(f"finds no id of {self.documents} in the corpus")
        return rows

    def theta_term(self, documents: ThetaView) -> np.ndarray:
        term = self._by_topic
        if self.documents:
            unlisted = np.zeros(documents.theta.shape[1])
            term = term * np.array([documents.data.get(d.id, unlisted) for d in documents.labels])
        return term * self.power * powers(documents.theta, self.power) if self.power else term


@regularizer("smooth_theta")
class SmoothTheta(_SmoothSparseTheta):
    """Give documents some of each topic: r_td = tau * m_td."""

    sign = 1


@regularizer("sparse_theta")
class SparseTheta(_SmoothSparseTheta):
    """Remove a document's minor topics: r_td = -tau * m_td."""

    sign = -1

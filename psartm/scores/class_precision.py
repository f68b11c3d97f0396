"""The score of how well a model predicts labels."""

from collections.abc import Mapping

import numpy as np

from psartm.kernels.products import matmul
from psartm.regularizers.hooks import BatchView, Scope
from psartm.scores.base import DocumentScore, ratio, score
from psartm.util.options import option


@score("class_precision")
class ClassPrecision(DocumentScore):
    """The share of labelled documents that carry the label that their topics make likeliest."""

    modality: str = option(..., "The modality that holds the labels.")

    def rows(self, scope: Scope) -> range:
        return scope.vocabulary.modalities[self.modality]

    def parts(self, documents: BatchView) -> dict[str, float]:
        batch = documents.batch
        is_label = documents.is_own
        theta = documents.infer(documents.weights * ~is_label)
        guesses = np.flatnonzero(is_label)[matmul(theta, documents.phi[is_label].T).argmax(axis=1)]
        labelled = np.unique(batch.owners[is_label[batch.words]])
        return {"right": (batch.words == guesses[batch.owners]).sum(), "all": len(labelled)}

    def value(self, sums: Mapping[str, float]) -> float | None:
        return ratio(sums["right"], sums["all"])

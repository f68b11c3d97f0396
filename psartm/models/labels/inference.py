"""The labels of a new document, by the model's classifier."""

import numpy as np

from psartm.kernels.classifying import classify
from psartm.models.inference import Inference, Thetas
from psartm.models.labels.classifier import Classifier
from psartm.models.labels.features import for_kernel, idf_of, vectors_of
from psartm.storage.batch import Batch
from psartm.storage.model import Model
from psartm.util.iterables import lengths_of


class Classifying(Inference):
    """Gives the probabilities (D, L) of the labels, in the place of theta."""

    case = "classifier"

    def __init__(self, model: Model, classifier: Classifier) -> None:
        super().__init__(model)
        self.weights = lengths_of(classifier.starts) > 0
        self._weights = classifier.weights()
        self._idf = idf_of(model.vocabulary, classifier.n_documents)
        self._shares = model.vocabulary.shares[classifier.label_rows]

    @property
    def width(self) -> int:
        return len(self._shares)

    def of_batch(self, batch: Batch) -> Thetas:
        """A document without a known word gets the labels' frequencies."""
        batch, flags = self.informative(batch)
        values = np.empty((batch.n_documents, self.width), np.float32)
        classify(for_kernel(vectors_of(batch, self._idf)), self._weights, values)
        values[flags != ""] = self._shares
        return Thetas(values, flags)

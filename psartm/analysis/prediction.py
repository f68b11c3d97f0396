"""Predicting the tokens of one modality, such as labels, from a document's other tokens."""

from collections.abc import Callable, Iterator

import numpy as np

from psartm.models.families import inference_for
from psartm.models.inference import Inference
from psartm.models.labels.classifier import Classifier
from psartm.models.labels.inference import Classifying
from psartm.storage.model import Model
from psartm.util.errors import InputError

DOCUMENTS_AT_ONCE = 64


class Predictor:
    """Computes p(token | document) in one modality, from the document's other modalities.

    `inference` reads the documents, and the other methods take its values. They are thetas, or the
    probabilities themselves if the model's classifier predicts this modality.
    """

    inference: Inference

    def __init__(self, model: Model, modality: str | None) -> None:
        """Without a `modality`, predict the only one besides the main one, or else the labels."""
        main, *others = model.trained_modalities
        if not others:
            raise InputError(f"The model has no modality but {main!r}, so it can predict none.")
        labels = model.reading["roles"].get("labels")
        modality = modality or (others[0] if len(others) == 1 else labels)
        if not modality:
            raise InputError(f"Name the modality to predict: {', '.join(others)}.")
        self.tokens = model.spelled_tokens(model.trained_modality(modality))
        is_asked = model.settings["model"].get("prediction") == "classifier"
        if is_asked and (classifier := Classifier.of(model)) and classifier.modality == modality:
            self.inference = Classifying(model, classifier)
            self._mixtures: Callable[[np.ndarray], np.ndarray] = np.asarray
        else:
            self.inference = inference_for(model, modality)
            self._mixtures = model.phi.mixer(modality)

    def probabilities(self, thetas: np.ndarray) -> np.ndarray:
        """The probabilities (D, tokens). A row sums to 1, or to 0 if its topics have no token."""
        found = self._mixtures(thetas)
        return found / np.maximum(found.sum(axis=1, keepdims=True), np.float32(1e-30))

    def likeliest(self, thetas: np.ndarray) -> np.ndarray:
        """(D,): the place of each document's most probable token in `tokens`."""
        return np.array([row.argmax() for row in self._rows(thetas)], int)

    def ranked(self, thetas: np.ndarray, n: int) -> Iterator[list[tuple[str, float]]]:
        """The n most probable tokens of each document, with their probabilities."""
        for row in self._rows(thetas):
            yield [(self.tokens[i], float(row[i])) for i in np.argsort(-row, kind="stable")[:n]]

    def _rows(self, thetas: np.ndarray) -> Iterator[np.ndarray]:
        for start in range(0, len(thetas), DOCUMENTS_AT_ONCE):
            yield from self.probabilities(thetas[start : start + DOCUMENTS_AT_ONCE])

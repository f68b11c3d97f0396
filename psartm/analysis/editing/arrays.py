"""The arrays that a model keeps beside phi, as they are after an edit."""

import numpy as np

from psartm.analysis.editing.plan import Plan
from psartm.kernels.clustering import unit_rows
from psartm.models.families import family_of
from psartm.models.labels.classifier import Classifier
from psartm.storage.model import PLACES, Model
from psartm.storage.vocabulary import Vocabulary


def edited_arrays(
    model: Model, plan: Plan, vocabulary: Vocabulary, fractions: np.ndarray
) -> dict[str, np.ndarray]:
    """docs/formats.md describes each array. One without a value for each topic stays as it is.

    `fractions` (N,) is the part of its members that each new topic gets.
    """
    arrays = dict(model.arrays)
    if not plan.changes_phi:
        return arrays
    if plan.lost_rows and (classifier := Classifier.of(model)):
        arrays |= classifier.moved(vocabulary).arrays()
    if PLACES in arrays:
        weighted = arrays[PLACES].T * np.maximum(model.topics.shares, 1e-9)
        arrays[PLACES] = unit_rows(np.ascontiguousarray(plan.combined(np.add, weighted).T))
    if "psi" in arrays:  # The regularizer `hierarchy` leaves it, in any family.
        arrays["psi"] = plan.combined(np.add, arrays["psi"]) * fractions
    if editor := family_of(model).edited_arrays:
        arrays |= editor(model, plan)
    return arrays

"""The arrays that some families keep beside phi, as they are after an edit."""

import numpy as np

from psartm.analysis.editing.plan import Plan
from psartm.kernels.clustering import unit_rows
from psartm.kernels.elementary import exps, logs
from psartm.kernels.products import sparse_matmul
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
    if "psi" in arrays:
        arrays["psi"] = plan.combined(np.add, arrays["psi"]) * fractions
    if "fade" in arrays:
        fade = arrays["fade"]
        first = arrays["first"]
        arrays["fade"] = fade[plan.leaders]
        # A merged topic holds what is left of each member's first lambda.
        left = plan.combined(np.add, fade * first)
        arrays["first"] = left / np.maximum(arrays["fade"], 1e-300)
    for name in arrays.keys() & {"counts", "lent"}:
        arrays[name] = plan.combined(np.add, arrays[name][plan.keeps_row[: len(arrays[name])]])
    if "w2" in arrays:
        arrays |= _network(model, plan)
    return arrays


def _network(model: Model, plan: Plan) -> dict[str, np.ndarray]:
    """GCTM's weights. A merged topic has its leader's, with any b moved to give the new phi."""
    arrays = model.arrays
    phi = model.phi.array(model.main_modality)
    rows = plan.keeps_row[: len(phi)]
    leaders = plan.leaders
    layers = {
        "w1": arrays["w1"] if model.settings["model"]["features"] else arrays["w1"][rows],
        "w2": arrays["w2"][:, leaders],
    }
    if "b" not in arrays:
        return layers
    ratios = sparse_matmul(phi, plan.mixing(arrays["sizes"][0])) / phi[:, leaders]
    moves = logs(ratios) * (1 + exps(-arrays["s"][leaders]))
    b = (arrays["b"][:, leaders] + moves)[rows].astype(np.float32)
    return layers | {"b": b, "s": arrays["s"][leaders]}

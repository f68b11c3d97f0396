"""The arrays of the families for streams, as they are after an edit."""

import numpy as np

from psartm.kernels.elementary import exps, logs
from psartm.kernels.products import sparse_matmul
from psartm.models.editing import Rearrangement, summed_counts
from psartm.storage.model import Model


def streaming_arrays(model: Model, edit: Rearrangement) -> dict[str, np.ndarray]:
    old = model.arrays
    fade = old["fade"][edit.leaders]
    # A merged topic holds what is left of each member's first lambda.
    left = edit.combined(np.add, old["fade"] * old["first"])
    new = {"fade": fade, "first": left / np.maximum(fade, 1e-300)}
    if "lent" in old:
        new["lent"] = summed_counts(old["lent"], edit)
    return new


def gctm_arrays(model: Model, edit: Rearrangement) -> dict[str, np.ndarray]:
    """A merged topic has its leader's weights, with any b moved to give the new phi."""
    old = model.arrays
    phi = model.phi.array(model.main_modality)
    rows = edit.keeps_row[: len(phi)]
    new = {
        "w1": old["w1"] if model.settings["model"]["features"] else old["w1"][rows],
        "w2": old["w2"][:, edit.leaders],
    }
    if "counts" in old:
        new["counts"] = summed_counts(old["counts"], edit)
    if "b" in old:
        new["s"] = old["s"][edit.leaders]
        ratios = sparse_matmul(phi, edit.mixing(old["sizes"][0])) / phi[:, edit.leaders]
        moves = logs(ratios) * (1 + exps(-new["s"]))
        new["b"] = (old["b"][:, edit.leaders] + moves)[rows].astype(np.float32)
    return new

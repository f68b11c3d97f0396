"""The choice between the dense and the sparse E-step."""

from psartm.models.artm.base import Artm
from psartm.models.artm.dense import DenseArtm
from psartm.models.artm.objective import Objective
from psartm.models.artm.sparse.training import SparseArtm
from psartm.models.base import Setup
from psartm.util.errors import ConfigError

SPARSE_FROM = 200  # Topics. With fewer, the dense step is faster.


def artm(setup: Setup) -> Artm:
    """The training that `train.e_step` chooses."""
    objective, e_step = Objective(setup.model, setup.regularizers, setup.corpus), setup.train.e_step
    obstacle = _need_of_dense(setup, objective)
    if e_step == "sparse" and obstacle:
        raise ConfigError(f"train.e_step is sparse, but {obstacle}. Leave train.e_step unset.")
    has_many = e_step == "auto" and setup.model.n_topics >= SPARSE_FROM
    if (e_step == "sparse" or has_many) and not obstacle:
        return SparseArtm(setup, objective)
    dense = DenseArtm(setup, objective)
    if has_many:
        dense.reasons.append(
            f"The E-step is dense, because {obstacle}. Its time and memory grow with the topics."
        )
    return dense


def _need_of_dense(setup: Setup, objective: Objective) -> str | None:
    """The first thing in the settings that the sparse E-step cannot do."""
    model = objective.options
    needs = {
        "the corpus has transactions": objective.has_transactions,
        "a regularizer acts on running text": objective.needs_edges,
        "some topics are frozen": model.frozen_topics is not None,
        "model.sparse_start is set": model.sparse_start,
        "model.storage is dense": model.storage == "dense",
        "train.fast_inner_passes is set": setup.train.fast_inner_passes,
    }
    return next((reason for reason, holds in needs.items() if holds), None)

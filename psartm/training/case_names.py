"""Which of the known cases runs the kernels that a training is about to use."""

from psartm.kernels.proofs import of_width
from psartm.kernels.sampling.dense import MOST_TOPICS
from psartm.models.artm.sparse.training import SparseArtm
from psartm.training.job import Job

# These samplers share their kernels with another.
_SHARED = {"mcatm": "gibbs", "ergodic": "mhatm"}


def case_of(job: Job) -> str:
    family = job.family
    options = job.config.model
    parts = [options.family]
    if options.family == "artm":
        if isinstance(family, SparseArtm):
            parts.append("sparse")
        if family.label_modality:
            parts.append("labels")
    elif options.family in ("lda", "author_topic", "gctm"):
        method = family.method if options.method == "auto" else options.method
        parts.append(_SHARED.get(method, method))
        if parts[-1] in _SHARED.values() and family.n_topics > MOST_TOPICS:
            parts.append("many topics")
    return of_width(", ".join(parts), family.n_topics)

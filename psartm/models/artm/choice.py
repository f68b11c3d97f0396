"""The choice between the dense and the sparse E-step."""

from psartm.models.artm.base import Artm
from psartm.models.artm.dense import DenseArtm
from psartm.models.artm.objective import Objective
from psartm.models.artm.options import ArtmOptions
from psartm.models.artm.sparse.active import SPARSE_FROM
from psartm.models.artm.sparse.training import SparseArtm
from psartm.models.base import Setup
from psartm.storage.model_file import file_of
from psartm.storage.model_rows import StoredPhi
from psartm.util.errors import ConfigError

BACKGROUND_FROM = 50  # Topics. Of fewer, a user has none to spare.
# In tokens of the mean document. Longer ones get topics for their common words without help.
LONGEST_FOR_BACKGROUND = 5000


def artm(setup: Setup) -> Artm:
    """The training that `train.e_step` chooses."""
    setup = setup._replace(model=_with_background(setup))
    objective = Objective(setup.model, setup.regularizers, setup.corpus)
    e_step = setup.train.e_step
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


def _with_background(setup: Setup) -> ArtmOptions:
    """The options, with the number of background topics filled in."""
    options: ArtmOptions = setup.model
    if not options.chooses_background:
        return options
    n_background = 1 if _needs_background(setup) else 0
    if options.previous:
        n_background = int(StoredPhi(file_of(options.previous)).head.topics.background.sum())
    return options.model_copy(update={"background_topics": n_background})


def _needs_background(setup: Setup) -> bool:
    """Regularizers, groups and given topics tell the topics' roles, so psartm then adds none."""
    options = setup.model
    corpus = setup.corpus
    has_roles = setup.regularizers or options.groups or options.initial_phi
    has_many = options.n_topics - options.n_guided >= BACKGROUND_FROM
    is_long = corpus.totals[:, 0].sum() > LONGEST_FOR_BACKGROUND * corpus.n_originals
    return options.start == "spectral" and has_many and not (has_roles or is_long)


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

"""LDA, whose three methods are three families underneath."""

from collections.abc import Sequence
from typing import Literal

from psartm.models.artm import Artm, ArtmOptions
from psartm.models.base import Family, Setup
from psartm.models.options import E_STEP_KEYS, ModelOptions, prior
from psartm.models.sampling.lda import GibbsLda
from psartm.models.sampling.options import UNUSED_BY_SAMPLERS
from psartm.models.variational.lda import VariationalLda
from psartm.util.options import option

# The posterior's mode has each prior less 1, and exp(psi(x)) is about x - 1/2 for large x.
_PRIORS = {"gibbs": (0.03, 0.01), "map": (1.03, 1.01), "vb": (0.1, 0.1)}


class LdaOptions(ModelOptions):
    family: Literal["lda"] = option("lda", "The kind of model.")
    method: Literal["gibbs", "map", "vb"] = option("gibbs", "Its algorithm.")
    alpha: float | None = prior(
        "a document's topics", None, " Unset, 0.03, 1.03 and 0.1 by method."
    )
    beta: float | None = prior("a topic's words", None, " Unset, 0.01, 1.01 and 0.1.")
    learn_alpha: bool = option(False, "`gibbs` fits an alpha for each topic, after each pass.")

    def idle_keys(self) -> dict[str, str]:
        idle = {} if self.method == "gibbs" else {"learn_alpha": f"the method is {self.method}"}
        return super().idle_keys() | idle

    def unused_train_keys(self) -> Sequence[str]:
        return UNUSED_BY_SAMPLERS if self.method == "gibbs" else (*E_STEP_KEYS, "stop_by")


def lda(setup: Setup) -> Family:
    options = setup.model
    usual = _PRIORS[options.method]
    alpha, beta = options.alpha or usual[0], options.beta or usual[1]
    if options.method != "map":
        filled = setup._replace(model=options.model_copy(update={"alpha": alpha, "beta": beta}))
        return GibbsLda(filled) if options.method == "gibbs" else VariationalLda(filled)
    others = dict.fromkeys(list(setup.corpus.vocabulary.modalities)[1:], 0)
    same = options.model_dump(include={"family", "n_topics", "previous", "memory"})
    own = same | {
        "alpha": alpha - 1,
        "beta": beta - 1,
        "modalities": others,
        "flatten": bool(setup.corpus.vocabulary.types),
    }
    train = setup.train.model_copy(update={"e_step": "classic", "fast_inner_passes": 0})
    return Artm(setup._replace(model=ArtmOptions().model_copy(update=own), train=train))

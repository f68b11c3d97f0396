"""LDA. Each of its three methods is trained by a different class."""

from typing import Literal

from psartm.models.artm.choice import artm
from psartm.models.artm.options import ArtmOptions, ArtmTrainOptions
from psartm.models.base import Setup, TopicFamily
from psartm.models.options import ModelOptions, prior
from psartm.models.sampling.lda import GibbsLda
from psartm.models.variational.lda import VariationalLda
from psartm.util.errors import ConfigError
from psartm.util.options import option

# The default alpha and beta. `map` subtracts 1 from each prior, because it finds the posterior's
# mode. `vb` in effect subtracts 1/2, because exp(psi(x)) is about x - 1/2 for large x.
_PRIORS = {"gibbs": (0.03, 0.01), "map": (1.03, 1.01), "vb": (0.1, 0.1)}


class LdaOptions(ModelOptions):
    """The keys of `[model]` for LDA."""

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

    def check_new(self) -> None:
        for key, value in ("alpha", self.alpha), ("beta", self.beta):
            if self.method == "map" and value is not None and value < 1:
                raise ConfigError(
                    f"model.{key} is {value:g}, and with a prior below 1 the posterior has no mode "
                    "for `map` to find. Give 1 or more, or use model.method = vb or gibbs."
                )


def lda(setup: Setup) -> TopicFamily:
    """The training that `model.method` chooses."""
    options, (usual_alpha, usual_beta) = setup.model, _PRIORS[setup.model.method]
    alpha, beta = options.alpha or usual_alpha, options.beta or usual_beta
    if options.method != "map":
        filled = setup._replace(model=options.model_copy(update={"alpha": alpha, "beta": beta}))
        return GibbsLda(filled) if options.method == "gibbs" else VariationalLda(filled)
    vocabulary = setup.corpus.vocabulary
    model = ArtmOptions(
        modalities=dict.fromkeys(list(vocabulary.modalities)[1:], 0),
        flatten=bool(vocabulary.types),
        **options.model_dump(include={"n_topics", "previous", "memory"}),
    )
    # `check_new` has checked the priors of a new training. A stored run goes on with its own.
    model = model.model_copy(update={"family": "lda", "alpha": alpha - 1, "beta": beta - 1})
    train = ArtmTrainOptions(e_step="classic", **setup.train.model_dump())
    return artm(setup._replace(model=model, train=train))

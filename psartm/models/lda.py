"""LDA. Each of its three methods is trained by a different class."""

from collections.abc import Sequence
from typing import Literal

from psartm.models.base import Setup, TopicFamily
from psartm.models.mode import ModeLda
from psartm.models.options import prior, share_source
from psartm.models.sampling.lda import GibbsLda
from psartm.models.sampling.options import ChainOptions, small_alpha
from psartm.models.sampling.regularized import RegularizedLda
from psartm.models.variational.lda import VariationalLda, start_priors
from psartm.regularizers import PhiRegularizer, ThetaRegularizer
from psartm.util.errors import ConfigError
from psartm.util.options import option, retired

# The default alpha and beta after a random start. `map` subtracts 1 from each prior, because it
# finds the mode. `vb` in effect subtracts 1/2, because exp(psi(x)) is about x - 1/2 for large x.
_PRIORS = {"gibbs": (0.03, 0.01), "map": (1.03, 1.01), "vb": (0.1, 0.1)}


class LdaOptions(ChainOptions):
    """The keys of `[model]` for LDA."""

    family: Literal["lda"] = option("lda", "The kind of model.")
    method: Literal["gibbs", "map", "vb"] = option("gibbs", "Its algorithm.")
    alpha: float | None = prior("a document's topics", None, " Unset, it follows the method and T.")
    beta: float | None = prior("a topic's words", None, " Unset, it follows the method and T.")
    learn_alpha: bool | None = option(
        None,
        "`gibbs` fits an alpha for each topic, after each sweep. "
        "Unset, it does unless alpha is given or a regularizer acts on theta.",
        former=False,
    )
    learn_beta: bool | None = option(None, "The same for beta, and phi.", former=False)
    prune: bool = retired(
        True, "`vb` stops computing a topic for a document that no longer uses it.", former=False
    )
    shares: Literal["transform", "counts"] = share_source()

    def measures_shares(self, has_regularizers: bool) -> bool:
        return has_regularizers and self.shares == "transform"

    def idle_keys(self) -> dict[str, str]:
        idle = [] if self.method == "gibbs" else ["learn_alpha", "learn_beta", "average", "revisit"]
        return super().idle_keys() | dict.fromkeys(idle, f"the method is {self.method}")

    @property
    def revisits(self) -> bool:
        return super().revisits and self.method == "gibbs"

    @property
    def takes_regularizers(self) -> bool:
        return self.method == "gibbs"

    @property
    def topic_groups(self) -> dict[str, Sequence[int]]:
        return dict.fromkeys(("all", "subject"), range(self.n_topics))

    def check_new(self) -> None:
        for key, value in ("alpha", self.alpha), ("beta", self.beta):
            if self.method == "map" and value is not None and value < 1:
                raise ConfigError(
                    f"model.{key} is {value:g}, and with a prior below 1 the posterior has no mode "
                    "for `map` to find. Give 1 or more, or use model.method = vb or gibbs."
                )


def lda(setup: Setup) -> TopicFamily:
    """The training that `model.method` chooses."""
    options = setup.model
    usual_alpha, usual_beta = _usual_priors(setup.model)
    alpha = options.alpha or usual_alpha
    beta = options.beta or usual_beta
    if options.method == "gibbs":
        return _gibbs(setup, alpha, beta)
    filled = setup._replace(model=options.model_copy(update={"alpha": alpha, "beta": beta}))
    return VariationalLda(filled) if options.method == "vb" else ModeLda(filled)


def _usual_priors(options: LdaOptions) -> tuple[float, float]:
    if options.method == "gibbs" or not options.em_start:
        return _PRIORS[options.method]
    alpha, beta = start_priors(options.n_topics)
    if options.method == "vb":
        return alpha, beta
    return 1 + alpha, 1 + min(0.25, 5 / options.n_topics)  # The mode overfits rare words.


def _gibbs(setup: Setup, alpha: float, beta: float) -> TopicFamily:
    """A prior is not learned by default if the user gives it, or if it would undo a regularizer."""
    options = setup.model

    def learns(choice: bool | None, given: float | None, kind: type) -> bool:
        is_free = given is None and not any(isinstance(own, kind) for own in setup.regularizers)
        return is_free if choice is None else choice

    filled = {
        "alpha": alpha,
        "beta": beta,
        "learn_alpha": learns(options.learn_alpha, options.alpha, ThetaRegularizer),
        "learn_beta": learns(options.learn_beta, options.beta, PhiRegularizer),
    }
    if options.alpha is None and options.em_start:
        filled["alpha"] = small_alpha(alpha, options.n_topics)
    setup = setup._replace(model=options.model_copy(update=filled))
    return RegularizedLda(setup) if setup.regularizers else GibbsLda(setup)

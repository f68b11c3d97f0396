"""The settings of the families for streams."""

from typing import Any, Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from psartm.models.options import ModelOptions, prior
from psartm.util.options import InputFile, option
from psartm.util.periods import Arrival, Period

LocalStep = Literal["collapsed", "mean_field"]


def local_step() -> Any:
    """Declare the option that chooses how a variational method divides tokens among topics."""
    return option(
        "collapsed",
        "`collapsed` integrates theta out. `mean_field` is the textbook step, with digammas, "
        "which overfits short documents.",
        former="mean_field",
    )


class StreamOptions(ModelOptions):
    """The keys of `[model]` that all families for streams have."""

    minibatch: PositiveInt = option(1000, "Documents per minibatch, in the order of the input.")
    period: Period | None = option(None, "One minibatch per `day`, `week`, `month` or `year`.")
    sum_bits: Literal[32, 64] = option(
        64,
        "The width of the summed counts. 32 halves the traffic, but then a word's counts are "
        "rounded by its frequency in the whole input.",
        former=32,
    )

    @property
    def arrival(self) -> Arrival:
        return self.period or self.minibatch

    def idle_keys(self) -> dict[str, str]:
        return super().idle_keys() | ({"minibatch": "a period is given"} if self.period else {})


class StreamingOptions(StreamOptions):
    """The keys of `[model]` for streaming LDA."""

    family: Literal["streaming_lda"] = option("streaming_lda", "The kind of model.")
    method: Literal["svb", "svb_pp", "hpp", "pvb"] = option("svb_pp", "How it forgets the past.")
    local_step: LocalStep = local_step()
    alpha: float | None = prior(
        "a document's topics", None, " Unset, 2.5 / T, and 0.1 at most.", former=0.02
    )
    eta: float | None = prior(
        "a topic's words", None, " Unset, 0.5 / T, and 0.02 at most.", former=0.3
    )
    start: PositiveFloat | None = option(
        None, "The mean of the first lambda, which `svb` never forgets. Unset, eta.", former=2.0
    )
    rounds: PositiveInt = option(2, "Local and global steps on each minibatch.", former=1)
    first_rounds: PositiveInt = option(
        40, "Minibatch t gets this many rounds divided by t, if that is more.", former=1
    )
    rho: float = option(
        0.95, "`svb_pp` keeps this share of the past at each minibatch.", gt=0, le=1
    )
    rho_by: Literal["evidence", "bound"] = option(
        "evidence", "How `hpp` learns rho. The published `bound` gives nearly 1 whatever comes."
    )
    rho_by_topic: bool = option(True, "`hpp` learns a rho for each topic, and not one for all.")
    population: PositiveFloat = option(20_000, "`pvb` scales a minibatch to so many documents.")
    tau0: NonNegativeFloat = option(
        100.0, "`pvb` gives minibatch t the weight (tau0 + t) ^ -kappa."
    )
    kappa: float = option(0.7, "See `tau0`.", ge=0, le=1)

    def filled(self) -> Self:
        """A copy with the priors filled in. Larger ones would make many topics the same."""
        alpha = self.alpha or min(0.1, 2.5 / self.n_topics)
        eta = self.eta or min(0.02, 0.5 / self.n_topics)
        return self.model_copy(update={"alpha": alpha, "eta": eta, "start": self.start or eta})

    def idle_keys(self) -> dict[str, str]:
        owners = {"rho": "svb_pp", "rho_by": "hpp", "rho_by_topic": "hpp"} | dict.fromkeys(
            ["population", "tau0", "kappa"], "pvb"
        )
        idle = (key for key, method in owners.items() if method != self.method)
        return super().idle_keys() | dict.fromkeys(idle, f"the method is {self.method}")


class GctmOptions(StreamOptions):
    """The keys of `[model]` for GCTM."""

    family: Literal["gctm"] = option("gctm", "The kind of model.")
    method: Literal["adam"] = option("adam", "Its optimizer.")
    alpha: float = prior("a document's topics", 0.1)
    graph: InputFile | None = option(None, "Edges: `word word weight` on each line, or a table.")
    graph_vocab: InputFile | None = option(
        None, "The words, if `graph` holds their numbers from 0."
    )
    wordnet: InputFile | None = option(None, "WordNet's folder: link synonyms and antonyms.")
    vectors: InputFile | None = option(None, "Word vectors as text: link each word to its nearest.")
    neighbours: PositiveInt = option(20, "How many nearest words `vectors` links each word to.")
    features: InputFile | None = option(
        None, "Word vectors for the nodes. Unset, each learns its own."
    )
    hidden: PositiveInt = option(100, "The width of the first layer.")
    sigma: PositiveFloat = option(1.0, "How far a weight may move in one minibatch.")
    steps: PositiveInt = option(3, "Adam's steps per minibatch. With 1, sigma has no effect.")
    learning_rate: float = option(0.03, "Adam's learning rate.", gt=0, le=1)
    epsilon: PositiveFloat = option(0.5, "Adam's epsilon. A large one preserves rare words.")

    @model_validator(mode="after")
    def _vocab_has_graph(self) -> Self:
        if self.graph_vocab and not self.graph:
            raise ValueError("graph_vocab needs graph")
        return self

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys() | {"memory": "GCTM keeps weights, and no counts"}
        idle |= {} if self.vectors else {"neighbours": "there are no vectors"}
        return idle | ({"sigma": "there is only one step"} if self.steps == 1 else {})

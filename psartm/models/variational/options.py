"""The settings of the families for streams."""

from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from psartm.models.options import ModelOptions, prior
from psartm.util.options import InputFile, option, retired
from psartm.util.periods import Arrival, Period


class StreamOptions(ModelOptions):
    """The keys of `[model]` that all families for streams have."""

    minibatch: PositiveInt = option(1000, "Documents per minibatch, in the order of the input.")
    period: Period | None = option(None, "One minibatch per `day`, `week`, `month` or `year`.")
    sum_bits: Literal[32, 64] = retired(
        64,
        "The width of the summed counts. 32 halves the traffic, but then a word's counts are "
        "rounded by its frequency in the whole input.",
        former=32,
    )
    rounds: PositiveInt = option(2, "Local and global steps on each minibatch.", former=1)
    first_rounds: PositiveInt = option(
        40, "Minibatch t gets this many rounds divided by t, if that is more.", former=1
    )
    graph: InputFile | None = option(None, "Edges: `word word weight` on each line, or a table.")
    graph_vocab: InputFile | None = option(
        None, "The words, if `graph` holds their numbers from 0."
    )
    wordnet: InputFile | None = option(None, "WordNet's folder: link synonyms and antonyms.")
    vectors: InputFile | None = option(
        None, "An embedding model's folder, or word vectors as text: link each word to its nearest."
    )
    neighbours: PositiveInt = option(20, "How many nearest words `vectors` links each word to.")

    @model_validator(mode="after")
    def _vocab_has_graph(self) -> Self:
        if self.graph_vocab and not self.graph:
            raise ValueError("graph_vocab needs graph")
        return self

    @property
    def has_edges(self) -> bool:
        return bool(self.graph or self.wordnet or self.vectors)

    @property
    def arrival(self) -> Arrival:
        return self.period or self.minibatch

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys() | (
            {} if self.vectors else {"neighbours": "there are no vectors"}
        )
        return idle | ({"minibatch": "a period is given"} if self.period else {})


class StreamingOptions(StreamOptions):
    """The keys of `[model]` for streaming LDA."""

    family: Literal["streaming_lda"] = option("streaming_lda", "The kind of model.")
    method: Literal["svb", "svb_pp", "hpp", "pvb"] = option("svb_pp", "How it forgets the past.")
    local_step: Literal["collapsed", "mean_field"] = option(
        "collapsed",
        "`collapsed` integrates theta out. `mean_field` is the textbook step, with digammas, "
        "which overfits short documents.",
        former="mean_field",
    )
    alpha: float | None = prior(
        "a document's topics", None, " Unset, 2.5 / T, and 0.1 at most.", former=0.02
    )
    eta: float | None = prior(
        "a topic's words", None, " Unset, 0.5 / T, and 0.02 at most.", former=0.3
    )
    start: PositiveFloat | None = option(
        None, "The mean of the first lambda, which `svb` never forgets. Unset, eta.", former=2.0
    )
    rho: float = option(
        0.95, "`svb_pp` keeps this share of the past at each minibatch.", gt=0, le=1
    )
    rho_by: Literal["evidence", "bound"] = option(
        "evidence", "How `hpp` learns rho. The published `bound` gives nearly 1 whatever comes."
    )
    rho_by_topic: bool = option(True, "`hpp` learns a rho for each topic, and not one for all.")
    population: PositiveFloat | None = option(
        None,
        "`pvb` scales a minibatch to so many documents. "
        "Unset, 25 times `minibatch`, or 20,000 with a period.",
        former=20_000,
    )
    tau0: NonNegativeFloat = option(
        100.0, "`pvb` gives minibatch t the weight (tau0 + t) ^ -kappa."
    )
    kappa: float = option(0.7, "See `tau0`.", ge=0, le=1)
    graph_weight: float = option(
        2.0, "With a graph, how many counts a word's neighbours lend it.", gt=0, le=1e3
    )

    def filled(self) -> Self:
        """A copy with the priors filled in. Larger ones would make many topics the same."""
        alpha = self.alpha or min(0.1, 2.5 / self.n_topics)
        eta = self.eta or min(0.02, 0.5 / self.n_topics)
        # With that population a token has about the weight 1, for which eta is meant.
        population = self.population or (20_000 if self.period else 25 * self.minibatch)
        filled = {"alpha": alpha, "eta": eta, "start": self.start or eta, "population": population}
        return self.model_copy(update=filled)

    def idle_keys(self) -> dict[str, str]:
        owners = {"rho": "svb_pp", "rho_by": "hpp", "rho_by_topic": "hpp"} | dict.fromkeys(
            ["population", "tau0", "kappa"], "pvb"
        )
        idle = (key for key, method in owners.items() if method != self.method)
        unused = dict.fromkeys(idle, f"the method is {self.method}")
        unused |= {} if self.has_edges else {"graph_weight": "there is no graph"}
        return super().idle_keys() | unused


class GctmOptions(StreamOptions):
    """The keys of `[model]` for GCTM."""

    family: Literal["gctm"] = option("gctm", "The kind of model.")
    method: Literal["adam", "em"] = option(
        "em", "`em` counts the free topics. `adam` learns them by gradient, as published.", "adam"
    )
    alpha: float | None = prior(
        "a document's topics", None, " Unset, 2.5 / T and 0.1 at most, or 0.1 for `adam`.", 0.1
    )
    features: InputFile | None = option(
        None, "Word vectors for the nodes. Unset, each learns its own."
    )
    hidden: PositiveInt = option(32, "The width of the first layer.", former=100)
    span: float = option(200.0, "A topic remembers about this many of its documents.", ge=1)
    strength: float = option(
        0.3, "How firmly the free topics are held to those of the graph.", ge=1e-3, le=1e3
    )
    sigma: PositiveFloat = option(1.0, "How far a weight may move in one minibatch.")
    steps: PositiveInt = option(3, "Adam's steps per minibatch. With 1, sigma has no effect.")
    learning_rate: float = option(0.03, "Adam's learning rate.", gt=0, le=1)
    epsilon: PositiveFloat = option(0.5, "Adam's epsilon. A large one preserves rare words.")

    def filled(self) -> Self:
        usual = min(0.1, 2.5 / self.n_topics) if self.method == "em" else 0.1
        return self.model_copy(update={"alpha": self.alpha or usual})

    def idle_keys(self) -> dict[str, str]:
        others = ["sigma", "steps", "learning_rate", "epsilon"]
        if self.method == "adam":
            others = ["span", "strength", "rounds", "first_rounds"]
        idle = super().idle_keys() | {"memory": "GCTM forgets at its own pace"}
        idle |= dict.fromkeys(others, f"the method is {self.method}")
        return ({"sigma": "there is only one step"} if self.steps == 1 else {}) | idle

"""The settings of the author-topic model and of Labeled LDA."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from psartm.models.options import (
    ModelOptions,
    StartName,
    calibration,
    prior,
    start_choice,
    start_for,
)
from psartm.util.options import option

MOST_ALPHAS = 10  # A default alpha is lowered until those of all topics add up to no more.


def small_alpha(usual: float, n_topics: int) -> float:
    return min(usual, MOST_ALPHAS / n_topics)


class SamplerOptions(ModelOptions):
    """The keys of `[model]` that every sampler has."""

    revisit: bool = option(
        True, "An update samples the old documents too, if they are at hand.", former=False
    )

    @property
    def revisits(self) -> bool:
        return self.revisit and bool(self.previous)


class ChainOptions(SamplerOptions):
    """The keys of `[model]` for a sampler that has to find its topics."""

    em_start: bool = option(
        True, "Training starts from topics that EM has found, and not at random.", former=False
    )
    average: bool = option(
        True, "A sampler's model is the mean of its later samples, and not the last.", former=False
    )
    start: StartName = start_choice()

    @property
    def first_topics(self) -> StartName:
        if self.previous or not self.em_start:
            return "random"
        return start_for(self.start, self.n_topics)

    def idle_keys(self) -> dict[str, str]:
        return super().idle_keys() | ({} if self.em_start else {"start": "model.em_start is off"})


class AuthorOptions(ChainOptions):
    """The keys of `[model]` for the author-topic model."""

    family: Literal["author_topic"] = option("author_topic", "The kind of model.")
    method: Literal["auto", "gibbs", "mcatm", "mhatm", "ergodic"] = option(
        "auto", "Its sampler. `auto` is the faster of `gibbs` and `mhatm`.", former="mcatm"
    )
    authors: str | None = option(None, "Author modality. Unset, `--author-field` or the only one.")
    lda_sweeps: NonNegativeInt = option(
        5, "The first sweeps are LDA's, which find topics sooner.", former=20
    )
    anchor: bool = option(
        True, "No author loses the main topics of her documents to co-authors.", former=False
    )
    alpha: float | None = prior(
        "an author's topics", None, " Unset, 0.1, or 10 / T if that is less.", former=0.1
    )
    beta: float = prior("a topic's words", 0.01)


class LabeledOptions(SamplerOptions):
    """The keys of `[model]` for Labeled LDA."""

    prediction_keys = "prediction", "chains", "burn_in", "samples", "thinning"

    family: Literal["labeled_lda"] = option("labeled_lda", "The kind of model.")
    method: Literal["gibbs"] = option("gibbs", "Its sampler.")
    labels: str | None = option(None, "Label modality. Unset, `--label-field` or the only one.")
    common_topic: bool = option(False, "Give all documents topic 0, for general words.")
    alpha: float = prior("a document's labels", 0.1)
    beta: float = prior("a topic's words", 0.01)
    least_tokens: NonNegativeInt = option(
        50, "A label's topic with fewer tokens gets the rest from its documents' words.", former=0
    )
    prediction: Literal["classifier", "frozen", "own_counts"] = option(
        "classifier",
        "What predicts the labels: a classifier of the words, which training adds, or Gibbs "
        "chains. In those, phi is frozen, or a new document's own tokens count in it.",
        former="frozen",
    )
    calibrate: bool = calibration()
    chains: PositiveInt = option(3, "The number of Gibbs chains for each new document.")
    burn_in: NonNegativeInt = option(20, "The sweeps of a chain before its first sample.")
    samples: PositiveInt = option(10, "The number of samples from each chain.")
    thinning: PositiveInt = option(1, "The sweeps from one sample to the next.")

    def idle_keys(self) -> dict[str, str]:
        return super().idle_keys() | {"n_topics": "there is a topic for each label"}

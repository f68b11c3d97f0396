"""The settings of ARTM."""

from collections.abc import Collection, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from psartm.models.options import (
    FoldingOptions,
    ModelOptions,
    StartName,
    calibration,
    share_source,
    start_choice,
    start_for,
)
from psartm.regularizers.base import MAX_WEIGHT
from psartm.regularizers.hooks.hook import TopicChoice
from psartm.storage.vocabulary import Vocabulary
from psartm.util.options import InputFile, option, retired

MAX_MODALITY_WEIGHT = 1e6


class ArtmOptions(ModelOptions):
    """The keys of `[model]` for ARTM."""

    prediction_keys = ("prediction",)

    family: Literal["artm"] = option("artm", "The kind of model.")
    method: Literal["em"] = option("em", "Its algorithm.")
    start: StartName = start_choice()
    alpha: float | None = option(
        None,
        "Smoothing of theta, added to every n_td. Unset, 0.03, or less with the sparse E-step.",
        former=0.03,
        ge=0,
        le=MAX_WEIGHT,
    )
    beta: float | None = option(
        None,
        "Smoothing of phi, added to every n_wt. Unset, 0.01, or 0.005 with the sparse E-step.",
        former=0.01,
        ge=0,
        le=MAX_WEIGHT,
    )
    background_topics: NonNegativeInt | None = option(
        None,
        "This many last topics take the common words. Unset, 1 from 50 topics on, "
        "unless there are regularizers, groups or given topics, or the documents are very long.",
        former=0,
    )
    background_share: float | None = option(
        None,
        "Their smoothing in theta, as a share of the mean document. "
        "Unset, the smoothing grows with the root of that document's length.",
        former=0.1,
        ge=0,
        le=100,
    )
    modalities: dict[str, Annotated[float, Field(ge=0, le=MAX_MODALITY_WEIGHT)]] = option(
        {}, "The weight of each modality, by name. One that is not listed has 1, or `field_weight`."
    )
    field_weight: float = option(
        0.0,
        "The weight of `--label-field` and `--author-field`. With 0 they get a p(token | topic), "
        "and shape neither the topics nor theta.",
        former=1.0,
        ge=0,
        le=MAX_MODALITY_WEIGHT,
    )
    relative_modalities: bool = option(
        False, "Read each listed weight as the modality's total mass, in units of the main one's."
    )
    prediction: Literal["classifier", "topics"] = option(
        "classifier",
        "What predicts the labels: a classifier of the words, which training adds, or the topics.",
        former="topics",
    )
    calibrate: bool = calibration()
    shares: Literal["transform", "counts"] = share_source()
    groups: dict[str, Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]] = option(
        {}, "Lists of topics by name, for the `topics` of a regularizer or a score."
    )
    keywords: tuple[str, ...] | tuple[tuple[str, ...], ...] = option(
        (), "Words to find topics for, or a list of words for each. They get the first topics."
    )
    keyword_topics: PositiveInt = option(1, "The topics for each list of keywords.")
    initial_phi: InputFile | None = option(
        None, "The first topics start from this model, or table with `token` and a column each."
    )
    frozen_topics: TopicChoice | None = option(None, "These stay as `initial_phi` gives them.")
    transactions: dict[str, Annotated[float, Field(ge=0, le=MAX_MODALITY_WEIGHT)]] = option(
        {}, "The weight of each type of transaction. One that is not listed has 1."
    )
    flatten: bool = option(False, "Ignore transactions, and train on their tokens one by one.")
    storage: Literal["auto", "dense", "sparse"] = option(
        "auto", "How phi is held. `auto` turns sparse once 90% of it is zeros."
    )
    sparse_start: float = retired(
        0.0, "This share of a rare word's topics is zero from the start, and stays so.", ge=0, lt=1
    )
    dense_words: float = retired(
        0.01, "The share of most frequent words that a sparse start spares.", ge=0, le=1
    )

    @model_validator(mode="after")
    def _some_subject_topic(self) -> Self:
        if self.n_background >= self.n_topics:
            raise ValueError(f"background_topics must be fewer than the {self.n_topics} topics")
        if self.n_guided + self.n_background >= self.n_topics:
            raise ValueError(
                f"The keywords take {self.n_guided} topics, and leave none for the rest"
            )
        if self.frozen_topics is not None and not (self.initial_phi or self.previous):
            raise ValueError("frozen_topics needs initial_phi")
        if taken := self.groups.keys() & {"all", "subject", "background", "keyword"}:
            raise ValueError(f"The group {taken.pop()!r} is built in. Choose another name")
        return self

    @classmethod
    def for_words(cls, options: ModelOptions, vocabulary: Vocabulary) -> Self:
        """ARTM on the words alone, in the service of another family with these options."""
        own = cls(
            modalities=dict.fromkeys(list(vocabulary.modalities)[1:], 0),
            field_weight=1,  # No field is passive, so one with the weight 0 is left out wholly.
            flatten=bool(vocabulary.types),
            background_topics=0,
            start=options.first_topics,
            **options.model_dump(include={"n_topics", "previous", "memory"}),
        )
        return own.model_copy(update={"family": options.family})

    def weight_of(self, modality: str, fields: Collection[str]) -> float:
        """A modality's weight as it is given. `fields` are those of the labels and the authors."""
        return self.modalities.get(modality, self.field_weight if modality in fields else 1)

    @property
    def first_topics(self) -> StartName:
        return "random" if self.previous else start_for(self.start, self.n_topics)

    @property
    def chooses_background(self) -> bool:
        return self.background_topics is None

    @property
    def takes_regularizers(self) -> bool:
        return True

    def measures_shares(self, has_regularizers: bool) -> bool:
        is_steered = bool(has_regularizers or self.keywords or self.background_topics)
        return is_steered and self.shares == "transform"

    @property
    def keyword_lists(self) -> list[tuple[str, ...]]:
        """The keywords as lists. A flat sequence of words counts as one list."""
        lists = [words for words in self.keywords if isinstance(words, tuple)]
        if lists or not self.keywords:
            return lists
        return [tuple(map(str, self.keywords))]

    @property
    def n_background(self) -> int:
        return self.background_topics or 0

    @property
    def n_guided(self) -> int:
        """The number of topics that keywords guide."""
        return len(self.keyword_lists) * self.keyword_topics

    @property
    def topic_groups(self) -> dict[str, Sequence[int]]:
        topics = range(self.n_topics)
        n_subject = self.n_topics - self.n_background
        built_in = {"all": topics, "subject": topics[:n_subject], "background": topics[n_subject:]}
        return {**built_in, "keyword": topics[: self.n_guided], **self.groups}

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        if not self.keywords:
            idle["keyword_topics"] = "there are no keywords"
        if self.flatten:
            idle["transactions"] = "they are flattened"
        if self.background_topics == 0:
            idle["background_share"] = "there are no background topics"
        if not self.modalities:
            idle["relative_modalities"] = "no modality is given a weight"
        return idle


class ArtmTrainOptions(FoldingOptions):
    """The keys of `[train]` that choose the E-step of ARTM."""

    e_step: Literal["auto", "sparse", "collapsed", "classic"] = option(
        "auto",
        "`sparse` is fast with many topics, and `collapsed` with few. `classic` is BigARTM's "
        "arithmetic, which overfits all but very long documents. `auto` chooses among them.",
        former="collapsed",
    )
    fast_inner_passes: NonNegativeInt = option(
        0, "This many of the first inner passes maximize p ^ loss_power, and not ln p."
    )
    loss_power: float = option(1.0, "1 is the fast E-step; near 0 it is the usual.", gt=0, le=1)
    fast_passes: PositiveInt | None = option(
        None, "Only this many of the first passes have fast inner passes. Unset, all."
    )

    def idle_keys(self) -> dict[str, str]:
        unused = () if self.fast_inner_passes else ("loss_power", "fast_passes")
        return super().idle_keys() | dict.fromkeys(unused, "train.fast_inner_passes is 0")

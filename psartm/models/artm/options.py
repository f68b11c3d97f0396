"""The settings of ARTM."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from psartm.options import Options
from psartm.regularizers.base import MAX_WEIGHT

MAX_TOPICS = 100_000
MAX_MODALITY_WEIGHT = 1e6


class ArtmOptions(Options):
    family: Literal["artm"] = "artm"
    method: Literal["em"] = "em"
    n_topics: int = Field(20, ge=1, le=MAX_TOPICS)
    alpha: float = Field(0.03, ge=0, le=MAX_WEIGHT)  # Added to every n_td.
    beta: float = Field(0.01, ge=0, le=MAX_WEIGHT)  # Added to every n_wt.
    background_topics: NonNegativeInt = 0  # The last ones.
    background_share: float = Field(0.1, ge=0, le=100)  # Their smoothing, in mean documents.
    modalities: dict[str, Annotated[float, Field(ge=0, le=MAX_MODALITY_WEIGHT)]] = Field(default={})
    relative_modalities: bool = False  # If so, a weight is a mass, in units of the main modality's.

    @model_validator(mode="after")
    def _some_subject_topic(self) -> Self:
        if self.background_topics >= self.n_topics:
            raise ValueError(f"background_topics must be fewer than the {self.n_topics} topics")
        return self

    def idle_keys(self) -> dict[str, str]:
        idle = {}
        if not self.background_topics:
            idle["background_share"] = "there are no background topics"
        if not self.modalities:
            idle["relative_modalities"] = "no modality is given a weight"
        return idle


class EStepOptions(Options):
    e_step: Literal["collapsed", "classic"] = "collapsed"
    inner_passes: PositiveInt | None = None  # None: by the E-step.

"""What all regularizers have: a name, a weight, topics, and the passes in which they act."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, ClassVar, Literal, Self, TypeVar

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from psartm.options import Options, option, unknown

R = TypeVar("R", bound="type[Regularizer]")

REGISTRY: dict[str, "type[Regularizer]"] = {}
MAX_WEIGHT = 1e15  # Times the tokens of any corpus, this still fits float32.


def regularizer(name: str) -> Callable[[R], R]:
    """Make a class available as `name = "..."` in a [[regularizer]] table."""

    def register(cls: R) -> R:
        cls.name = name
        REGISTRY[name] = cls
        return cls

    return register


class Regularizer(Options):
    name: ClassVar[str]

    weight: float = option(..., "Tau, which has no sign.", ge=0, le=MAX_WEIGHT)
    relative: bool = option(False, "Read the weight as the term's mass, as a share of the data's.")
    topics: (
        Literal["subject", "background", "all"]
        | Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]
    ) = option("subject", "`subject`, `background`, `all`, or a list of numbers from 0.")
    first_pass: PositiveInt = option(1, "The first pass in which it acts.")
    last_pass: PositiveInt | None = option(None, "The last one.")

    @field_validator("weight", mode="before")
    @classmethod
    def _unsigned(cls, weight: object) -> object:
        if isinstance(weight, int | float) and weight < 0:
            raise ValueError(
                "A weight has no sign. To sparse, give sparse_phi or sparse_theta a positive weight"
            )
        return weight

    @model_validator(mode="after")
    def _passes_in_order(self) -> Self:
        if self.last_pass is not None and self.last_pass < self.first_pass:
            raise ValueError("last_pass lies before first_pass")
        return self

    def weight_in(self, pass_number: int) -> float:
        acts = self.first_pass <= pass_number <= (self.last_pass or pass_number)
        return self.weight if acts else 0.0

    @property
    def steady_from(self) -> int:
        """The first pass from which the weight no longer changes."""
        return self.first_pass if self.last_pass is None else self.last_pass + 1

    def to_table(self) -> dict[str, object]:
        return {"name": self.name, **self.model_dump(mode="json")}

    @staticmethod
    def from_table(table: object) -> "Regularizer":
        if isinstance(table, Regularizer):
            return table
        if not isinstance(table, dict) or "name" not in table:
            raise ValueError(f"A regularizer is a table with a name, one of {', '.join(REGISTRY)}")
        options = dict(table)
        name = str(options.pop("name"))
        if name not in REGISTRY:
            raise ValueError(unknown("regularizer", name, REGISTRY))
        return REGISTRY[name].model_validate(options)


class PhiRegularizer(Regularizer):
    modalities: tuple[str, ...] | None = option(None, "Unset, all of them.", min_length=1)
    gamma: float = option(0.0, "A relative weight holds in total (0) or per topic (1).", ge=0, le=1)

    @property
    def constant(self) -> float | None:
        """The term, if it is the same for every word and topic. That spares calling `phi_term`."""
        return None

    @abstractmethod
    def phi_term(self, phi: np.ndarray) -> np.ndarray:
        """Map a block of rows (W, own topics) to its addition to n_wt at weight 1."""

    def relative_factors(self, data: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """Per topic, what scales the term up to the data, from sum_w n_wt and sum_w |r_wt|."""
        if not terms.any():
            return np.zeros_like(data)
        own = np.divide(data, terms, out=np.zeros_like(data), where=terms > 0)
        return self.gamma * own + (1 - self.gamma) * data.sum() / terms.sum()


class ThetaRegularizer(Regularizer):
    @abstractmethod
    def theta_term(self, n_topics: int) -> np.ndarray:
        """The addition to n_td, in each of its own topics, at weight 1."""

"""What all regularizers have: a weight, topics, and the passes in which they act."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt, field_validator, model_validator
from scipy import sparse

from psartm.regularizers.hooks import (
    Hook,
    Registry,
    Scope,
    ShardView,
    TextView,
    ThetaView,
    WordView,
)
from psartm.regularizers.hooks.hook import TOPIC_CHOICES, TopicChoice
from psartm.tables.update import Rounds
from psartm.util.options import option

MAX_WEIGHT = 1e15  # This weight, times the tokens of any corpus, still fits in float32.

regularizer = Registry("regularizer")


class Regularizer(Hook):
    """A term r that is added to the counts before they are normalized, times a weight tau."""

    kind = "regularizer"
    # False if the term is already in proportion to the counts, so `relative` makes no sense.
    scales: ClassVar[bool] = True

    weight: float = option(..., "Tau. It is never negative.", ge=0, le=MAX_WEIGHT)
    relative: bool = option(False, "Read the weight as the term's mass, as a share of the data's.")
    topics: TopicChoice = option("subject", TOPIC_CHOICES)
    first_pass: PositiveInt = option(1, "The first pass in which it acts.")
    ramp_passes: PositiveInt = option(1, "The weight rises evenly over this many passes.")
    last_pass: PositiveInt | None = option(None, "The last pass in which it acts.")

    @field_validator("weight", mode="before")
    @classmethod
    def _unsigned(cls, weight: object) -> object:
        if isinstance(weight, int | float) and weight < 0:
            raise ValueError(
                "A weight has no sign. To sparse, give sparse_phi or sparse_theta a positive weight"
            )
        return weight

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.last_pass is not None and self.last_pass < self.first_pass:
            raise ValueError("last_pass lies before first_pass")
        if self.relative and not self.scales:
            raise ValueError(f"The weight of {self.name} fits any corpus as it is. Drop `relative`")
        return self

    def weight_in(self, pass_number: int) -> float:
        if not self.first_pass <= pass_number <= (self.last_pass or pass_number):
            return 0.0
        return self.weight * min(1, (pass_number - self.first_pass + 1) / self.ramp_passes)

    @property
    def steady_from(self) -> int:
        """The first pass from which the weight no longer changes."""
        if self.last_pass is None:
            return self.first_pass + self.ramp_passes - 1
        return self.last_pass + 1

    @property
    def constant(self) -> Any:
        """The term, if it is the same for all words or documents. Such a term is much faster."""
        return None


class PhiRegularizer(Regularizer):
    """A regularizer that adds to n_wt in the M-step, on the servers."""

    modalities: tuple[str, ...] | None = option(None, "It acts on these. Unset, all.", min_length=1)
    gamma: float = option(0.0, "A relative weight holds in total (0) or per topic (1).", ge=0, le=1)

    def gather(self, shard: ShardView) -> Rounds[Any]:
        """Get what `phi_term` needs from other shards. The result reaches it as `words.data`."""
        yield from ()
        return shard.data

    @abstractmethod
    def phi_term(self, words: WordView) -> np.ndarray:
        """The addition to n_wt (R, S), at weight 1."""

    def sparse_term(self, words: WordView) -> sparse.csr_array:
        """The same in a sparse training. Override it to work in the time of the nonzeros."""
        shape = words.block.size, len(words.whole.scope.topics)
        return sparse.csr_array(np.broadcast_to(self.phi_term(words), shape))

    def relative_factors(self, data: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """Each topic's factor for a relative weight, from sum_w n_wt and sum_w |r_wt|."""
        if not terms.any():
            return np.zeros_like(data)
        own = np.divide(data, terms, out=np.zeros_like(data), where=terms > 0)
        return self.gamma * own + (1 - self.gamma) * data.sum() / terms.sum()


class ThetaRegularizer(Regularizer):
    """A regularizer that adds to n_td in each inner pass, on the workers."""

    inner_weights: tuple[NonNegativeFloat, ...] | None = option(
        None, "A factor for each inner pass. The last one holds from there on.", min_length=1
    )

    @abstractmethod
    def theta_term(self, documents: ThetaView) -> np.ndarray:
        """The addition to n_td (D, S), at weight 1."""

    def removed_shares(self, scope: Scope, sizes: np.ndarray) -> np.ndarray | None:
        """(S,), if the term takes a fixed share of each topic's smoothed n_td. That is faster."""
        return None


class TextRegularizer(Regularizer):
    """A regularizer that adds to p(t | d, w). It needs a corpus with the order of words."""

    scales = False

    @abstractmethod
    def text_term(self, text: TextView) -> np.ndarray:
        """The addition to each word's p(t | d, w) (N, T), at weight 1."""

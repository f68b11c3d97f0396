"""The settings that all families have."""

from collections.abc import Sequence
from typing import Any

from pydantic import PositiveInt

from psartm.tables.table import MAX_WIDTH
from psartm.util.options import InputFile, Options, option
from psartm.util.periods import Arrival

E_STEP_KEYS = "e_step", "fast_inner_passes", "loss_power", "fast_passes"
BLEND_KEYS = "tau0", "kappa", "warmup_passes"
SCHEDULE_KEYS = "schedule", "update_every", "staleness", *BLEND_KEYS


class ModelOptions(Options):
    family: str = option("", "The kind of model.")
    method: str = option("", "Its algorithm.")
    n_topics: int = option(20, "The number of topics, T.", ge=1, le=MAX_WIDTH)
    previous: InputFile | None = option(None, "The model to go on from. `psartm update` sets it.")
    memory: float = option(1.0, "The share of its counts that is kept.", gt=0, le=1)

    @property
    def topic_groups(self) -> dict[str, Sequence[int]]:
        return {"all": range(self.n_topics)}

    @property
    def arrival(self) -> Arrival | None:
        """How the documents form minibatches, if the family takes them as a stream."""
        return None

    def check_new(self) -> None:
        """Refuse what a new training must not begin with, though a stored one may hold it."""

    def idle_keys(self) -> dict[str, str]:
        """The keys that have no effect beside the others, and why."""
        return {} if self.previous else {"memory": "there is no previous model"}

    def unused_train_keys(self) -> Sequence[str]:
        return ["stop_by"]


def prior(of: str, default: float | None, more: str = "") -> Any:
    return option(default, f"The Dirichlet prior of {of}.{more}", ge=1e-6, le=1e6)


class BatchOptions(Options):
    inner_passes: PositiveInt | None = option(
        None,
        "Iterations on each theta. Unset, 5 collapsed, 10 classic, up to 100 variational, "
        "and 50 in `transform`.",
    )
    held_out: InputFile | None = option(None, "Documents to score after each pass.")

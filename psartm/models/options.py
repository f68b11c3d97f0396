"""The settings that all families have."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from psartm.tables.table import MAX_WIDTH
from psartm.util.options import InputFile, Options, option, retired
from psartm.util.periods import Arrival

WINDOWS_PER_PASS = 16
WATCHED = "watched_loss"  # Only the passes of a watched warm-up have this score.

StartName = Literal["spectral", "random"]
# A division makes only two halves. Beyond so many topics, a few large ones are left with many
# subjects each, which the random start's divisions into many parts avoid.
MOST_SPECTRAL = 4000


class ModelOptions(Options):
    """The keys of `[model]` that every family has."""

    prediction_keys: ClassVar[Sequence[str]] = ()  # These keys may change after training.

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

    @property
    def first_topics(self) -> StartName:
        """Where the topics come from that no earlier model gives."""
        return "random"

    @property
    def chooses_background(self) -> bool:
        """Whether training decides if there is a background topic."""
        return False

    @property
    def revisits(self) -> bool:
        """Whether this is an update that learns from the old documents again."""
        return False

    @property
    def takes_regularizers(self) -> bool:
        return False

    def measures_shares(self, has_regularizers: bool) -> bool:
        """Whether the topics' shares are measured by `transform`, and not taken from the counts."""
        return False

    def check_new(self) -> None:
        """Refuse values that a new training must not have, though a stored run may hold them."""

    def idle_keys(self) -> dict[str, str]:
        """The keys that have no effect, given the other keys, and the reason for each."""
        return {} if self.previous else {"memory": "there is no previous model"}


def prior(of: str, default: float | None, more: str = "", former: Any = ...) -> Any:
    """Declare an option that is a Dirichlet prior."""
    return option(default, f"The Dirichlet prior of {of}.{more}", former, ge=1e-6, le=1e6)


def start_for(start: StartName, n_topics: int) -> StartName:
    """The start that a new model really has."""
    return start if n_topics <= MOST_SPECTRAL else "random"


def start_choice() -> Any:
    """Declare the option `start` of a family that finds its first topics by EM."""
    meaning = (
        "`spectral` starts from clusters of the documents, and repairs topics as it trains. "
        f"`random` starts from noise, as do more than {MOST_SPECTRAL:,} topics."
    )
    return option("spectral", meaning, former="random")


def calibration() -> Any:
    """Declare the option `calibrate` of a family that has a classifier."""
    meaning = "Scale the classifier's probabilities so that they hold on held-out documents."
    return retired(True, meaning, former=False)


def share_source() -> Any:
    """Declare the option `shares` of a family whose topics can be steered."""
    meaning = "What gives the listed shares if regularizers, keywords or background topics act."
    return retired("transform", meaning, former="counts")


class Pace(NamedTuple):
    """What a family needs of the schedule and of the stopping rule."""

    auto: Literal["auto", "detsync", "offline"] = "auto"  # The schedule that `auto` stands for.
    is_fixed: bool = False  # Whether the family must have that schedule.
    is_sampled: bool = False  # A sampler's counts are exact, so no update is weighted.
    span: int = 1  # A noisy loss is averaged over this many passes.
    max_passes: int = 200
    tolerance: float = 1e-3
    # In a stream each minibatch is a pass. These are the batches of each minibatch.
    minibatches: Sequence[tuple[int, ...]] = ()
    first_updates: Sequence[int] = ()  # The updates before each minibatch, and then all of them.
    # If it is set, so many small windows and then one of all batches come before the first pass.
    # The family sees them as the pass 0.
    prelude: int | None = None
    # Whether `Family.warmup_passes` decides how long the warm-up is. Training ends soon after it.
    is_watched: bool = False
    head_start: int = 0  # The first table is weighted as if so many updates had made it.

    def unused_keys(self) -> list[str]:
        """The keys of `TrainOptions` that have no effect at this pace."""
        weights = ["tau0", "kappa", "warmup_passes"]
        unused = weights if self.is_sampled else ["stop_by"]
        if self.is_fixed or self.minibatches:
            unused += ["schedule", "update_every", "staleness", *weights]
        if self.minibatches:
            unused += ["passes", "max_passes", "tolerance"]
        return unused


def has_moved(scores: Mapping[str, Any]) -> bool:
    """Whether topics were still missing at the end of a pass, or have just been divided."""
    return bool(scores.get("unformed_topics") or scores.get("repaired_topics"))


class TrainOptions(Options):
    """The keys of `[train]` that every family has: the schedule, and when to stop."""

    schedule: Literal["auto", "detsync", "online", "offline", "async"] = option(
        "auto", "When phi is updated. `async` alone is not reproducible."
    )
    seed: int = option(0, "The seed of the first phi and of the order of batches.")
    update_every: PositiveInt | None = option(
        None, "Batches per window. Unset, a pass has at least 16 windows if it can."
    )
    staleness: NonNegativeInt = option(1, "How many updates behind a DetSync window may read.")
    warmup_passes: NonNegativeInt | None = option(
        None,
        "The DetSync passes of `auto`. Unset, until ARTM's held-out documents cease to gain. "
        "Without those, 4, or fewer with more windows on a large corpus.",
        former=4,
    )
    tau0: NonNegativeFloat = option(0.0, "Update u has the weight (tau0 + u) ^ -kappa.")
    kappa: float = option(0.3, "See `tau0`.", ge=0, le=1)
    passes: PositiveInt | None = option(None, "Run this many passes. Unset, until converged.")
    tolerance: PositiveFloat | None = option(
        None,
        "Converged: ln perplexity moves less than this in two passes running. "
        "A sampler's is the mean of five. Unset, 0.001, or 0.005 with the sparse E-step, "
        "unless held-out documents decide when ARTM stops.",
        former=1e-3,
    )
    max_passes: PositiveInt | None = option(
        None, "Stop here, with a warning, if not converged. Unset, 200, or 1000 for a sampler."
    )
    stop_by: Literal["perplexity", "phi"] = option(
        "perplexity", "A sampler can instead stop when phi moves less than `tolerance`, or no less."
    )
    held_out: InputFile | None = option(None, "Documents to score after each pass.")

    def paced(self, pace: Pace) -> Self:
        """A copy in which the choices that were left to the family are filled in."""
        filled: dict[str, object] = {
            "max_passes": self.max_passes or pace.max_passes,
            "tolerance": self.tolerance or pace.tolerance,
        }
        if self.schedule == "auto" or pace.is_fixed:
            filled["schedule"] = pace.auto
        if pace.minibatches:
            filled |= {"schedule": "offline", "passes": len(pace.minibatches)}
        return self.model_copy(update=filled)

    def idle_keys(self) -> dict[str, str]:
        """The keys that have no effect, given the other keys, and the reason for each."""
        unused = {
            "auto": (),
            "detsync": ("warmup_passes",),
            "async": ("warmup_passes", "staleness"),
            "online": ("warmup_passes", "staleness"),
            "offline": ("warmup_passes", "staleness", "update_every", "tau0", "kappa"),
        }
        idle = dict.fromkeys(unused[self.schedule], f"the schedule is {self.schedule}")
        if self.passes is not None:
            idle |= dict.fromkeys(
                ("tolerance", "max_passes", "stop_by"), "the number of passes is fixed"
            )
        return idle


class FoldingOptions(TrainOptions):
    """The keys of `[train]` for a family that fits each theta by iteration."""

    inner_passes: PositiveInt | None = option(
        None,
        "Iterations on each theta. Unset, 5 collapsed, 10 classic, up to 100 variational, "
        "and up to 50 in `transform`. ARTM makes more on very long documents.",
    )

"""When training is over."""

from collections.abc import Sequence
from itertools import pairwise
from math import sqrt

from psartm.protocol.options import ScheduleOptions

CALM_PASSES = 2  # One small step can be a turning point of the loss, and not its end.
TYPICAL_PASSES = 40
NOT_CONVERGED = "not converged within train.max_passes"


class StoppingRule:
    def __init__(self, options: ScheduleOptions, steady_from: int) -> None:
        self._options = options
        self._steady_from = steady_from

    def reason(self, losses: Sequence[float]) -> str | None:
        """Why training ends after passes with these losses, if it does."""
        options, done = self._options, len(losses)
        if options.passes is not None:
            return "all passes are done" if done >= options.passes else None
        steps = self._steps(losses)
        if len(steps) >= CALM_PASSES and max(steps[-CALM_PASSES:]) < options.tolerance:
            return "converged"
        return NOT_CONVERGED if done >= options.max_passes else None

    def expected_passes(self, losses: Sequence[float]) -> float:
        """For a progress bar. The steps of EM shrink about as 1 / passes ** 2."""
        if self._options.passes is not None:
            return self._options.passes
        guess: float = TYPICAL_PASSES + self._steady_from
        if len(steps := self._steps(losses)) >= CALM_PASSES:
            guess = len(losses) * sqrt(steps[-1] / self._options.tolerance) + CALM_PASSES
        return min(max(guess, len(losses) + 1), self._options.max_passes)

    def _steps(self, losses: Sequence[float]) -> list[float]:
        steady = losses[self._steady_from - 1 :]
        return [abs(after - before) for before, after in pairwise(steady)]

"""When training is over."""

from collections.abc import Sequence
from math import fsum, sqrt

from psartm.models.interface import Scores
from psartm.models.options import WATCHED, Pace, TrainOptions, has_moved

# The loss must be steady for this many passes, because one small step can be a turning point.
CALM_PASSES = 2
# So many offline passes follow a watched warm-up. They average out the noise of its windows, and
# more of them would only learn the documents by heart.
SETTLING_PASSES = 3
TYPICAL_PASSES = 40
CONVERGED = "converged"
NOT_CONVERGED = "not converged within train.max_passes"


def has_settled(history: Sequence[Scores]) -> bool:
    """Whether a watched warm-up is over, and so are the passes that settle its topics."""
    was_watched = any(WATCHED in scores for scores in history)
    return was_watched and not any(map(_is_unsettled, history[-SETTLING_PASSES:]))


def _is_unsettled(scores: Scores) -> bool:
    return WATCHED in scores or has_moved(scores)


class StoppingRule:
    """Decides from the scores of the passes whether to stop."""

    def __init__(self, options: TrainOptions, pace: Pace, steady_from: int) -> None:
        """`options` are the user's, before the pace has filled them in."""
        self._ends_by_watch = pace.is_watched and options.tolerance is None
        self._options = options.paced(pace)
        self._steady_from = steady_from
        self._span = pace.span
        self._most = self._options.max_passes or 0
        self._tolerance = self._options.tolerance or 0

    def reason(self, history: Sequence[Scores]) -> str | None:
        """The reason to end after passes with these scores, or None to go on."""
        options = self._options
        done = len(history)
        if options.passes is not None:
            return "all passes are done" if done >= options.passes else None
        if self._has_converged(history):
            return CONVERGED
        return NOT_CONVERGED if done >= self._most else None

    def expected_passes(self, history: Sequence[Scores]) -> float:
        """A guess for the progress bar. The steps of EM shrink roughly as 1 / passes ** 2."""
        if self._options.passes is not None:
            return self._options.passes
        guess: float = TYPICAL_PASSES + self._steady_from
        if self._ends_by_watch:
            guess = max(sum(WATCHED in scores for scores in history), 3) + SETTLING_PASSES
        elif steps := self._last_steps(history, "loss"):
            guess = len(history) * sqrt(abs(steps[-1]) / self._tolerance) + CALM_PASSES
        return min(max(guess, len(history) + 1), self._most)

    def _has_converged(self, history: Sequence[Scores]) -> bool:
        tolerance = self._tolerance
        if self._ends_by_watch:
            return has_settled(history)
        if any(map(_is_unsettled, history[-CALM_PASSES - 1 :])):
            return False
        if self._options.stop_by == "phi" and history and "phi_change" in history[-1]:
            # A sampler's phi never stops moving, so its change may level off above the tolerance.
            has_levelled = min(self._last_steps(history, "phi_change"), default=-1) >= 0
            return has_levelled or history[-1]["phi_change"] < tolerance
        return max(map(abs, self._last_steps(history, "loss")), default=tolerance) < tolerance

    def _last_steps(self, history: Sequence[Scores], key: str) -> list[float]:
        """The latest changes of a score's mean from one span to the next.

        It is empty if too early.
        """
        span = self._span
        ends = range(len(history) - CALM_PASSES + 1, len(history) + 1)
        if ends[0] - 2 * span < self._steady_from - 1:
            return []

        def mean(end: int) -> float:
            return fsum(scores[key] for scores in history[end - span : end]) / span

        return [mean(end) - mean(end - span) for end in ends]

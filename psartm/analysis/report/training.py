"""What a report says about the training: its curves, and whether it converged."""

from typing import Any

from psartm.analysis.report.rounding import short
from psartm.models.options import Pace
from psartm.protocol.stopping import CALM_PASSES, CONVERGED, NOT_CONVERGED, has_settled
from psartm.storage.lineage import Training
from psartm.storage.model import Model
from psartm.util.messages import some

CURVE_POINTS = 300
MOST_CURVES = 8
COUNTS = "unformed_topics", "repaired_topics"  # A pass that has none of these does not say so.


def training_of(model: Model) -> dict[str, Any]:
    converged, verdict = _verdict(model)
    return {"converged": converged, "verdict": verdict, "curves": _curves(model)}


def _verdict(model: Model) -> tuple[bool | None, str]:
    """Whether the last training converged, or None if that has no meaning, and a sentence."""
    history = model.history
    if not history:
        return None, ""
    if "minibatch" in history[-1]:
        return None, "A stream learns from each minibatch in turn, so it is not meant to converge."
    last = [step for step in model.steps if isinstance(step, Training)][-1:]
    n_passes = last[0].passes if last else len(history)
    passes = some(n_passes, "pass", "passes")
    is_cut = bool(last) and last[0].ending == NOT_CONVERGED
    has_ended = bool(last) and last[0].ending == CONVERGED
    if has_ended or (has_settled(history[-n_passes:]) and not is_cut):
        return True, f"Converged after {passes}."
    losses = [
        scores["loss"] for scores in history[-min(n_passes, CALM_PASSES + 1) :] if "loss" in scores
    ]
    if len(losses) < 2:
        return False, f"Not converged: training ended after {passes}."
    step = abs(losses[-1] - losses[0]) / (len(losses) - 1)
    is_calm = step < (model.settings["train"].get("tolerance") or Pace().tolerance)
    if is_calm and not is_cut:
        return True, f"Converged: after {passes}, the perplexity had stopped changing."
    change = f"the perplexity still changed by {step:.2%} in a pass"
    return False, f"Not converged: after {passes}, {change}. More passes may improve the topics."


def _curves(model: Model) -> dict[str, list[list[float]]]:
    """The points [pass, value] of each score that is a number and has changed in training."""
    history = model.history
    curves = {}
    every = 1 + len(history) // CURVE_POINTS
    for key in dict.fromkeys(key for scores in history for key in scores if key != "loss"):
        values = (
            (n, scores.get(key, 0 if key in COUNTS else None))
            for n, scores in enumerate(history, 1)
        )
        points = [[n, short(value)] for n, value in values if isinstance(value, int | float)]
        if len({value for _, value in points}) > 1:
            curves[key] = points[::-every][::-1]
    return dict(list(curves.items())[:MOST_CURVES])

"""Comparing the results of several settings, and recommending one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from psartm.analysis.stability import duplicates
from psartm.storage.model import Model
from psartm.training.config import Config

NEAR_BEST = 1.1  # A perplexity is good enough if it is at most this many times the best.
MOST_DUPLICATES = 0.05  # A model with a larger share of duplicate topics is never recommended.
# The value is 1 if a higher result is better, and -1 if a lower one is.
MEASURES = {"perplexity": -1, "npmi": 1, "diversity": 1, "stability": 1}


@dataclass(eq=False)
class Trial:
    """One combination of settings, with its run folder and its results so far."""

    settings: Mapping[str, Any]  # Those that are being compared.
    config: Config
    run: Path
    # Each measure has a value for each model, or for each rerun.
    values: dict[str, list[float]] = field(default_factory=lambda: {m: [] for m in MEASURES})
    duplicates: float = 0  # Their share of the topics.
    _stabilities: list[np.ndarray] = field(default_factory=list)

    def mean(self, measure: str) -> float:
        return float(np.mean(self.values[measure]))

    def add_stability(self, model: Model, stability: np.ndarray) -> None:
        """Take the stability (T,) of the run's model in one more rerun."""
        self._stabilities.append(stability)
        self.values["stability"].append(float(stability.mean()))
        self.duplicates = float(duplicates(model, np.mean(self._stabilities, axis=0)).mean())

    @property
    def is_of_duplicates(self) -> bool:
        return self.duplicates > MOST_DUPLICATES


def recommended(trials: Sequence[Trial]) -> Trial | None:
    """The best mean rank, among the trials of distinct topics whose perplexity is near their best.

    In a tie, the first trial wins.
    """
    from scipy.stats import rankdata

    distinct = [trial for trial in trials if not trial.is_of_duplicates]
    if not distinct:
        return None
    best = min(trial.mean("perplexity") for trial in distinct)
    near = [trial for trial in distinct if trial.mean("perplexity") <= NEAR_BEST * best]
    ranks = sum(rankdata([way * t.mean(m) for t in near]) for m, way in MEASURES.items())
    return near[int(np.argmax(ranks))]


def plot(trials: Sequence[Trial], file: BinaryIO) -> None:
    """Plot each measure against the first setting, with a line for each choice of the others."""
    from matplotlib.figure import Figure

    first, *others = trials[0].settings
    lines: dict[str, list[Trial]] = {}
    for trial in trials:
        lines.setdefault(", ".join(f"{k} = {trial.settings[k]}" for k in others), []).append(trial)
    best = recommended(trials)
    marks = {
        ("k*", "recommended"): [best] if best else [],
        ("rx", "duplicate topics"): [trial for trial in trials if trial.is_of_duplicates],
    }

    def points(own: Sequence[Trial], measure: str) -> tuple[list[str], list[float]]:
        return [str(t.settings[first]) for t in own], [t.mean(measure) for t in own]

    figure = Figure(figsize=(9, 6.5), layout="constrained")
    for axis, (measure, way) in zip(figure.subplots(2, 2).flat, MEASURES.items(), strict=True):
        for name, own in lines.items():
            spread = [np.std(trial.values[measure]) for trial in own]
            axis.errorbar(*points(own, measure), spread, marker="o", label=name)
        for (style, name), own in marks.items():
            if own:
                axis.plot(*points(own, measure), style, markersize=15, zorder=3, label=name)
        axis.set(title=f"{measure} ({'higher' if way > 0 else 'lower'} is better)", xlabel=first)
        axis.grid(alpha=0.25)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.savefig(file, format="png", dpi=100)

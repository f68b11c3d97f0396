"""Comparing settings on held-out documents, over several seeds."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from scipy import sparse

from psartm.analysis.evaluation import evaluate
from psartm.scores.coherence import TOP_WORDS, Coherence, mean_of
from psartm.scores.likeness import likeness, topic_directions
from psartm.storage.chunk import stored_chunks
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.storage.regrouping import write_part
from psartm.util.errors import InputError
from psartm.util.keyed import keyed_order

HELD_SHARE, MOST_HELD, FEWEST_DOCUMENTS = 0.1, 2000, 20
NEAR_BEST = 1.1  # A perplexity is good enough if it is at most this many times the best.
# The value is 1 if a higher result is better, and -1 if a lower one is.
MEASURES = {"perplexity": -1, "npmi": 1, "diversity": 1, "stability": 1}


class Trial(NamedTuple):
    """The results of one combination of settings."""

    settings: Mapping[str, Any]
    values: dict[str, list[float]]  # Each measure has a value for each seed, or for each pair.

    def mean(self, measure: str) -> float:
        return float(np.mean(self.values[measure]))


class Tuner:
    """Splits a corpus once, and then measures each combination of settings on the same split."""

    def __init__(self, corpus: Corpus, scratch: Path) -> None:
        if (n := corpus.n_documents) < FEWEST_DOCUMENTS:
            raise InputError(f"Tuning needs {FEWEST_DOCUMENTS} documents, and there are {n}.")
        held = set(keyed_order(n, "held out")[: min(MOST_HELD, round(HELD_SHARE * n))])
        self.kept, self._held = scratch / "kept.h5", scratch / "held.h5"
        is_held = np.isin(np.arange(n), list(held))
        write_part(corpus, ~is_held, self.kept)
        write_part(corpus, is_held, self._held)

    def trial(
        self, settings: Mapping[str, Any], train: Callable[[int], Model], seeds: int
    ) -> Trial:
        values: dict[str, list[float]] = {measure: [] for measure in MEASURES}
        directions = []
        for model in map(train, range(seeds)):
            with Corpus(self._held) as held:
                found = evaluate(model, stored_chunks(held))
            values["perplexity"].append(found.perplexity)
            values["npmi"].append(self._coherence(model))
            values["diversity"].append(found.diversity or 0)
            directions.append(topic_directions(model))
        values["stability"] = [_matched(a, b) for a, b in combinations(directions, 2)]
        return Trial(settings, values)

    def _coherence(self, model: Model) -> float:
        """NPMI in the training documents, because most pairs are absent from the held-out ones."""
        coherence = Coherence(model.phi.top_rows(model.main_modality, TOP_WORDS))
        with Corpus(self.kept) as corpus:
            for index in range(corpus.n_batches):
                coherence.add(corpus.batch(index))
        return mean_of(coherence.by_topic()) or 0


def recommended(trials: Sequence[Trial]) -> Trial:
    """The trial with the best mean rank, among those whose perplexity is near the best.

    In a tie, the first trial wins.
    """
    from scipy.stats import rankdata

    best = min(trial.mean("perplexity") for trial in trials)
    near = [trial for trial in trials if trial.mean("perplexity") <= NEAR_BEST * best]
    ranks = sum(rankdata([way * t.mean(m) for t in near]) for m, way in MEASURES.items())
    return near[int(np.argmax(ranks))]


def plot(trials: Sequence[Trial], file: BinaryIO) -> None:
    """Plot each measure against the first setting, with a line for each choice of the others."""
    from matplotlib.figure import Figure

    first, *others = trials[0].settings
    lines: dict[str, list[Trial]] = {}
    for trial in trials:
        lines.setdefault(", ".join(f"{k} = {trial.settings[k]}" for k in others), []).append(trial)
    figure, best = Figure(figsize=(9, 6.5), layout="constrained"), recommended(trials)
    for axis, (measure, way) in zip(figure.subplots(2, 2).flat, MEASURES.items(), strict=True):
        for name, own in lines.items():
            places = [str(trial.settings[first]) for trial in own]
            spread = [np.std(trial.values[measure]) for trial in own]
            axis.errorbar(places, [t.mean(measure) for t in own], spread, marker="o", label=name)
        axis.plot(str(best.settings[first]), best.mean(measure), "k*", markersize=15, zorder=3)
        axis.set(title=f"{measure} ({'higher' if way > 0 else 'lower'} is better)", xlabel=first)
        axis.grid(alpha=0.25)
    if others:
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center")
    figure.savefig(file, format="png", dpi=100)


def _matched(ours: sparse.csr_array, theirs: sparse.csr_array) -> float:
    """The mean similarity of two models' topics, in the best one-to-one pairing."""
    from scipy.optimize import linear_sum_assignment

    cosines = likeness(ours, theirs)
    return float(cosines[linear_sum_assignment(-cosines)].mean())

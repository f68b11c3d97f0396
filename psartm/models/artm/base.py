"""What ARTM's training is, whichever E-step it has."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from psartm.models.artm.found import GUIDED_HEAD_START, HEAD_START, Finder
from psartm.models.artm.objective import Objective
from psartm.models.artm.repairs import Repairs
from psartm.models.artm.start import Start
from psartm.models.artm.watch import Watch, watched_scores
from psartm.models.base import Setup, TopicFamily
from psartm.models.interface import DirectiveT, Scores, SumsT
from psartm.models.options import WINDOWS_PER_PASS, Pace
from psartm.models.survey.sample import Source
from psartm.scores.perplexity import perplexity_of
from psartm.tables.update import Summary
from psartm.util.errors import ConfigError

LEAST_WINDOWS = 8  # A corpus with fewer batches has no documents to spare for a watch.
FEW_PASSES = 5  # A watched warm-up often has so many.
DEAD_SHARE = 1e-6  # A topic is dead if it has less than this fraction of the mean topic's tokens.


class Artm(TopicFamily[DirectiveT, SumsT]):
    """ARTM's objective, its first topics, its scores and its checks.

    A version's summary holds "sizes" (n_t) and "nonzeros", each (M, T), and regularizers' notes.
    """

    beta: float

    plain_pace = Pace()  # That of a training whose topics do not come from a sample.

    def __init__(self, setup: Setup, objective: Objective) -> None:
        super().__init__(setup, objective.targets, objective.needs_edges)
        self.objective = objective
        self.first = Start(objective, setup.corpus, self.train.seed)
        self.watch = Watch(setup.corpus, self.main)
        n_skipped = self.watch.n_first if self._can_watch() else 0
        source = Source(setup.corpus, objective.weights, n_skipped)
        self.finder = Finder(objective, source, self.first, self.train.seed)
        self.repairs = Repairs(objective, source, self.first, self.train.seed)
        self.reasons: list[str] = []  # Why this E-step was chosen, if a user may wonder.
        labels = self.corpus.reading["roles"].get("labels", "labels")
        counted = np.flatnonzero(objective.count_weights)
        names = list(self.vocabulary.modalities)
        if any(names[modality] == labels for modality in counted if modality != self.main):
            self.label_modality = labels

    @property
    def variant(self) -> list[str]:
        return ["labels"] if self.label_modality else []

    @property
    def steady_from(self) -> int:
        steady = max(self.objective.steady_from, (self.train.fast_passes or 0) + 1)
        return max(1, steady - self.passes_before)

    @cached_property
    def pace(self) -> Pace:  # type: ignore[override]
        """It depends on any given topics, which a worker need not read."""
        if not self.first.is_spectral:
            return self.plain_pace
        head_start = GUIDED_HEAD_START if self.objective.options.n_guided else HEAD_START
        return self.plain_pace._replace(head_start=head_start, is_watched=self._can_watch())

    def warmup_passes(self, history: Sequence[Scores]) -> int:
        return self.watch.warmup_length(history)

    def is_watched(self, pass_number: int, history: Sequence[Scores]) -> bool:
        """Whether this pass leaves out the watched documents, and scores them."""
        return self.pace.is_watched and pass_number <= self.warmup_passes(history)

    def check(self) -> None:
        super().check()
        _ = self.first.covers, self.first.frozen
        _ = [scope.data for scope in self.objective.scopes if scope.modalities]

    def remarks(self, last_pass: int) -> Iterator[str]:
        return self.objective.remarks(self.passes_before + last_pass)

    def notes(self) -> Iterator[str]:
        yield from self.reasons
        if self.pace.is_watched and self.train.passes and self.train.passes <= FEW_PASSES:
            yield (
                "The warm-up leaves out a few documents, and so few passes may end before they "
                "are learned. Set train.warmup_passes to have all documents in every pass."
            )

    def pass_scores(self, parts: Mapping[str, float]) -> Scores:
        """Where a word had the probability 0, its frequency was used instead."""
        if not parts["tokens"]:
            raise ConfigError("No transaction with a weight holds a token of the main modality.")
        loss = -parts["log_likelihood"] / parts["tokens"]
        return {
            "loss": loss,
            "perplexity": perplexity_of(loss),
            "unexplained_share": parts["unexplained"] / parts["tokens"],
            "theta_sparsity": parts["theta_zeros"] / (parts["documents"] * self.n_topics),
            "fallbacks": parts["fallbacks"],
            **watched_scores(parts),
        } | self.board.pass_scores(parts)

    def phi_scores(self, summary: Summary) -> Scores:
        size = len(self.layout.groups[self.main]) * self.n_topics
        scores = {
            "phi_sparsity": 1 - float(summary["nonzeros"][self.main].sum()) / size,
            "dead_topics": int(self.dead_topics(summary).sum()),
        }
        if n_moved := int(summary.get("moved", [0])[0]):
            scores["repaired_topics"] = n_moved
        return scores

    def dead_topics(self, summary: Summary) -> np.ndarray:
        """(T,): whether a topic has no word, or so few tokens that only smoothing is left."""
        sizes = summary["sizes"][self.main]
        nonzeros = summary["nonzeros"][self.main]
        is_empty = (nonzeros == 0) | (sizes < DEAD_SHARE * sizes.mean())
        return is_empty & ~self.first.frozen[self.main]

    def check_alive(self, summary: Summary, pass_number: int) -> None:
        if summary["nonzeros"][self.main].any():
            return
        terms = self.objective.phi_terms(pass_number)
        acting = " and ".join(f"{scope.hook.name} (weight {weight:g})" for scope, weight in terms)
        advice = f"Weaken the regularizer {acting}, or make its weight relative."
        raise ConfigError(
            f"Every topic died in pass {pass_number}: phi is all zeros. "
            + (advice if terms else "Give model.beta a value above 0.")
        )

    def _can_watch(self) -> bool:
        """Whether held-out documents decide when training ends.

        They do not if the user plans the passes, or if a regularizer needs passes to act. A large
        corpus is not learned by heart, and a tiny one has no documents to spare.
        """
        train = self.train
        is_planned = train.warmup_passes is not None or train.update_every or train.fast_passes
        is_steered = self.objective.scopes or self.objective.needs_edges
        window = self.corpus.n_batches // WINDOWS_PER_PASS
        is_moderate = self.corpus.n_batches >= LEAST_WINDOWS and window <= self.enough_batches
        return train.schedule == "auto" and is_moderate and not (is_planned or is_steered)

"""The author-topic model (Rosen-Zvi and others, 2004)."""

from collections.abc import Mapping

import numpy as np

from psartm.kernels.sampling.counts import Counts
from psartm.kernels.sampling.ergodic import ergodic
from psartm.kernels.sampling.sparse import metropolis
from psartm.models.base import Result, Setup, Trained
from psartm.models.interface import Scores
from psartm.models.sampling.sweep import Sweep
from psartm.models.sampling.training import Sampler, modality_of
from psartm.models.targets import Targets


class AuthorTopic(Sampler):
    """Samples an author and a topic for each token. The authors' counts are rows of the table."""

    def __init__(self, setup: Setup) -> None:
        modality = modality_of(setup, "authors")
        super().__init__(setup, Targets.plain(setup.corpus, setup.model.n_topics, modality))
        self.authors = self.layout.groups[modality]

    @property
    def steady_from(self) -> int:
        return self.options.lda_sweeps + 1

    def sample(
        self, sweep: Sweep, counts: Counts, random: np.ndarray, pass_number: int
    ) -> dict[str, float]:
        method = "gibbs" if sweep.is_first else self.options.method
        if pass_number <= self.options.lda_sweeps:
            likelihood = sweep.gibbs_as_lda(counts, random)
        elif method == "ergodic":
            outside = sweep.by_owner(-1, 0)
            rows = outside.starts, outside.topics, outside.values
            likelihood = ergodic(sweep.tokens, rows, sweep.rooms, counts, random)
        elif method == "mhatm":
            lists = sweep.lists(sweep.by_owner(0, 1))
            likelihood = metropolis(sweep.tokens, lists, counts, random, counts.sizes - sweep.sizes)
        else:
            likelihood = sweep.gibbs(counts, random, delayed=method == "mcatm")
        return {"log_likelihood": likelihood, "without_authors": sweep.n_alone}

    def pass_scores(self, parts: Mapping[str, float]) -> Scores:
        return super().pass_scores(parts) | {"without_authors": int(parts["without_authors"])}

    def conclude(self, trained: Trained) -> Result:
        result = super().conclude(trained)
        if len(trained.history) <= self.options.lda_sweeps:
            result.warnings.append(
                "All sweeps were LDA's, so co-authors share alike and model.method had no effect. "
                f"Give more than {self.options.lda_sweeps} passes, or lower model.lda_sweeps."
            )
        if n := trained.history[-1]["without_authors"]:
            result.warnings.append(f"{n:,} documents have no author. Each was its own author.")
        return result

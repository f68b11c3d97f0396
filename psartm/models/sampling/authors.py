"""The author-topic model (Rosen-Zvi and others, 2004)."""

from collections.abc import Mapping

import numpy as np

from psartm.kernels.sampling.counts import Counts
from psartm.kernels.sampling.ergodic import ergodic
from psartm.kernels.sampling.sparse import metropolis
from psartm.models.base import Result, Scores, Setup, Trained
from psartm.models.sampling.family import Sampler, modality_of
from psartm.models.sampling.sweep import Sweep
from psartm.models.targets import Targets


class AuthorTopic(Sampler):
    def __init__(self, setup: Setup) -> None:
        modality = modality_of(setup, "authors")
        super().__init__(setup, Targets.plain(setup.corpus, setup.model.n_topics, modality))
        self.authors = self.layout.groups[modality]

    def sample(self, sweep: Sweep, counts: Counts, random: np.ndarray) -> dict[str, float]:
        method = "gibbs" if sweep.is_first else self.options.method
        if method == "ergodic":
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
        if n := trained.history[-1]["without_authors"]:
            result.warnings.append(f"{n:,} documents have no author. Each was its own author.")
        return result

"""LDA's posterior mode, found by classic EM."""

from collections.abc import Sequence

from psartm.models.artm.dense import DenseArtm
from psartm.models.artm.e_step import DenseDirective
from psartm.models.artm.objective import Objective
from psartm.models.artm.options import ArtmOptions, ArtmTrainOptions
from psartm.models.base import Setup
from psartm.models.interface import Scores
from psartm.models.variational.lda import start_priors, started_pace
from psartm.tables.layout import Shard
from psartm.tables.table import Table
from psartm.tables.update import Blend, Summary, Update, Version


class ModeLda(DenseArtm):
    """Classic ARTM with 1 subtracted from each prior. Its prelude is collapsed ARTM."""

    def __init__(self, setup: Setup) -> None:
        options = setup.model
        classic = ArtmTrainOptions(e_step="classic", **setup.train.model_dump())
        super().__init__(*_as_artm(setup, classic, options.alpha - 1, options.beta - 1))
        self.pace = started_pace(setup)
        collapsed = ArtmTrainOptions(schedule="detsync", e_step="collapsed")
        self._start = DenseArtm(*_as_artm(setup, collapsed, *start_priors(options.n_topics)))

    @property
    def variant(self) -> list[str]:
        return ["map"]

    def directive(
        self, pass_number: int, summary: Summary, history: Sequence[Scores]
    ) -> DenseDirective:
        if pass_number:
            return super().directive(pass_number, summary, history)
        return self._start.directive(1, summary, history)

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        if pass_number:
            return super().update(shard, old, sums, blend, pass_number)
        return self._start.update(shard, old, sums, blend, 1)


def _as_artm(
    setup: Setup, train: ArtmTrainOptions, alpha: float, beta: float
) -> tuple[Setup, Objective]:
    model = ArtmOptions.for_words(setup.model, setup.corpus.vocabulary)
    # `check_new` has checked the priors of a new training. A stored run goes on with its own.
    model = model.model_copy(update={"alpha": alpha, "beta": beta})
    return setup._replace(model=model, train=train), Objective(model, (), setup.corpus)

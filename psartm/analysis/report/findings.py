"""What a report learns from the documents: quotations, trends, effects and words by period."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from psartm.analysis.effects.comparison import Comparison
from psartm.analysis.effects.counting import TopicCounter
from psartm.analysis.effects.question import NO_CLUSTER, Question, is_among
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.spool import MatrixSpool
from psartm.analysis.effects.survey import Survey
from psartm.analysis.metadata import DATE, date_field_of
from psartm.analysis.report.documents import BestDocuments
from psartm.analysis.report.eras import EraWords
from psartm.ingest.sheets.table import column_key
from psartm.storage.chunk import Chunk
from psartm.storage.model import Model
from psartm.util.iterables import Mapper

USUAL_MANNER = Question("")


@dataclass
class Findings:
    """The findings in some documents. A report without documents has none."""

    n_documents: int = 0
    best: BestDocuments | None = None
    # (T,): the documents in which each topic is the largest. None if too few were read to tell.
    owned: np.ndarray | None = None
    effects: list[Effects] = field(default_factory=list)
    time: Effects | None = None
    eras: list[list[list[Any]]] | None = None  # See `EraWords.by_topic`.


def findings_in(
    model: Model,
    chunks: Iterable[Chunk],
    by: Sequence[str] = (),
    *,
    manner: Question = USUAL_MANNER,
    quotes: bool = True,
    date_field: str | None = None,
    mapper: Mapper = map,
) -> Findings:
    """Read the documents once. They are compared by date, by label and by the fields `by`.

    Each comparison is the question `manner`, for another field.
    """
    dates, labels = date_field_of(model, date_field), model.reading.get("roles", {}).get("labels")
    others = (name for name in by if column_key(name) != DATE)
    names = {column_key(name): name for name in (dates, labels, *others) if name}.values()
    found, owned, n_tokens = Findings(), np.zeros(model.n_topics, int), 0.0
    found.best = BestDocuments(model) if quotes else None
    with (
        Survey(model, [*names, *manner.fields], date_field) as survey,
        closing(MatrixSpool()) as spool,
    ):
        eras = EraWords(model, spool)
        for counted in mapper(TopicCounter(model), chunks):
            survey.add(counted)
            eras.add(counted)
            if found.best:
                found.best.add(counted)
            np.add.at(owned, counted.thetas.argmax(axis=1)[counted.lengths > 0], 1)
            n_tokens += counted.lengths.sum()
        found.n_documents = survey.n_documents
        for name in names:
            if name not in by and not survey.has(name):
                continue
            is_source = is_among(name, [manner.cluster or ""])
            cluster = NO_CLUSTER if is_source else manner.cluster
            comparison = Comparison(survey, replace(manner, by=name, cluster=cluster))
            if len(comparison.levels.names) < 2:
                continue
            effects = comparison.effects()
            if effects.kind == "date" and not found.time:
                found.time = effects
                found.eras = list(eras.by_topic(comparison.levels.members, effects))
            elif name != dates or name in by:
                found.effects.append(effects)
    if 2 * n_tokens >= model.vocabulary.frequency[model.vocabulary.span(model.main_modality)].sum():
        found.owned = owned
    return found

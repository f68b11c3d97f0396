"""Effects: how the topics' shares differ with a field of the documents, such as a venue or a date.

`counting` finds each document's tokens by topic, `fields` makes levels of the field's values, and
`regression` estimates the shares and their intervals. `survey` joins the three. `table` and
`figure` write the result.
"""

from collections.abc import Iterable, Sequence
from typing import get_args

from psartm.analysis.effects.counting import TopicCounter
from psartm.analysis.effects.fields import MOST_CATEGORIES, OTHER
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.survey import Survey
from psartm.ingest.sheets.table import column_key
from psartm.models.families import require_probabilities
from psartm.storage.chunk import Chunk
from psartm.storage.model import Model
from psartm.util.errors import InputError
from psartm.util.iterables import Mapper
from psartm.util.messages import warn
from psartm.util.periods import Period


def effects_of(
    model: Model,
    chunks: Iterable[Chunk],
    by: str,
    controls: Sequence[str] = (),
    *,
    period: Period | None = None,
    min_documents: int | None = None,
    date_field: str | None = None,
    mapper: Mapper = map,
) -> Effects:
    """Each topic's share in each level of the field `by`, with the `controls` held equal."""
    require_probabilities(model, "An effect")
    if period not in (None, *get_args(Period)):
        raise InputError(f"A period is a day, week, month or year, not {period!r}.")
    if min_documents is not None and min_documents < 1:
        raise InputError(f"min_documents is at least 1, not {min_documents}.")
    if column_key(by) in map(column_key, controls):
        raise InputError(f"{by!r} cannot be a control of itself.")
    with Survey(model, [by, *controls], date_field) as survey:
        for counted in mapper(TopicCounter(model), chunks):
            survey.add(counted)
        effects = survey.effects(by, survey.levels(by, controls, period, min_documents), controls)
        crowded = [
            field.name
            for field in map(survey.field, [by, *controls])
            if field.kind == "category" and field.n_values > MOST_CATEGORIES
        ]
    for name in crowded:
        warn(f"{name!r} has over {MOST_CATEGORIES} values. The rarest are pooled as {OTHER}.")
    if n_lacking := effects.n_read - effects.n_used:
        needed = ", ".join(map(repr, [by, *controls]))
        warn(
            f"{n_lacking:,} of {effects.n_read:,} documents are left out, because they lack "
            f"{needed} or a word that the model knows."
        )
    return effects


def checked_topics(model: Model, topics: Sequence[int] | None) -> Sequence[int]:
    """The topics that a user has chosen, or else all."""
    if any(topic not in range(model.n_topics) for topic in topics or ()):
        raise InputError(f"The topics are numbered 0 to {model.n_topics - 1}.")
    return topics or range(model.n_topics)

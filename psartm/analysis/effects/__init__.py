"""Effects: how the topics' shares differ with a field of the documents, such as a venue or a date.

`counting` finds each document's topics, and `survey` keeps them with the fields. `comparison` puts
a `question` to a survey: `scales` says what a field's values stand for, `levels` and `controls`
turn them into the columns of a `design`, and `regression` estimates the shares. `trends` describes
their course. `table` and `figure` write the result.
"""

from collections.abc import Iterable, Sequence

from psartm.analysis.effects.comparison import Comparison
from psartm.analysis.effects.counting import TopicCounter
from psartm.analysis.effects.question import Question
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.survey import Survey
from psartm.models.families import require_probabilities
from psartm.storage.chunk import Chunk
from psartm.storage.model import Model
from psartm.util.errors import InputError
from psartm.util.iterables import Mapper
from psartm.util.messages import warn


def effects_of(
    model: Model,
    chunks: Iterable[Chunk],
    question: Question,
    *,
    date_field: str | None = None,
    mapper: Mapper = map,
) -> Effects:
    """Each topic's share in each level of a field, with the controls held equal."""
    require_probabilities(model, "An effect")
    with Survey(model, question.fields, date_field) as survey:
        for counted in mapper(TopicCounter(model), chunks):
            survey.add(counted)
        comparison = Comparison(survey, question)
        effects = comparison.effects()
    for warning in comparison.warnings():
        warn(warning)
    return effects


def checked_topics(model: Model, topics: Sequence[int] | None) -> Sequence[int]:
    """The topics that a user has chosen, or else all."""
    if any(topic not in range(model.n_topics) for topic in topics or ()):
        raise InputError(f"The topics are numbered 0 to {model.n_topics - 1}.")
    return topics or range(model.n_topics)

"""Effects: how the topics' shares differ with a field of the documents, such as a venue or a date.

`counting` finds each document's topics, and `survey` keeps them with the fields. `comparison` puts
a `question` to a survey: `scales` says what a field's values stand for, `levels` and `controls`
turn them into the columns of a `design`, and `regression` estimates the shares. `trends` describes
their course. `table` and `figure` write the result.

With reruns, `recounting` asks the same of each, and `widening` tests the result's `claims` on their
answers. That gives its `survival`.
"""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from psartm.analysis.effects.comparison import Comparison
from psartm.analysis.effects.counting import TopicCounter
from psartm.analysis.effects.question import Question
from psartm.analysis.effects.recounting import Recounter
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.survey import Survey
from psartm.analysis.effects.widening import survival_of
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
    reruns: Iterable[Model] | None = None,
) -> Effects:
    """Each topic's share in each level of a field, with the controls held equal.

    The `reruns` are asked for last, so that a wrong question is refused before any is trained.
    """
    require_probabilities(model, "An effect")
    with Survey(model, question.fields, date_field) as survey, ExitStack() as stack:
        recounter = stack.enter_context(closing(Recounter(model, mapper))) if reruns else None
        for counted in mapper(TopicCounter(model), chunks):
            survey.add(counted)
            if recounter:
                recounter.add(counted)
        comparison = Comparison(survey, question)
        effects = comparison.effects()
        warn(*comparison.warnings())
        if question.slopes:
            effects.require_slopes()
        if recounter and reruns:
            found = map(partial(recounter.effects_in, comparison), reruns)
            effects = replace(effects, survival=survival_of(effects, found))
    return effects


def checked_topics(model: Model, topics: Sequence[int] | None) -> Sequence[int]:
    """The topics that a user has chosen, or else all."""
    if any(topic not in range(model.n_topics) for topic in topics or ()):
        raise InputError(f"The topics are numbered 0 to {model.n_topics - 1}.")
    return topics or range(model.n_topics)

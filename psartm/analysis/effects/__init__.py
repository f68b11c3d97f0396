"""Effects: how the topics' shares differ with a field of the documents, such as a venue or a date.

`counting` finds each document's topics, which a run folder keeps. `reading` gets its `fields`, and
a `survey` bundles both. `comparison` puts a `question` to a survey: `scales` says what a field's
values stand for, `levels` and `controls` turn them into the columns of a `design`, `sampling` gives
each bundle's rows, and `regression` estimates the shares. `trends` describes their course. `table`
and `figure` write the result.

With reruns, `recounting` asks the same of each, and `widening` tests the result's `claims` on their
answers. That gives its `survival`.
"""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace

from psartm.analysis.collection import Collection
from psartm.analysis.effects.comparison import Comparison
from psartm.analysis.effects.question import Question
from psartm.analysis.effects.reading import GivenFields
from psartm.analysis.effects.recounting import Recounter
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.survey import Survey
from psartm.analysis.effects.widening import survival_of
from psartm.analysis.themes import Themes
from psartm.analysis.themes.naming import topic_names
from psartm.models.families import require_probabilities
from psartm.storage.model import Model
from psartm.storage.spool import open_spool
from psartm.util.errors import InputError
from psartm.util.messages import warn


def effects_of(
    collection: Collection,
    question: Question,
    *,
    themes: Themes | None = None,
    given: GivenFields | None = None,
    reruns: Iterable[Model] | None = None,
) -> Effects:
    """Each topic's or theme's share in each level of a field, with the controls held equal.

    The `reruns` are asked for last, so that a wrong question is refused before any is trained.
    """
    require_probabilities(collection.model, "An effect")
    with (
        collection.repeatable() if reruns else nullcontext(collection) as documents,
        open_spool(runner=collection.runner) as spool,
    ):
        survey = Survey(documents, [question], spool, given=given)
        comparison = Comparison(survey, question)
        effects = comparison.effects(themes)
        warn(*comparison.warnings())
        if question.slopes:
            effects.require_slopes()
        if reruns:
            found = map(Recounter(survey, comparison, themes).effects_in, reruns)
            effects = replace(effects, survival=survival_of(effects, found))
    return effects


def captions_of(model: Model, themes: Themes | None) -> list[str]:
    return themes.names if themes else topic_names(model)


def checked_topics(
    model: Model, themes: Themes | None, chosen: Sequence[int] | None
) -> Sequence[int]:
    """The topics or themes that a user has chosen, or else all."""
    numbers = range(len(themes.groups) if themes else model.n_topics)
    if any(number not in numbers for number in chosen or ()):
        raise InputError(f"The {'themes' if themes else 'topics'} are numbered 0 to {numbers[-1]}.")
    return chosen or numbers

"""What a report learns from the documents: quotations, trends, effects and words by period."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from psartm.analysis.collection import Collection
from psartm.analysis.effects.comparison import Comparison
from psartm.analysis.effects.counting import Counted
from psartm.analysis.effects.question import NO_CLUSTER, Question, is_among
from psartm.analysis.effects.reading import Documents
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.survey import Bundle, Survey
from psartm.analysis.parts import DATE, Part
from psartm.analysis.report.documents import BestDocuments, Contest, Quote, quotes_of, text_keys
from psartm.analysis.report.eras import EraWords, eras_of
from psartm.analysis.themes import Themes
from psartm.ingest.sheets.table import column_key
from psartm.storage.spool import open_spool
from psartm.util.iterables import lengths_of

USUAL_MANNER = Question("")


class Compared(NamedTuple):
    """The shares by one field."""

    topics: Effects
    themes: Effects


@dataclass
class Findings:
    """The findings in some documents. A report without documents has none."""

    n_documents: int = 0
    themes: Themes | None = None  # None stands for the usual ones.
    best: BestDocuments | None = None
    quotes: dict[int, Quote] = field(default_factory=dict)
    # (T,): the documents in which each topic is the largest. None if too few were read to tell.
    owned: np.ndarray | None = None
    comparisons: list[Compared] = field(default_factory=list)
    has_time: bool = False  # Whether the first comparison is by date.
    eras: list[list[list[Any]]] | None = None  # See `EraWords.by_topic`.


class _Note(NamedTuple):
    """What a report needs of a part besides its topics and fields."""

    texts: np.ndarray  # See `text_keys`.
    slots: sparse.csr_array  # See `EraWords.slots`.


class _Overview(NamedTuple):
    """What one bundle shows of the topics."""

    best: BestDocuments
    owned: np.ndarray
    n_tokens: float


def findings_in(
    collection: Collection,
    by: Sequence[str] = (),
    *,
    manner: Question = USUAL_MANNER,
    quotes: bool = True,
    themes: Themes | None = None,
) -> Findings:
    """The documents are compared by date, by label and by the fields `by`.

    Each comparison is the question `manner`, for another field.
    """
    dates = collection.lens.date_field
    labels = collection.model.reading.get("roles", {}).get("labels")
    others = (name for name in by if column_key(name) != DATE)
    names = {column_key(name): name for name in (dates, labels, *others) if name}.values()
    questions = [_question(manner, name) for name in names]
    words = EraWords(collection.model)
    with (
        collection.repeatable() if quotes else nullcontext(collection) as documents,
        open_spool(runner=collection.runner) as spool,
    ):
        survey = Survey(documents, questions, spool, note=partial(_note, words, bool(by)))
        found = _overview(survey)
        found.themes = themes or Themes(collection.model)
        if quotes and found.best:
            found.quotes = quotes_of(documents, found.best)
        else:
            found.best = None
        for question in questions:
            if question.by not in by and not survey.has(question.by):
                continue
            comparison = Comparison(survey, question)
            if len(comparison.levels.names) < 2:
                continue
            effects = comparison.effects()
            if effects.kind == "date" and not found.has_time:
                found.has_time = True
                found.comparisons.insert(0, Compared(effects, comparison.effects(found.themes)))
                found.eras = _eras(survey, comparison, effects, words)
            elif question.by != dates or question.by in by:
                found.comparisons.append(Compared(effects, comparison.effects(found.themes)))
    return found


def examples_in(collection: Collection) -> list[Quote | None]:
    """Each topic's best document, if it has one."""
    words = EraWords(collection.model)
    with collection.repeatable() as documents, open_spool(runner=collection.runner) as spool:
        best = _overview(Survey(documents, [], spool, note=partial(_note, words, False))).best
        quotes = quotes_of(documents, best) if best else {}
    firsts = (best.of(topic)[:1] if best else [] for topic in range(collection.model.n_topics))
    return [quotes[int(first[0][0])] if first else None for first in firsts]


def _question(manner: Question, name: str) -> Question:
    is_source = is_among(name, [manner.cluster or ""])
    return replace(manner, by=name, cluster=NO_CLUSTER if is_source else manner.cluster)


def _note(words: EraWords, has_more_fields: bool, part: Part, counted: Counted) -> _Note:
    """Any field that the user has named may turn out to hold dates."""
    lens = part.lens
    timed = [lens.date_field, DATE, lens.model.reading.get("roles", {}).get("labels") or DATE]
    if has_more_fields or any(is_among(name, timed) for name in part.field_names):
        return _Note(text_keys(part), words.slots(part.batch, counted.thetas))
    return _Note(text_keys(part), sparse.csr_array((len(part), words.n_slots), dtype=np.float32))


def _overview(survey: Survey) -> Findings:
    model = survey.model
    found = Findings(survey.n_documents)
    owned = np.zeros(model.n_topics, int)
    n_tokens = 0.0
    contest = Contest(model.n_topics)
    for own in survey.map(_bundle_overview):
        contest.add(own.best)
        owned += own.owned
        n_tokens += own.n_tokens
    found.best = contest.best()
    if 2 * n_tokens >= model.vocabulary.frequency[model.vocabulary.span(model.main_modality)].sum():
        found.owned = owned
    return found


def _bundle_overview(bundle: Bundle) -> _Overview:
    counted = bundle.counted()
    thetas = counted.thetas
    texts = np.concatenate([note.texts for note in bundle.noted()])
    sizes = lengths_of(thetas.starts)
    highest = np.maximum.reduceat(thetas.values, thetas.starts[:-1][sizes > 0])
    largest = thetas.topics[thetas.values == highest.repeat(sizes[sizes > 0])]
    return _Overview(
        best=BestDocuments.among(counted, bundle.documents.load().positions, texts),
        owned=np.bincount(largest, minlength=thetas.width),
        n_tokens=counted.lengths.sum(),
    )


def _eras(
    survey: Survey, comparison: Comparison, trends: Effects, words: EraWords
) -> list[list[list[Any]]]:
    era_of = eras_of(trends)
    members = partial(comparison.selection.members, comparison.levels)
    counts = reduce(add, survey.map(partial(_era_counts, words, era_of, members)))
    return list(words.by_topic(era_of, counts))


def _era_counts(
    words: EraWords,
    era_of: np.ndarray,
    members: Callable[[Documents], tuple[np.ndarray, np.ndarray]],
    bundle: Bundle,
) -> np.ndarray:
    documents, periods = members(bundle.documents.load())
    slots = sparse.vstack([note.slots for note in bundle.noted()], format="csr")
    return words.counts(slots[documents], periods, era_of)

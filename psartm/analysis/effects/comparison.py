"""Putting one question to the documents of a survey."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from psartm.analysis.effects import regression
from psartm.analysis.effects.controls import control_of
from psartm.analysis.effects.design import Design, Sample
from psartm.analysis.effects.fields import Field
from psartm.analysis.effects.levels import MOST_CATEGORIES, OTHER, levels_of
from psartm.analysis.effects.question import NO_CLUSTER, Question, is_among
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.scales import Scale, compared_scale, control_scale
from psartm.analysis.effects.survey import Survey
from psartm.analysis.effects.weights import capped, given_weights
from psartm.models.families import has_shaped_topics
from psartm.util.errors import InputError

NAMED_STRAYS = 3


class Comparison:
    """Chooses the documents that can answer a question, and divides them into levels."""

    def __init__(self, survey: Survey, question: Question) -> None:
        self._survey = survey
        self._question = question
        self._lengths = survey.lengths
        field = survey.field(question.by)
        tags = [survey.authors, *survey.model.reading.get("roles", {}).values()]
        scale = compared_scale(field, question, is_among(question.by, tags))
        controls = map(survey.field, question.controls)
        self._scales = {field: scale} | {own: control_scale(own, question) for own in controls}
        self._given = np.ones(len(self._lengths))
        if question.weight:
            self._given = given_weights(survey.field(question.weight))
        self._used = (self._lengths > 0) & (self._given > 0)
        for own, its_scale in self._scales.items():
            self._used &= own.holds(its_scale.is_readable)
        if not self._used.any():
            names = " and ".join(map(repr, question.needed))
            raise InputError(f"No document has both {names} and a word that the model knows.")
        self.levels = levels_of(field, scale, self._used, question)

    def effects(self) -> Effects:
        return self.effects_of(*self._survey.topics())

    def effects_of(self, shares: sparse.csr_array, bias: sparse.csr_array) -> Effects:
        """The effects on any topics of the survey's documents. See `Counted` for the arguments."""
        question = self._question
        documents, levels = self.levels.members.nonzero()
        lengths = self._lengths[documents]
        counted = np.ones(len(lengths)) if question.per_document else capped(lengths, levels)
        source = self._source()
        clusters = _clusters(source, len(self._lengths))[documents]
        sample = Sample(documents, levels, counted * self._given[documents], clusters)
        controls = [
            control_of(field, scale, self._used, is_among(field.name, question.continuous))
            for field, scale in list(self._scales.items())[1:]
        ]
        fitted = regression.fit(Design(self.levels, controls, sample), shares, bias)
        return Effects(
            question=question,
            kind=self.levels.kind,
            is_ordered=self.levels.is_ordered,
            controls=[control.title for control in controls],
            levels=self.levels.names,
            documents=self.levels.members.sum(axis=0),
            positions=self.levels.positions,
            shares=fitted.shares,
            slopes=fitted.slopes,
            p_values=fitted.p_values,
            source=_title_of(source),
            n_clusters=len(np.unique(clusters)),
            is_circular=self._is_circular,
            n_capped=0 if question.per_document else len(np.unique(documents[counted < lengths])),
            n_used=int(self._used.sum()),
            n_read=len(self._used),
        )

    def warnings(self) -> Iterator[str]:
        """What was left out or pooled, and whether the comparison is circular."""
        if self._is_circular:
            yield (
                f"{self._question.by!r} has shaped the topics in training, so its levels seem to "
                "differ more than they do. Compare them with a model that was trained without it."
            )
        if len(self.levels.names) > MOST_CATEGORIES and self.levels.kind == "category":
            by = self._question.by
            yield f"{by!r} has over {MOST_CATEGORIES} values. The rarest are pooled as {OTHER}."
        if self._used.all():
            return
        needed = ", ".join(map(repr, self._question.needed))
        strays = (_strays(field, scale) for field, scale in self._scales.items())
        yield (
            f"{np.count_nonzero(~self._used):,} of {len(self._used):,} documents are left out, "
            f"because they lack {needed} or a word that the model knows.{''.join(strays)}"
        )

    @property
    def _is_circular(self) -> bool:
        model = self._survey.model
        same = (name for name in model.vocabulary.modalities if is_among(name, [self._question.by]))
        return any(has_shaped_topics(model, name) for name in same)

    def _source(self) -> Field | None:
        """The field whose values are taken as independent, or None for single documents."""
        survey = self._survey
        if self._question.cluster:
            is_none = self._question.cluster == NO_CLUSTER
            return None if is_none else survey.field(self._question.cluster)
        # A comparison of authors is about these very people, so they are not a sample.
        if is_among(self._question.by, [survey.authors]) or not survey.has(survey.authors):
            return None
        authors = survey.field(survey.authors)
        return authors if np.ptp(authors.firsts[self._used]) else None  # Nor is a single author.


def _clusters(source: Field | None, n_documents: int) -> np.ndarray:
    """(D,): each document's cluster. One without a source is a cluster by itself."""
    alone = np.arange(n_documents)
    if source is None:
        return alone
    return np.where(source.firsts >= 0, n_documents + source.firsts, alone)


def _title_of(source: Field | None) -> str:
    if source is None:
        return ""
    return f"the first of {source.name}" if source.has_lists else source.name


def _strays(field: Field, scale: Scale) -> str:
    """A sentence that names the values that are no numbers or dates, if there are any."""
    strays = np.flatnonzero(~scale.is_readable).tolist()
    if not strays:
        return ""
    named = [f"{field.texts[value]!r:.40}" for value in strays[:NAMED_STRAYS]]
    if len(strays) > NAMED_STRAYS:
        named.append(f"and {len(strays) - NAMED_STRAYS:,} more")
    return f" In {field.name!r}, these values are not {scale.kind}s: {', '.join(named)}."

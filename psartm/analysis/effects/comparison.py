"""Putting one question to the documents of a survey."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial, reduce
from operator import add

import numpy as np
from scipy import sparse

from psartm.analysis.effects import regression
from psartm.analysis.effects.controls import control_of
from psartm.analysis.effects.design import Layout
from psartm.analysis.effects.fields import Field
from psartm.analysis.effects.levels import MOST_CATEGORIES, OTHER, levels_of
from psartm.analysis.effects.question import NO_CLUSTER, Question, is_among
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.sampling import Sampler, Selection
from psartm.analysis.effects.scales import Scale, compared_scale, control_scale
from psartm.analysis.effects.survey import Bundle, Survey
from psartm.analysis.effects.weights import GivenWeights, caps_of
from psartm.analysis.themes import Themes
from psartm.models.families import has_shaped_topics
from psartm.util.errors import InputError

NAMED_STRAYS = 3


class Comparison:
    """Chooses the documents that can answer a question, and divides them into levels."""

    def __init__(self, survey: Survey, question: Question) -> None:
        self._survey = survey
        self._question = question
        field = survey.field(question.by)
        tags = [survey.authors, *survey.model.reading.get("roles", {}).values()]
        scale = compared_scale(field, question, is_among(question.by, tags))
        controls = map(survey.field, question.controls)
        self._scales = {field: scale} | {own: control_scale(own, question) for own in controls}
        self.selection = Selection(
            fields=list(self._scales),
            readable=[own.is_readable for own in self._scales.values()],
            weights=GivenWeights.of(survey, question.weight) if question.weight else None,
        )
        self._take_census()
        if not self._n_used:
            names = " and ".join(map(repr, question.needed))
            raise InputError(f"No document has both {names} and a word that the model knows.")
        self.levels = levels_of(field, scale, self._sizes[field], question)

    def effects(
        self, themes: Themes | None = None, bundles: Sequence[Bundle] | None = None
    ) -> Effects:
        """The effects on the survey's topics or their themes. `bundles` may be recounted ones."""
        survey = self._survey
        source = self._source
        controls = [
            control_of(own, scale, self._sizes[own], is_among(own.name, self._question.continuous))
            for own, scale in list(self._scales.items())[1:]
        ]
        layout = Layout(self.levels, self._lengths.sum(axis=1), controls)
        caps = None if self._question.per_document else caps_of(self._lengths)
        sampler = Sampler(self.selection, layout, caps, source, themes.mixing if themes else None)
        tasks = bundles or survey.bundles
        fitted = regression.fit(layout, sampler, tasks, survey.runner, survey.spool)
        if source and survey.presence(source).has_lists:
            source = f"the first of {source}"
        return Effects(
            question=self._question,
            kind=self.levels.kind,
            is_ordered=self.levels.is_ordered,
            controls=[control.title for control in controls],
            levels=self.levels.names,
            documents=layout.sizes,
            positions=self.levels.positions,
            shares=fitted.shares,
            slopes=fitted.slopes,
            p_values=fitted.p_values,
            source=source or "",
            n_clusters=fitted.n_clusters,
            is_circular=self._is_circular,
            n_capped=fitted.n_capped,
            n_used=self._n_used,
            n_read=survey.n_documents,
            noun="theme" if themes else "topic",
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
        n_read = self._survey.n_documents
        if self._n_used == n_read:
            return
        needed = ", ".join(map(repr, self._question.needed))
        strays = (_strays(field, scale) for field, scale in self._scales.items())
        yield (
            f"{n_read - self._n_used:,} of {n_read:,} documents are left out, "
            f"because they lack {needed} or a word that the model knows.{''.join(strays)}"
        )

    def _take_census(self) -> None:
        """Count the chosen documents, and those among them that hold each value."""
        self._source = self._possible_source()
        self._n_used = 0
        self._sizes = {field: np.zeros(len(field.texts), np.int64) for field in self._scales}
        sources: set[int] = set()
        for census in self._survey.map(partial(self.selection.census, self._source)):
            self._n_used += census.n_used
            sources |= census.sources
            for sizes, (values, counts) in zip(self._sizes.values(), census.values, strict=True):
                sizes[values] += counts
        if len(sources) < 2 and not self._question.cluster:  # A single author is not a sample.
            self._source = None

    def _possible_source(self) -> str | None:
        """The field whose values are taken as independent, or None for single documents."""
        survey = self._survey
        cluster = self._question.cluster
        if cluster == NO_CLUSTER:
            return None
        if cluster:
            survey.presence(cluster)
            return cluster
        # A comparison of authors is about these very people, so they are not a sample.
        if is_among(self._question.by, [survey.authors]) or not survey.has(survey.authors):
            return None
        return survey.authors

    @cached_property
    def _lengths(self) -> sparse.csr_array:
        """The `length_tally` of all documents."""
        return reduce(add, self._survey.map(partial(self.selection.lengths, self.levels)))

    @property
    def _is_circular(self) -> bool:
        model = self._survey.model
        same = (name for name in model.vocabulary.modalities if is_among(name, [self._question.by]))
        return any(has_shaped_topics(model, name) for name in same)


def _strays(field: Field, scale: Scale) -> str:
    """A sentence that names the values that are no numbers or dates, if there are any."""
    strays = np.flatnonzero(~scale.is_readable).tolist()
    if not strays:
        return ""
    named = [f"{field.texts[value]!r:.40}" for value in strays[:NAMED_STRAYS]]
    if len(strays) > NAMED_STRAYS:
        named.append(f"and {len(strays) - NAMED_STRAYS:,} more")
    return f" In {field.name!r}, these values are not {scale.kind}s: {', '.join(named)}."

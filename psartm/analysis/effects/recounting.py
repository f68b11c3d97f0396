"""Counting a survey's documents again, by the topics of a rerun."""

from functools import partial

import numpy as np
from scipy import sparse

from psartm.analysis.collection import digest_of
from psartm.analysis.effects.comparison import Comparison
from psartm.analysis.effects.counting import Counted, TopicCounter, packed
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.survey import Survey
from psartm.analysis.partners import Matcher, Partners
from psartm.analysis.parts import Part
from psartm.analysis.themes import Themes, regrouped
from psartm.scores.likeness import nearest, topic_directions
from psartm.storage.batch import Batch
from psartm.storage.kept import KEY_DIGITS
from psartm.storage.model import Model


class Recounter:
    """Puts a comparison's question to each rerun."""

    def __init__(self, survey: Survey, comparison: Comparison, themes: Themes | None) -> None:
        self._survey = survey
        self._comparison = comparison
        self._themes = themes
        self._matcher = Matcher(survey.model)

    def effects_in(self, rerun: Model) -> tuple[Effects, np.ndarray]:
        """The effects of each topic's partner in the rerun, and which topics (T,) have one."""
        name = f"rerun-{digest_of(rerun, None)[:KEY_DIGITS]}"
        if self._themes:
            owners = _likest_topics(self._survey.model, rerun)
            is_matched = np.ones(len(self._themes.groups), bool)
            return self._effects(rerun, f"{name}-themes", owners), is_matched
        partners = self._matcher.partners_in(rerun)
        owners = partners.owners
        groups = self._groups(partners)
        if len(groups) < len(owners):
            rerun = regrouped(rerun, groups)
            owners = owners[[group[0] for group in groups]]
        return self._effects(rerun, name, owners), partners.is_matched

    def _effects(self, rerun: Model, name: str, owners: np.ndarray) -> Effects:
        """Each topic of the rerun counts for its owner among ours, unless that is negative."""
        model = self._survey.model
        paired = np.flatnonzero(owners >= 0)
        entries = np.ones(len(paired)), (paired, owners[paired])
        as_ours = sparse.csr_array(entries, (len(owners), model.n_topics))
        rows = np.where(_is_known(model), model.vocabulary.rows_in(rerun.vocabulary), -1)
        count = partial(_counted, TopicCounter(rerun), rows, as_ours)
        bundles = self._survey.recounted(lambda own: own.kept(name, Counted, partial(count, own)))
        return self._comparison.effects(self._themes, bundles)

    def _groups(self, partners: Partners) -> list[list[int]]:
        """The rerun's topics after the like of the model's edits, each as the list of its parts.

        It loses as many as the edits have dropped: those that are least like any that are left.
        Otherwise they would keep the words that the model gives to its other topics.
        """
        owners = partners.owners
        groups = [np.flatnonzero(owners == own).tolist() for own in np.unique(owners[owners >= 0])]
        n_dropped = max(len(owners) - self._matcher.n_parts.sum(), 0)
        unlike_first = np.argsort(partners.cosines, kind="stable")
        single = unlike_first[owners[unlike_first] < 0][n_dropped:]
        return groups + [[topic] for topic in single.tolist()]


def _likest_topics(model: Model, rerun: Model) -> np.ndarray:
    """For each topic of the rerun, the likest of ours. A theme takes any number of them."""
    ours = model.vocabulary.span(model.main_modality)
    theirs = rerun.vocabulary.span(rerun.main_modality)
    rows = model.vocabulary.rows_in(rerun.vocabulary)[ours]
    common = np.flatnonzero(rows >= 0)
    directions = topic_directions(rerun)[:, rows[common] - theirs.start]
    return nearest(directions, topic_directions(model)[:, common], 1)[0][:, 0]


def _is_known(model: Model) -> np.ndarray:
    """(W,): the tokens that the model reads. A rerun knows those that an edit has dropped."""
    return np.asarray((model.vocabulary.frequency > 0) & model.phi.filled_rows())


def _counted(
    counter: TopicCounter, rows: np.ndarray, as_ours: sparse.csr_array, part: Part
) -> Counted:
    """`rows` (W,) has the rerun's row for each of the model's, and `as_ours` maps its topics."""
    own = part.batch
    batch = Batch.from_entries(own.indptr, rows[own.rows][own.words], own.counts)
    lengths, thetas, bias = counter.count_batch(batch, part.positions)
    return Counted(lengths, packed(thetas.matrix() @ as_ours), packed(bias.matrix() @ as_ours))

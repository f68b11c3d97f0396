"""Repeating a user's splits in a rerun, so that its topics can be compared with the halves."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from psartm.analysis.editing import edited
from psartm.analysis.editing.plan import obstacle_to_split
from psartm.analysis.partners import Matcher
from psartm.analysis.repeating import unwarned
from psartm.storage.lineage import Changes, Edit, edits_that_split
from psartm.storage.model import Model


def with_splits(rerun: Model, model: Model, samples: Callable[[], Sequence[Path]]) -> Model:
    """Split each topic of the rerun that is the nearest to several of the model's halves.

    It is divided in the rerun's own documents, which `samples` gives, and the halves have no say
    in that. So they recur only if other documents divide along the same line.
    """
    halves = _halves_in(model)
    if not halves:
        return rerun
    matcher = Matcher(model)
    for _ in edits_that_split(model.steps):  # A half may have been split again.
        claims = Counter(matcher.nearest_in(rerun)[halves].tolist())
        shared = [topic for topic, n in claims.items() if n > 1]
        topics = [topic for topic in shared if not obstacle_to_split(rerun, topic)]
        if not topics:
            break
        with unwarned():
            rerun = edited(rerun, Changes(split=topics), samples())
    return rerun


def _halves_in(model: Model) -> list[int]:
    """The topics that a split has made, and that no merge has changed since."""
    halves: list[int] = []
    for step in model.steps:
        if isinstance(step, Edit):
            is_alone = [len(group) == 1 for group in step.members]
            is_half = np.isin([group[0] for group in step.members], halves + step.changes.split)
            halves = np.flatnonzero(is_half & is_alone).tolist()
    return halves

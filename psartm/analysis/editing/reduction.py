"""Choosing which topics to merge, in order to reach a smaller number of them."""

from psartm.analysis.themes.tree import groups_of
from psartm.storage.model import Model
from psartm.util.errors import InputError


def reduced(model: Model, groups: list[list[int]], n_topics: int) -> list[list[int]]:
    """Merge groups into their themes. Dead topics go first, and background ones stay."""
    fixed = [group for group in groups if model.topics.background[group[0]]]
    if not len(fixed) < n_topics <= len(groups):
        raise InputError(
            f"The number of topics can be reduced to between {len(fixed) + 1:,} and "
            f"{len(groups):,}, not to {n_topics:,}."
        )
    free = [group for group in groups if not model.topics.background[group[0]]]
    live = [group for group in free if not model.topics.dead[group].all()]
    n_wanted = n_topics - len(fixed)
    if len(live) > n_wanted:
        return sorted([*fixed, *map(sorted, groups_of(model, live, n_wanted))])
    dead = [group for group in free if model.topics.dead[group].all()]
    return sorted([*fixed, *live, *dead[len(groups) - n_topics :]])

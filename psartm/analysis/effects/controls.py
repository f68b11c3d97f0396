"""The fields that are held equal, as columns of the regression."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.analysis.effects.fields import Field, grouping
from psartm.analysis.effects.scales import FEW_NUMBERS, Scale

KNOTS = 8  # A curve is a broken line with this many knots.


class Control(NamedTuple):
    """One control."""

    name: str
    columns: sparse.csr_array  # (V, K): those of each value. For categories they are bool.
    is_curve: bool
    is_partition: bool  # Whether each document has a 1 in a single column.

    @property
    def width(self) -> int:
        return int(self.columns.shape[1])

    @property
    def title(self) -> str:
        """The name, with the way in which the field was read."""
        if self.is_curve:
            return f"{self.name} (as a curve)"
        return f"{self.name} ({self.width:,} categories)"


def control_of(field: Field, scale: Scale, holders: np.ndarray, is_curve: bool) -> Control:
    """The control for some documents, of which so many `holders` (V,) have each value.

    With `is_curve`, the user has asked for a curve.
    """
    sizes = holders * scale.is_readable
    present = np.flatnonzero(sizes)
    texts = [scale.texts[value] for value in present]
    keys = np.array(texts, object) if scale.kind == "category" else scale.positions[present]
    different, numbers = np.unique(keys, return_inverse=True)
    are_periods = scale.kind == "date" and max(map(len, texts)) <= len("2024-03")
    is_free = len(different) <= max(FEW_NUMBERS, sizes.sum() / 2 if are_periods else 0)
    if scale.kind != "category" and (is_curve or not is_free):
        chosen = sparse.eye_array(len(sizes), format="csr")[:, present]
        columns = chosen @ _hats(keys, sizes[present])
        return Control(field.name, columns, is_curve=True, is_partition=False)
    group_of = np.full(len(sizes), -1)
    group_of[present] = numbers
    return Control(field.name, grouping(group_of), is_curve=False, is_partition=not field.has_lists)


def _hats(positions: np.ndarray, sizes: np.ndarray) -> sparse.csr_array:
    """(V, knots): each position's weights on its two nearest knots.

    With few different positions the line is straight, because knots would make it a category.
    """
    n_knots = KNOTS if len(np.unique(positions)) > FEW_NUMBERS else 2
    quantiles = np.linspace(0, 1, n_knots)
    knots = np.unique(np.quantile(positions, quantiles, weights=sizes, method="inverted_cdf"))
    lower, part = np.divmod(np.interp(positions, knots, np.arange(len(knots))), 1)
    places = np.column_stack([lower, lower + 1]).astype(np.int32).ravel()
    weights = np.column_stack([1 - part, part]).ravel()
    return sparse.csr_array((weights, places, np.arange(0, len(places) + 1, 2)))

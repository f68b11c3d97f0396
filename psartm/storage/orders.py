"""The order of the levels of ordered categories, such as low < middle < high."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

# For a field's name, its levels in their order. Each is the text of a value, and 1.0 is "1".
Orders = Mapping[str, Sequence[str]]
NO_ORDERS: Orders = {}


def joined_orders(parts: Iterable[Orders]) -> Orders:
    """An order that agrees with all parts, each of which may know only some of the levels.

    A field on which the parts contradict each other has no order.
    """
    sorters: dict[str, TopologicalSorter[str]] = {}
    for part in parts:
        for field, levels in part.items():
            sorter = sorters.setdefault(field, TopologicalSorter())
            for level in levels:
                sorter.add(level)
            for earlier, later in pairwise(levels):
                sorter.add(later, earlier)
    joined = {}
    for field, sorter in sorters.items():
        with suppress(CycleError):
            joined[field] = list(sorter.static_order())
    return joined

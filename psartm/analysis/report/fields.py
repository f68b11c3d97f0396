"""What a report shows of the comparisons by a field."""

from typing import Any

import numpy as np

from psartm.analysis.effects.figure import MOST_ORDERED
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.table import basis
from psartm.analysis.report.rounding import millionths, short
from psartm.storage.model import Model

CATEGORIES = 8
LEADERS = 15
LEAST_SHARE = 0.01  # A leader has at least this much of the share of the first one.
ENOUGH_DOCUMENTS = 20  # A thinner level heads no list, unless most levels are so thin.


def facts_of_field(effects: Effects, model: Model) -> dict[str, Any]:
    """A field's levels, and the subjects that have the largest shares in each."""
    values = np.where(model.topics.background, 0, effects.shares.value)
    leaders = []
    for level, own in enumerate(values):
        topics = np.argsort(-own, kind="stable")[:LEADERS]
        topics = topics[own[topics] > LEAST_SHARE * own.max()]
        shares = [millionths(array[level, topics]) for array in effects.shares[:3]]
        leaders.append({"topics": topics.tolist(), "values": shares})
    return {
        "field": effects.field,
        "kind": effects.kind,
        "levels": effects.levels,
        "documents": effects.documents.tolist(),
        "positions": None if effects.positions is None else effects.positions.tolist(),
        "basis": basis(effects),
        "nLeftOut": effects.n_read - effects.n_used,
        "leaders": leaders,
    }


def trend_of_item(effects: Effects, item: int) -> dict[str, Any]:
    if not (effects.slopes and effects.trends[item]):
        return {}
    return {"trend": effects.trends[item], "slope": short(effects.slopes.value[item])}


def shares_of_item(effects: Effects, item: int, is_whole: bool = False) -> dict[str, Any]:
    """An item's shares in all levels. Of unordered ones, only the `shown` need theirs."""
    facts: dict[str, Any] = {}
    stored: Any = slice(None)
    if effects.slopes:
        facts["course"] = effects.course(item)
    elif not effects.is_ordered or len(effects.levels) > MOST_ORDERED:
        facts["shown"] = _shown(effects, item).tolist()
        if not is_whole:
            stored = facts["shown"]
            facts["levels"] = stored
    return facts | {"values": [millionths(array[stored, item]) for array in effects.shares[:3]]}


def _shown(effects: Effects, item: int) -> np.ndarray:
    """A few levels are all shown. Of many, those in which the item is surely above its usual."""
    shares = effects.shares.value[:, item]
    levels = np.arange(len(shares))
    if len(levels) > CATEGORIES:
        documents = effects.documents
        enough = min(ENOUGH_DOCUMENTS, np.sort(documents)[-CATEGORIES])
        usual = np.average(shares, weights=documents)
        levels = levels[(documents >= enough) & (effects.shares.low[:, item] > usual)]
    return levels[np.argsort(-shares[levels], kind="stable")][:CATEGORIES]

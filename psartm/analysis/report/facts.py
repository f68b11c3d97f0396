"""The data of a report, in the form that its scripts read."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from psartm.analysis.effects.figure import MOST_ORDERED
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.table import basis
from psartm.analysis.report.findings import Findings
from psartm.analysis.report.junk import junk_reasons
from psartm.analysis.report.rounding import millionths, short
from psartm.analysis.report.topic_map import MOST_EMBEDDED, places_of
from psartm.analysis.report.training import training_of
from psartm.scores.likeness import DUPLICATE, nearest, topic_directions
from psartm.storage.model import Model

WORDS, OTHER_TOKENS, NEIGHBOURS, CATEGORIES = 20, 8, 4, 8
RELEVANCES = np.linspace(0, 1, 11)  # The slider's positions.
# A word needs this count in a topic. Rarer words would lead every list, because of their high lift.
LEAST_COUNT = 3


def facts_of(model: Model, found: Findings) -> dict[str, Any]:
    n_live = np.count_nonzero(~model.topics.dead)
    directions = topic_directions(model, 200 if n_live <= MOST_EMBEDDED else 30)
    closest, cosines = nearest(directions, directions, NEIGHBOURS + 1)
    others = {name: model.phi.top_rows(name, OTHER_TOKENS) for name in model.trained_modalities[1:]}
    places, tokens, topics = places_of(model, directions), model.vocabulary.tokens, []
    junk = junk_reasons(model, directions, found.owned)
    for t, words in enumerate(_words(model)):
        pairs = zip(closest[t].tolist(), cosines[t].tolist(), strict=True)
        neighbours = [(s, cosine) for s, cosine in pairs if s != t and cosine > 0][:NEIGHBOURS]
        topics.append({
            "name": model.names[t],
            "share": short(model.topics.shares[t]),
            "dead": bool(model.topics.dead[t]),
            "background": bool(model.topics.background[t]),
            "junk": junk[t],
            "duplicates": [s for s, cosine in neighbours if cosine >= DUPLICATE],
            "neighbours": [[s, short(cosine)] for s, cosine in neighbours],
            "place": list(map(short, places[t])),
            "words": words,
            "others": {name: [tokens[row] for row in top[t]] for name, top in others.items()},
            "documents": found.best.of(t) if found.best else [],
            "eras": found.eras[t] if found.eras else [],
        })  # fmt: skip
    return {
        "family": model.family,
        "nDocuments": found.n_documents,
        "nWords": len(model.vocabulary.modalities[model.main_modality]),
        "shownWords": WORDS,
        "topics": topics,
        "documents": found.quotes,
        "time": found.time and _effects(found.time),
        "effects": list(map(_effects, found.effects)),
        "training": training_of(model),
    }


def _effects(effects: Effects) -> dict[str, Any]:
    """A field's levels, and each topic's shares in them or in its top categories."""
    topics: list[dict[str, Any]] = []
    for t in range(effects.shares.value.shape[1]):
        own: dict[str, Any] = {}
        shown: Any = slice(None)
        if effects.slopes:
            slope = short(effects.slopes.value[t])
            own = {"trend": effects.trends[t], "course": effects.course(t), "slope": slope}
        elif not effects.is_ordered or len(effects.levels) > MOST_ORDERED:
            # A thin level may have a high share by chance, so the interval's low end decides.
            shown = np.argsort(-effects.shares.low[:, t], kind="stable")[:CATEGORIES]
            own = {"levels": shown.tolist()}
        topics.append(own | {"shares": [millionths(a[shown, t]) for a in effects.shares[:3]]})
    return {
        "field": effects.field,
        "kind": effects.kind,
        "levels": effects.levels,
        "documents": effects.documents.tolist(),
        "positions": None if effects.positions is None else effects.positions.tolist(),
        "basis": basis(effects),
        "nLeftOut": effects.n_read - effects.n_used,
        "topics": topics,
    }


def _words(model: Model) -> Iterable[list[list[Any]]]:
    """For each topic, [word, p(w | t), p(w)] of every word that some slider position shows.

    Relevance is lambda ln p(w | t) + (1 - lambda) ln(p(w | t) / p(w)) (Sievert and Shirley, 2014).
    """
    vocabulary, span = model.vocabulary, model.vocabulary.span(model.main_modality)
    sizes = model.arrays["sizes"][vocabulary.modality_of_row[span.start]]
    frequent = model.phi.above(model.main_modality, 0.99 * LEAST_COUNT / np.maximum(sizes, 1e-30))
    shown = frequent.maximum(model.phi.top(model.main_modality, WORDS).sorted_indices())
    for size, (start, end) in zip(sizes, pairwise(shown.indptr), strict=True):
        rows, values = shown.indices[start:end], shown.data[start:end]
        shares = vocabulary.shares[rows]
        usable = np.flatnonzero((values * size >= LEAST_COUNT) & (shares > 0))
        likeliest = _highest(values[None])
        relevances = np.log(values[usable]) - np.outer(1 - RELEVANCES, np.log(shares[usable]))
        chosen = np.union1d(likeliest[shares[likeliest] > 0], usable[_highest(relevances)])
        chosen = chosen[np.argsort(-values[chosen], kind="stable")]
        columns = (array[chosen].tolist() for array in (rows, values, shares))
        yield [
            [vocabulary.tokens[row], short(value), short(share)]
            for row, value, share in zip(*columns, strict=True)
        ]


def _highest(scores: np.ndarray) -> np.ndarray:
    """The columns of the WORDS highest scores in each row. Of equal ones, the first are taken."""
    columns = np.arange(scores.shape[1])
    if len(columns) > WORDS:  # So only a few need to be sorted.
        least = np.partition(scores, -WORDS)[:, [-WORDS]]
        columns = columns[(scores >= least).any(axis=0)]
    return columns[np.argsort(-scores[:, columns], kind="stable")[:, :WORDS].ravel()]

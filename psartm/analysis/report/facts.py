"""The data of a report, in the form that its script, page.js, reads."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from psartm.analysis.collection import Part
from psartm.analysis.report.documents import DocumentSummary
from psartm.analysis.report.topic_map import MOST_EMBEDDED, places_of
from psartm.scores.likeness import DUPLICATE, nearest, topic_directions
from psartm.storage.model import Model

WORDS, OTHER_TOKENS, NEIGHBOURS = 20, 8, 4
RELEVANCES = np.linspace(0, 1, 11)  # The slider's positions.
# A word needs this count in a topic. Rarer words would lead every list, because of their high lift.
LEAST_COUNT = 3
CURVE_POINTS, MOST_CURVES = 300, 8


def facts_of(model: Model, parts: Iterable[Part]) -> dict[str, Any]:
    summary = DocumentSummary(model)
    for part in parts:
        summary.add(part)
    directions = topic_directions(model, 200 if model.n_topics <= MOST_EMBEDDED else 30)
    closest, cosines = nearest(directions, directions, NEIGHBOURS + 1)
    periods, trends = summary.trends()
    others = {name: model.phi.top_rows(name, OTHER_TOKENS) for name in model.trained_modalities[1:]}
    places, tokens, topics = places_of(model, directions), model.vocabulary.tokens, []
    for t, words in enumerate(_words(model)):
        pairs = zip(closest[t].tolist(), cosines[t].tolist(), strict=True)
        neighbours = [(s, cosine) for s, cosine in pairs if s != t and cosine > 0][:NEIGHBOURS]
        topics.append({
            "name": model.names[t],
            "share": _short(model.topics.shares[t]),
            "dead": bool(model.topics.dead[t]),
            "background": bool(model.topics.background[t]),
            "duplicates": [s for s, cosine in neighbours if cosine >= DUPLICATE],
            "neighbours": [[s, _short(cosine)] for s, cosine in neighbours],
            "place": list(map(_short, places[t])),
            "words": words,
            "others": {name: [tokens[row] for row in top[t]] for name, top in others.items()},
            "documents": summary.best_of(t),
            "trend": list(map(_short, trends[:, t])),
        })  # fmt: skip
    return {
        "family": model.family,
        "nDocuments": summary.n_documents,
        "nWords": len(model.vocabulary.modalities[model.main_modality]),
        "shownWords": WORDS,
        "topics": topics,
        "documents": summary.quoted(),
        "periods": periods,
        "curves": _curves(model),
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
        likeliest = np.argsort(-values, kind="stable")[:WORDS]
        chosen = set(likeliest[shares[likeliest] > 0])
        relevances = np.log(values[usable]) - np.outer(1 - RELEVANCES, np.log(shares[usable]))
        chosen.update(usable[np.argsort(-relevances, kind="stable")[:, :WORDS]].flat)
        yield [
            [vocabulary.tokens[rows[i]], _short(values[i]), _short(shares[i])]
            for i in sorted(chosen, key=lambda i: (-values[i], i))
        ]


def _curves(model: Model) -> dict[str, list[list[float]]]:
    """The points [pass, value] of each score that is a number and has changed in training."""
    history, curves = model.history, {}
    every = 1 + len(history) // CURVE_POINTS
    for key in dict.fromkeys(key for scores in history for key in scores if key != "loss"):
        values = ((n, scores.get(key)) for n, scores in enumerate(history, 1))
        points = [[n, _short(value)] for n, value in values if isinstance(value, int | float)]
        if len({value for _, value in points}) > 1:
            curves[key] = points[::-every][::-1]
    return dict(list(curves.items())[:MOST_CURVES])


def _short(value: float) -> float:
    return float(f"{value:.4g}")

"""The data of a report, in the form that its scripts read.

A topic and a theme are both an *item*. A key that would be empty is left out.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from psartm.analysis.relevance import Candidates, candidates_in, candidates_of
from psartm.analysis.report.fields import facts_of_field, shares_of_item, trend_of_item
from psartm.analysis.report.findings import Findings
from psartm.analysis.report.junk import junk_reasons
from psartm.analysis.report.rounding import millionths, short
from psartm.analysis.report.topic_map import MOST_EMBEDDED, circles_of
from psartm.analysis.report.training import training_of
from psartm.analysis.themes import Themes
from psartm.analysis.themes.naming import topic_names
from psartm.scores.likeness import DUPLICATE, nearest, topic_directions
from psartm.storage.model import Model

WORDS = 20
OTHER_TOKENS = 8
NEIGHBOURS = 4
THEME_DOCUMENTS = 6
RELEVANCES = np.linspace(0, 1, 11)  # The slider's positions.
# Only so many topics, the largest, are given in full. That bounds the size of the file.
MOST_DETAILED = 1500
BRIEF_WORDS = 10
BRIEF_RELEVANCES = np.array([0.6])
BRIEF_CHARACTERS = 110

Item = dict[str, Any]


def facts_of(model: Model, found: Findings) -> dict[str, Any]:
    themes = found.themes or Themes(model)
    words = _Words(model)
    topics = list(_topics(model, themes, found, words))
    of_themes = list(_themes(model, themes, found, words, topics))
    return {
        "family": model.family,
        "nDocuments": found.n_documents,
        "nWords": len(model.vocabulary.modalities[model.main_modality]),
        "shownWords": WORDS,
        "topics": topics,
        "themes": of_themes,
        "documents": _quotes(found, topics),
        "fields": [facts_of_field(own.topics, model) for own in found.comparisons],
        "hasTime": found.has_time,
        "training": training_of(model),
        **words.facts(),
    }


class _Words:
    """Numbers the words that the items list, so that each is spelled once."""

    def __init__(self, model: Model) -> None:
        self._vocabulary = model.vocabulary
        self._numbers: dict[int, int] = {}

    def listed(self, own: Candidates, is_brief: bool = False) -> Item:
        """Every word that some position of the slider shows, the likeliest first."""
        best = own.best(BRIEF_RELEVANCES, BRIEF_WORDS) if is_brief else own.best(RELEVANCES, WORDS)
        chosen = np.unique(best)
        chosen = chosen[np.argsort(-own.probabilities[chosen], kind="stable")]
        rows = own.rows[chosen].tolist()
        return {
            "words": [self._numbers.setdefault(row, len(self._numbers)) for row in rows],
            "probabilities": millionths(np.maximum(own.probabilities[chosen], 1e-6)),
        }

    def facts(self) -> dict[str, Any]:
        return {
            "vocabulary": [self._vocabulary.tokens[row] for row in self._numbers],
            "frequencies": list(map(short, self._vocabulary.shares[list(self._numbers)])),
        }


def _topics(model: Model, themes: Themes, found: Findings, words: _Words) -> Iterator[Item]:
    shares, dead, background, _ = model.topics
    directions = topic_directions(model, 200 if np.count_nonzero(~dead) <= MOST_EMBEDDED else 30)
    closest, cosines = nearest(directions, directions, NEIGHBOURS + 1)
    others = {name: model.phi.top_rows(name, OTHER_TOKENS) for name in model.trained_modalities[1:]}
    circles = circles_of(shares, directions, themes.members).round(4).tolist()
    junk = junk_reasons(model, directions, found.owned)
    names = topic_names(model)
    tokens = model.vocabulary.tokens
    detailed = set(np.argsort(-shares, kind="stable")[:MOST_DETAILED].tolist())
    for t, candidates in enumerate(candidates_of(model, model.main_modality, WORDS)):
        pairs = zip(closest[t].tolist(), cosines[t].tolist(), strict=True)
        neighbours = [(s, cosine) for s, cosine in pairs if s != t and cosine > 0][:NEIGHBOURS]
        is_brief = t not in detailed
        item: Item = {
            "named": bool(model.names[t]),
            "dead": bool(dead[t]),
            "background": bool(background[t]),
            "junk": junk[t],
            "duplicates": [s for s, cosine in neighbours if cosine >= DUPLICATE],
            "documents": found.best.of(t)[: 1 if is_brief else None] if found.best else [],
            "brief": is_brief,
        }
        if found.has_time:
            item |= trend_of_item(found.comparisons[0].topics, t)
        if not is_brief:
            item |= {
                "neighbours": [[s, round(cosine, 2)] for s, cosine in neighbours],
                "others": {name: [tokens[row] for row in top[t]] for name, top in others.items()},
                "eras": found.eras[t] if found.eras else [],
                "shares": [shares_of_item(own.topics, t) for own in found.comparisons],
            }
        always = {"name": names[t], "share": short(shares[t]), "place": circles[t]}
        yield always | words.listed(candidates, is_brief) | {k: v for k, v in item.items() if v}


def _themes(
    model: Model, themes: Themes, found: Findings, words: _Words, topics: list[Item]
) -> Iterator[Item]:
    vocabulary = model.vocabulary
    sizes = model.arrays["sizes"][list(vocabulary.modalities).index(model.main_modality)]
    candidates = candidates_in(themes.probabilities, sizes @ themes.mixing, vocabulary)
    for number, (members, own) in enumerate(zip(themes.members, candidates, strict=False)):
        quoted = (t for t in members if "documents" in topics[t])
        item = words.listed(own) | {
            "name": themes.names[number],
            "share": short(themes.shares[number]),
            "topics": members,
            "quoted": list(quoted)[:THEME_DOCUMENTS],
            "shares": [shares_of_item(c.themes, number, is_whole=True) for c in found.comparisons],
        }
        yield item | (trend_of_item(found.comparisons[0].themes, number) if found.has_time else {})


def _quotes(found: Findings, topics: list[Item]) -> dict[int, tuple[str, str, str]]:
    """A document that only brief topics quote is cut short."""
    quotes = {}
    for item in topics:
        for position, _ in item.get("documents", ()):
            name, date, snippet = found.quotes[position]
            if "brief" not in item:
                quotes[position] = name, date, snippet
            elif position not in quotes:
                is_long = len(snippet) > BRIEF_CHARACTERS
                quotes[position] = (
                    name,
                    date,
                    f"{snippet[:BRIEF_CHARACTERS]}..." if is_long else snippet,
                )
    return quotes

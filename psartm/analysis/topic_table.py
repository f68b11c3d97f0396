"""The table of topics that a paper needs."""

from collections.abc import Iterator
from pathlib import Path
from textwrap import shorten
from typing import Any

from psartm.analysis.collection import Collection
from psartm.analysis.latex import Cells
from psartm.analysis.paper_table import Layout, TableKind, one_line
from psartm.analysis.relevance import distinctive_words
from psartm.analysis.report.findings import examples_in
from psartm.analysis.reruns import kept_reruns
from psartm.analysis.stability import stability
from psartm.analysis.themes.naming import topic_names
from psartm.models.families import require_probabilities
from psartm.storage.model import Model

TABLE = TableKind("topics", (b"topic,name,share,",))
EXAMPLE_CHARACTERS = 110
_WIDTHS = {"topic": 4, "share": 2, "frequent": 5, "distinctive": 5, "example": 6, "stability": 2.4}


def topic_rows(
    model: Model, n_words: int, documents: Collection | None, run: Path | None
) -> list[dict[str, Any]]:
    """Examples need `documents`, and the stability needs reruns that the `run` has kept."""
    require_probabilities(model, "A table of topics")
    tokens = model.vocabulary.tokens
    modality = model.main_modality
    frequent = model.phi.top_rows(modality, n_words)
    distinctive = [own.rows for own in distinctive_words(model, modality, n_words)]
    columns: dict[str, Any] = {
        "topic": range(model.n_topics),
        "name": topic_names(model),
        "share": model.topics.shares.tolist(),
        "frequent": [", ".join(tokens[row] for row in rows) for rows in frequent],
        "distinctive": [", ".join(tokens[row] for row in rows) for rows in distinctive],
    }
    if documents:
        quotes = examples_in(documents)
        columns["example_id"] = [quote and quote[0] for quote in quotes]
        columns["example"] = [quote and one_line(quote[2]) for quote in quotes]
    if run and (reruns := kept_reruns(model, run)):
        columns["stability"] = [row["stability"] for row in stability(model, reruns)]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def write_topics(path: Path, rows: list[dict[str, Any]]) -> None:
    keys = [key for key in _WIDTHS if key in rows[0]]
    total = sum(map(_WIDTHS.__getitem__, keys))
    caption = "The topics, with their shares of all words, and their leading words."
    if "stability" in keys:
        caption += " The stability, from 0 to 1, tells how well a topic recurs on other documents."
    layout = Layout(caption, _cells(rows, keys), [_WIDTHS[key] / total for key in keys], False)
    TABLE.write(path, [list(rows[0]), *(list(row.values()) for row in rows)], layout)


def _cells(rows: list[dict[str, Any]], keys: list[str]) -> Iterator[Cells]:
    """A reader gets the largest topics first."""
    yield [key.capitalize() for key in keys]
    for row in sorted(rows, key=lambda row: -row["share"]):
        shown = row | {
            "topic": f"{row['topic']}: {row['name']}",
            "share": f"{row['share']:.{1 if row['share'] >= 0.01 else 2}%}",
            "example": _shortened(row.get("example") or ""),
            "stability": f"{row.get('stability', 0):.2f}",
        }
        yield [one_line(shown[key]) for key in keys]


def _shortened(text: str) -> str:
    """`shorten` leaves nothing of a script without spaces."""
    short = shorten(text, EXAMPLE_CHARACTERS, placeholder="...")
    return f"{text[:EXAMPLE_CHARACTERS]}..." if short == "..." else short

"""The export for pyLDAvis.

Its page finds the circle of a topic by counting from 1, without gaps. So the circles cannot have
psartm's numbers, and a table and the title of an axis tell which topic each is.
"""

from typing import Any

import numpy as np

from psartm.analysis.collection import Collection
from psartm.analysis.parts import Part
from psartm.models.families import require_probabilities
from psartm.models.inference import FLAGS, NO_KNOWN_WORDS, dense_thetas
from psartm.storage.model import Model
from psartm.util.errors import InputError

CIRCLES_FILE = "pyldavis_topics.csv"
SHOWN_WORDS = 5


def pyldavis_arguments(documents: Collection, words_only: bool) -> dict[str, Any]:
    """The arguments of `pyLDAvis.prepare`, without dead topics and documents of unknown words."""
    model = documents.model
    require_probabilities(model, "pyLDAvis")
    live = _live_topics(model)
    if len(live) < 2:
        raise InputError("pyLDAvis needs at least two topics that are not dead.")

    def known(part: Part) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        found = part.thetas(words_only=words_only)
        values = dense_thetas(found, part.lens.model.topics)[:, live]
        is_kept = (FLAGS[found.flags] != NO_KNOWN_WORDS) & (part.lengths > 0) & values.any(axis=1)
        return part.positions[is_kept], values[is_kept], part.lengths[is_kept]

    parts = list(documents.each(known, "Finding the topics"))
    if not parts:
        raise InputError("The input is empty: there are no documents.")
    positions, thetas, lengths = zip(*parts, strict=True)
    if not any(map(len, lengths)):
        raise InputError("The model knows no word of these documents.")
    order = np.argsort(np.concatenate(positions))
    words = model.vocabulary.span(model.main_modality)
    return {
        "topic_term_dists": _normalized(model.phi.array(model.main_modality).T[live]),
        "doc_topic_dists": _normalized(np.concatenate(thetas)[order]),
        "doc_lengths": np.concatenate(lengths)[order],
        "vocab": model.vocabulary.tokens[words],
        "term_frequency": model.vocabulary.frequency[words],
        "sort_topics": False,
        "start_index": 1,
        "plot_opts": {"xlab": "PC1", "ylab": f"PC2 ({_numbering(live)})"},
    }


def circle_rows(model: Model) -> list[list[object]]:
    """A table with a header, which gives the topic of each circle."""
    top = model.phi.top_rows(model.main_modality, SHOWN_WORDS)
    rows: list[list[object]] = [["circle", "topic", "name", "words"]]
    for circle, topic in enumerate(_live_topics(model).tolist(), 1):
        words = " ".join(model.vocabulary.tokens[row] for row in top[topic])
        rows.append([circle, topic, model.names[topic], words])
    return rows


def _live_topics(model: Model) -> np.ndarray:
    return np.flatnonzero(~model.topics.dead)


def _numbering(live: np.ndarray) -> str:
    if live[-1] == len(live) - 1:
        return "circle 1 is psartm's topic 0, and so on"
    return f"psartm's numbers are in {CIRCLES_FILE}"


def _normalized(rows: np.ndarray) -> np.ndarray:
    rows = rows.astype(np.float64)
    return rows / rows.sum(axis=1, keepdims=True)

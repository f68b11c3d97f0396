"""Searching by topics: for documents that are similar to a query, and for similar tokens."""

from collections.abc import Iterable
from heapq import nsmallest
from typing import NamedTuple

import numpy as np

from psartm.analysis.collection import Part
from psartm.ingest.chunks import Group, encode
from psartm.ingest.document import Document
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.models.families import family_of, inference_for
from psartm.models.inference import NO_KNOWN_WORDS
from psartm.storage.chunk import Chunk
from psartm.storage.model import Model
from psartm.storage.vocabulary import UNKNOWN
from psartm.util.errors import InputError

# Each token's counts are smoothed with p(t), multiplied by this share of the query token's count.
# Otherwise very rare tokens, which have only one topic, would lead every list.
TOKEN_SMOOTHING = 0.05


class Hit(NamedTuple):
    """One document that a search has found."""

    similarity: float
    id: str
    date: str
    snippet: str
    position: int


def topics_of_text(model: Model, tokenizer: Tokenizer, text: str) -> np.ndarray:
    thetas = inference_for(model).of_chunk(encode(Group(0, [Document(text=text)]), tokenizer))
    if thetas.flags[0] == NO_KNOWN_WORDS:
        raise InputError(f"The model knows no word of {text!r:.80}.")
    return thetas.values[0]


def topics_of_document(model: Model, chunks: Iterable[Chunk], name: str) -> np.ndarray:
    """The theta of the first document in the input that has this id."""
    found = [
        (label.position, d, chunk)
        for chunk in chunks
        for d, label in enumerate(chunk.labels)
        if label.id == name
    ]
    if not found:
        raise InputError(f"No document has the id {name!r}.")
    _, d, chunk = min(found, key=lambda entry: entry[0])
    values, flags = inference_for(model).of_chunk(chunk)
    if flags[d] == NO_KNOWN_WORDS:
        raise InputError(f"The model knows no word of the document {name!r}.")
    return values[d]


def nearest_documents(model: Model, theta: np.ndarray, parts: Iterable[Part], n: int) -> list[Hit]:
    """The n documents with the largest cosine to `theta`. In a tie, the earlier one wins."""
    best: list[Hit] = []
    for part in parts:
        scores = cosines(part.thetas.values, theta)
        known = np.flatnonzero(part.thetas.flags != NO_KNOWN_WORDS)
        positions = np.array([label.position for label in part.labels])
        for d in known[np.lexsort((positions[known], -scores[known]))[:n]]:
            label, snippet = part.labels[d], part.snippet(d, model)
            best.append(Hit(float(scores[d]), label.id, label.date, snippet, label.position))
        best = nsmallest(n, best, key=lambda hit: (-hit.similarity, hit.position))
    return best


def nearest_tokens(model: Model, token: str, modality: str, n: int) -> list[tuple[str, float]]:
    """The n tokens of `modality` that are nearest to `token`, which may be of any modality.

    The similarity is the cosine between the square roots of p(t | token).
    """
    vocabulary = model.vocabulary
    if (row := vocabulary.find(token, [modality, *model.trained_modalities])) == UNKNOWN:
        raise InputError(f"The model does not know {token!r}.")

    def places(rows: np.ndarray, phi: np.ndarray) -> np.ndarray:
        sizes = model.arrays["sizes"][vocabulary.modality_of_row[rows[0]]]
        if not family_of(model).has_probabilities:
            return phi * sizes
        return np.sqrt(
            phi * sizes + TOKEN_SMOOTHING * vocabulary.frequency[row] * sizes / sizes.sum()
        )

    [own] = places(rows := np.array([row]), model.phi.rows(rows).array())
    blocks = model.phi.blocks(modality)
    scores = np.concatenate([cosines(places(rows, phi), own) for rows, phi in blocks])
    first = vocabulary.modalities[modality].start
    order = [i for i in np.argsort(-scores, kind="stable")[: n + 1] if first + i != row]
    return [(vocabulary.tokens[first + i], float(scores[i])) for i in order[:n]]


def cosines(rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(rows, axis=1) * np.linalg.norm(vector)
    return (rows * vector).sum(axis=1) / np.maximum(norms, 1e-30)

"""Word vectors in the text format of word2vec, GloVe and fastText."""

from pathlib import Path

import numpy as np

from psartm.ingest.graphs.edge_lists import Links
from psartm.kernels.products import matmul
from psartm.storage.vocabulary import UNKNOWN, UNNAMED, Vocabulary
from psartm.util.errors import ConfigError
from psartm.util.lines import line_error, number_at, read_lines

COSINES_AT_ONCE = 2**24


def read_vectors(path: Path, vocabulary: Vocabulary) -> np.ndarray:
    """Return (words, F): a vector of length 1 for each word, or zeros if the file has none.

    If the file has several spellings of a word, the exact spelling wins.
    """
    found: dict[int, list[float]] = {}
    width = 0
    for number, line in read_lines(path):
        # Other white space does not divide fields, since GloVe has vectors for such characters.
        fields = line.replace("\t", " ").strip(" ").split(" ")
        if not line.strip() or (not width and len(fields) == 2 and fields[0].isdecimal()):
            continue
        width = width or len(fields) - 1
        if len(fields) <= width or not width:
            raise line_error(path, number, f"expected a word and {width or 'some'} numbers")
        row = vocabulary.find(word := " ".join(filter(None, fields[:-width])), [UNNAMED])
        if row != UNKNOWN and (row not in found or word == vocabulary.tokens[row]):
            found[row] = [number_at(path, number, text) for text in fields[-width:]]
    if not found:
        raise ConfigError(f"{path} has a vector for no word of the corpus.")
    vectors = np.zeros((len(next(iter(vocabulary.modalities.values()))), width))
    vectors[list(found)] = list(found.values())
    lengths = np.sqrt((vectors * vectors).sum(axis=1, keepdims=True))
    return (vectors / np.maximum(lengths, 1e-300)).astype(np.float32)


def nearest_links(vectors: np.ndarray, n: int) -> Links:
    """Link each word to its n nearest words, weighted by the cosine. Ties go to the first."""
    known, links = np.flatnonzero(vectors.any(axis=1)), Links()
    others, n = vectors[known].T.copy(), min(n, len(known) - 1)
    for rows in np.array_split(known, 1 + len(known) ** 2 // COSINES_AT_ONCE):
        for row, cosines in zip(rows.tolist(), matmul(vectors[rows], others), strict=True):
            cosines[np.searchsorted(known, row)] = -2
            near = np.flatnonzero(cosines >= np.partition(cosines, -n)[-n])
            near = near[np.argsort(-cosines[near], kind="stable")[:n]]
            links += zip([row] * n, known[near].tolist(), cosines[near].tolist(), strict=True)
    return links

"""Word vectors from a text file or an embedding model, and the links between near ones."""

from pathlib import Path

import numpy as np

from psartm.ingest.graphs.embeddings import embedded
from psartm.kernels.nearest import nearest_rows
from psartm.storage.vocabulary import UNKNOWN, UNNAMED, Vocabulary
from psartm.util.errors import ConfigError
from psartm.util.lines import line_error, number_at, read_lines


def read_vectors(path: Path, vocabulary: Vocabulary) -> np.ndarray:
    """Return (words, F): a vector of length 1 for each word, or zeros if the source has none."""
    words = vocabulary.tokens[vocabulary.span(next(iter(vocabulary.modalities)))]
    vectors = embedded(path, words) if path.is_dir() else _listed(path, vocabulary, len(words))
    if not vectors.any():
        raise ConfigError(f"{path} has a vector for no word of the corpus.")
    lengths = np.sqrt((vectors * vectors).sum(axis=1, keepdims=True))
    return (vectors / np.maximum(lengths, 1e-300)).astype(np.float32)


def nearest_links(vectors: np.ndarray, n: int) -> np.ndarray:
    """Link each word to its n nearest words. Each row holds two words and their cosine."""
    known = np.flatnonzero(vectors.any(axis=1))
    n = min(n, len(known) - 1)
    others, cosines = nearest_rows(vectors[known], n)
    return np.column_stack([known.repeat(n), known[others.ravel()], cosines.ravel()])


def _listed(path: Path, vocabulary: Vocabulary, n_words: int) -> np.ndarray:
    """Read the text format of word2vec, GloVe and fastText.

    If the file has several spellings of a word, the exact spelling wins.
    """
    found: dict[int, np.ndarray] = {}
    width = 0
    for number, line in read_lines(path):
        # Other white space does not divide fields, since GloVe has vectors for such characters.
        fields = line.replace("\t", " ").strip(" ").split(" ")
        if not line.strip() or (not width and len(fields) == 2 and fields[0].isdecimal()):
            continue
        width = width or len(fields) - 1
        if len(fields) <= width or not width:
            raise line_error(path, number, f"expected a word and {width or 'some'} numbers")
        word = " ".join(filter(None, fields[:-width]))
        row = vocabulary.find(word, [UNNAMED])
        if row != UNKNOWN and (row not in found or word == vocabulary.tokens[row]):
            found[row] = np.array([number_at(path, number, text) for text in fields[-width:]])
    vectors = np.zeros((n_words, width))
    for row, vector in found.items():
        vectors[row] = vector
    return vectors

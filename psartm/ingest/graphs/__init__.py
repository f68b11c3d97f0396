"""A graph on the words of a corpus, from edge lists, WordNet and word vectors."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from psartm.ingest.graphs.edge_lists import Links, listed_links
from psartm.ingest.graphs.vectors import nearest_links, read_vectors
from psartm.ingest.graphs.wordnet import wordnet_links
from psartm.kernels.products import sparse_matmul
from psartm.storage.vocabulary import Vocabulary
from psartm.util.errors import ConfigError


@dataclass(frozen=True)
class WordGraph:
    """A graph of words, also in the normalized form that GCTM convolves over."""

    KEYS: ClassVar = "graph", "graph_vocab", "wordnet", "vectors", "neighbours", "features"

    edges: sparse.csr_array  # A, the symmetric matrix of the weights. It has no loops.
    links: sparse.csr_array  # D^-1/2 (A + I) D^-1/2, where D has the row sums of A + I.
    inputs: np.ndarray | None  # The product of `links` and the features, if there are any.
    coverage: list[str]  # Sentences that tell the user how many words each file covers.


def word_graph(
    vocabulary: Vocabulary,
    graph: Path | None = None,
    graph_vocab: Path | None = None,
    wordnet: Path | None = None,
    vectors: Path | None = None,
    neighbours: int = 20,
    features: Path | None = None,
) -> WordGraph:
    """Build the graph on the main modality. A pair that is linked twice keeps the larger weight."""
    span = vocabulary.span(next(iter(vocabulary.modalities)))
    read = {path: read_vectors(path, vocabulary) for path in {vectors, features} if path}
    sources: dict[Path, Links | np.ndarray] = {}
    if graph:
        sources[graph] = listed_links(graph, graph_vocab, vocabulary)
    if wordnet:
        sources[wordnet] = wordnet_links(wordnet, vocabulary.tokens[span])
    if vectors:
        sources[vectors] = nearest_links(read[vectors], neighbours)

    def covered(words: Any) -> str:
        share = vocabulary.shares[span][words].sum()
        return f"{words.sum():,} of {span.stop:,} words, which are {share:.0%} of the tokens"

    joined = sparse.csr_array((span.stop, span.stop))
    coverage = []
    for path, links in sources.items():
        own = _symmetric(links, span.stop)
        if not own.nnz:
            raise ConfigError(f"{path} links no two words of the corpus.")
        linked = covered(np.diff(own.indptr) > 0)
        coverage.append(f"{path.name} has {own.nnz // 2:,} edges among {linked}.")
        joined = joined.maximum(own)
    if features:
        coverage.append(f"{features.name} has features for {covered(read[features].any(axis=1))}.")
    looped = joined + sparse.eye_array(span.stop)
    scales = sparse.diags_array(1 / np.sqrt(looped.sum(axis=1)))
    normalized = (scales @ looped @ scales).tocsr().astype(np.float32)
    normalized.sort_indices()
    inputs = sparse_matmul(normalized, read[features]) if features else None
    notes = coverage if sources else ["There is no graph.", *coverage]
    return WordGraph(joined.astype(np.float32).sorted_indices(), normalized, inputs, notes)


def _symmetric(links: Links | np.ndarray, size: int) -> sparse.csr_array:
    one_way = np.reshape(links, (-1, 3))
    u, v, weights = np.concatenate([one_way, one_way[:, [1, 0, 2]]]).T
    order = np.flatnonzero((u != v) & (weights > 0))
    order = order[np.argsort(-weights[order], kind="stable")]
    kept = order[np.unique((u * size + v)[order], return_index=True)[1]]
    pairs = u[kept].astype(int), v[kept].astype(int)
    return sparse.csr_array((weights[kept], pairs), (size, size))

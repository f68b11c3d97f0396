"""The report's own arithmetic, against plain references."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import TSNE, trustworthiness

from psartm.analysis.effects.counting import Counted, packed
from psartm.analysis.report.documents import DOCUMENTS, SHORT_DOCUMENT, BestDocuments, Contest
from psartm.analysis.report.tsne import tsne
from psartm.kernels.claiming import Sparse, claimed
from psartm.kernels.mapping import overlap_moves


def test_the_map_keeps_neighbours_as_well_as_scikit_learn():
    random = np.random.default_rng(0)
    points = random.normal(size=(6, 10)).repeat(15, axis=0) + 0.7 * random.normal(size=(90, 10))
    distances = squareform(pdist(points))
    peer = TSNE(perplexity=15, metric="precomputed", init="random", method="exact", random_state=0)

    ours = trustworthiness(points, tsne(distances))

    assert ours > trustworthiness(points, peer.fit_transform(distances)) - 0.01


def test_overlapping_circles_move_until_they_touch():
    points = np.array([[0, 0], [0.6, 0.8], [9, 9]])

    overlap_moves(points, np.array([1.0, 2, 1]), moves := np.zeros((3, 2)))

    np.testing.assert_allclose(moves, [[-0.6, -0.8], [0.6, 0.8], [0, 0]])


def test_topics_share_a_words_tokens_by_their_claims():
    random = np.random.default_rng(0)
    words, thetas, top = (
        sparse.random_array(shape, density=0.4, format="csr", dtype=np.float32, rng=random)
        for shape in [(20, 30), (20, 4), (4, 30)]
    )
    frequencies = random.random(30, np.float32)
    given = (Sparse(m.indptr.astype(np.int64), m.indices, m.data) for m in (words, thetas, top))

    starts, slots, tokens = claimed(*given, frequencies)

    claims = thetas.toarray()[:, :, None] * top.toarray()
    expected = claims * (words.toarray() / (claims.sum(axis=1) + frequencies))[:, None]
    found = sparse.csr_array((tokens, slots, starts), (20, top.nnz)).toarray()
    np.testing.assert_allclose(found, expected[:, *top.nonzero()], rtol=1e-5)


def test_the_best_documents_of_many_bundles_are_the_best_of_all_without_repeats():
    random = np.random.default_rng(0)
    texts = random.integers(300, size=600)
    thetas = random.dirichlet(np.full(5, 0.3), 300).astype(np.float32)[texts]
    lengths = random.integers(1, 200, 300)[texts]

    def among(documents):
        table = packed(sparse.csr_array(thetas[documents]))
        return BestDocuments.among(
            Counted(lengths[documents], table, table), documents, texts[documents]
        )

    contest = Contest(thetas.shape[1])
    for first in reversed(range(12)):
        contest.add(among(np.arange(first, 600, 12)))
    best = contest.best()

    firsts = np.unique(texts, return_index=True)[1]
    scores = (thetas * (lengths / (lengths + SHORT_DOCUMENT))[:, None])[firsts]
    expected = firsts[np.argsort(-scores, axis=0)[:DOCUMENTS]].T.tolist()
    assert [[position for position, _ in best.of(topic)] for topic in range(5)] == expected

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from psartm.kernels.clustering import joined, k_means, unit_rows


def blobs(seed, n_blobs=5, n_points=3000, width=21):
    random = np.random.default_rng(seed)
    truth = random.integers(n_blobs, size=n_points)
    centres = random.standard_normal((n_blobs, width))
    return unit_rows(centres[truth] + 0.3 * random.standard_normal((n_points, width))), truth


@pytest.mark.parametrize("seed", range(3))
def test_k_means_finds_planted_clusters_and_their_weighted_sums(seed):
    points, truth = blobs(seed)
    weights = np.random.default_rng(seed).random(len(points))
    firsts = np.unique(truth, return_index=True)[1]

    clusters = k_means(points, points[firsts], 10, weights)

    assert adjusted_rand_score(truth, clusters.members) == 1
    expected = [weights[truth == blob] @ points[truth == blob] for blob in range(5)]
    np.testing.assert_allclose(clusters.sums, expected, rtol=1e-3, atol=1e-3)


def plainly_joined(sums, n_left):
    sums = list(sums.astype(float))
    length = np.linalg.norm
    while len(sums) > n_left:
        pairs = [(a, b) for b in range(len(sums)) for a in range(b)]
        losses = [length(sums[a]) + length(sums[b]) - length(sums[a] + sums[b]) for a, b in pairs]
        a, b = pairs[np.argmin(losses)]
        sums[a] = sums[a] + sums.pop(b)
    return np.array(sums)


@pytest.mark.parametrize("seed", range(10))
def test_joining_takes_the_cheapest_pair_each_time(seed):
    random = np.random.default_rng(seed)
    sums = (random.standard_normal((24, 7)) * random.exponential(size=(24, 1))).astype(np.float32)

    ours = joined(sums, 5)
    theirs = plainly_joined(sums, 5)

    np.testing.assert_allclose(np.sort(ours, axis=0), np.sort(theirs, axis=0), atol=1e-4)


def test_a_row_of_zeros_has_no_direction():
    rows = unit_rows(np.array([[3.0, 4.0], [0.0, 0.0]]))

    np.testing.assert_allclose(rows, [[0.6, 0.8], [0, 0]])

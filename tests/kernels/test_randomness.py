"""Keyed random numbers, and the held-out split that draws from them."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from psartm.kernels.randomness import keyed_noise, random_bits, uniform
from psartm.util.keyed import keyed_hash
from tests.reference import seen_part


def splitmix64(state, n):
    """The published algorithm in Python's integers, without its last shift and xor."""
    for _ in range(n):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        yield (z ^ z >> 27) * 0x94D049BB133111EB % 2**64


def test_the_bits_are_those_of_splitmix64_before_its_last_step():
    bits = [random_bits(np.uint64(0), index) for index in range(3)]

    assert [z ^ z >> 31 for z in bits] == [
        0xE220A8397B1DCDAF,
        0x6E789E6AA1B965F4,
        0x06C45D188009454F,
    ]


@pytest.mark.parametrize("key", [0, 12345, 2**63 - 1, 2**64 - 1])
def test_uniform_goes_through_the_stream_of_its_key(key):
    random = np.array([key], np.uint64)

    drawn = [uniform(random) for _ in range(50)]

    assert drawn == [(z >> 11) / 2**53 for z in splitmix64(key, 50)]


def test_a_row_of_noise_is_the_stream_of_its_name():
    noise = keyed_noise(["cat", "dog"], 37, "start", 3)

    streams = [splitmix64(keyed_hash("start", 3, name), 37) for name in ("cat", "dog")]
    assert noise.dtype == np.float32
    assert noise.tolist() == [[(z >> 40) / 2**24 for z in stream] for stream in streams]


@pytest.mark.parametrize(("share", "n_seen"), [(0.5, 5), (0.8, 8)])
def test_the_held_out_split_is_hypergeometric(share, n_seen):
    counts = [1, 5, 2, 3]
    n_documents = 20_000

    found = Counter(
        tuple(seen_part(np.arange(4, dtype=np.int32) + d, np.float32(counts), share).tolist())
        for d in range(n_documents)  # Other words give another key.
    )

    possible = [split for split in np.ndindex(2, 6, 3, 4) if sum(split) == n_seen]
    expected = n_documents * stats.multivariate_hypergeom.pmf(possible, counts, n_seen)
    assert found.keys() == set(possible)
    assert stats.chisquare([found[split] for split in possible], expected).pvalue > 0.001


def test_the_held_out_split_of_fractional_and_huge_counts_is_unbiased():
    counts = np.float32([0.25, 2.5, 1e9, 1, 1])  # They are cut into 10,006 pieces.

    seen = np.array([seen_part(np.arange(5, dtype=np.int32) + d, counts) for d in range(4000)])

    assert (seen <= counts).all()
    np.testing.assert_allclose((seen / counts).mean(axis=0), 0.5, atol=0.03)  # 4 standard errors.


def test_an_empty_document_has_an_empty_split():
    assert seen_part(np.empty(0, np.int32), np.empty(0, np.float32)).shape == (0,)

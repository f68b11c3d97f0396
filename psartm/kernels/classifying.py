"""Logistic regression from words to labels, with weights for only some pairs of the two."""

from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.elementary import exp

# AdaGrad's step is RATE / sqrt(DAMPING + the squared gradients so far).
RATE = 0.5
DAMPING = 0.1
FLOOR = -60.0  # A score counts as at most this far below the best, so that no sum is 0.


class Features(NamedTuple):
    """D documents as a CSR matrix, whose columns are the W rows of the vocabulary."""

    starts: np.ndarray  # (D + 1,) int64
    rows: np.ndarray  # (N,) uint32
    values: np.ndarray  # (N,) float32


class Weights(NamedTuple):
    """The weights of the pairs of a word and a label, as a CSR matrix (W, L)."""

    starts: np.ndarray  # (W + 1,) uint64
    labels: np.ndarray  # (pairs,) uint16
    values: np.ndarray  # (pairs,) float32
    is_known: np.ndarray  # (L,) bool: any other label gets the probability 0.


@kernel
def classify(documents: Features, weights: Weights, probabilities: np.ndarray) -> None:
    """Overwrite probabilities (D, L) float32."""
    for d in range(len(probabilities)):
        _softmax(documents, d, weights, probabilities[d])


@kernel
def descend(
    documents: Features,
    truth: tuple[np.ndarray, np.ndarray],
    order: np.ndarray,
    weights: Weights,
    teacher: Weights,
    squares: np.ndarray,
    work: np.ndarray,
) -> None:
    """Change weights.values by one step of AdaGrad for each document, in the given order.

    `truth` has the starts (D + 1,) and the numbers of the documents' labels. A document without any
    should get the probabilities that the teacher gives it. squares (W,) float32 adds up each word's
    squared gradients. work (2, L) float32 is working memory.
    """
    starts, labels = truth
    gradient = work[0]
    spare = work[1]
    for d in order:
        _softmax(documents, d, weights, gradient)
        if starts[d] < starts[d + 1]:
            _against_truth(labels[starts[d] : starts[d + 1]], gradient, spare)
        else:
            _softmax(documents, d, teacher, spare)
            for label in range(len(gradient)):
                gradient[label] -= spare[label]
        square = 0.0
        for value in gradient:
            square += value * value
        for i in range(documents.starts[d], documents.starts[d + 1]):
            row = documents.rows[i]
            x = documents.values[i]
            squares[row] += x * x * square
            step = np.float32(RATE * x / np.sqrt(DAMPING + squares[row]))
            for pair in range(weights.starts[row], weights.starts[row + 1]):
                weights.values[pair] -= step * gradient[weights.labels[pair]]


@helper
def _softmax(documents: Features, d: int, weights: Weights, found: np.ndarray) -> None:
    """Overwrite found (L,) with the probabilities of the labels in document d."""
    found[:] = 0
    for i in range(documents.starts[d], documents.starts[d + 1]):
        row = documents.rows[i]
        x = documents.values[i]
        for pair in range(weights.starts[row], weights.starts[row + 1]):
            found[weights.labels[pair]] += x * weights.values[pair]
    best = -np.inf
    total = 0.0
    for label in range(len(found)):
        if weights.is_known[label]:
            best = max(best, found[label])
    for label in range(len(found)):
        found[label] = exp(max(found[label] - best, FLOOR)) * weights.is_known[label]
    for value in found:
        total += value
    for label in range(len(found)):
        found[label] /= total


@helper
def _against_truth(true: np.ndarray, values: np.ndarray, kept: np.ndarray) -> None:
    """Turn probabilities (L,) into the gradient of the loss, by the labels' scores.

    Each true label c competes with the false ones, and not with the other true ones. The loss is
    the mean of -ln(p_c / (p_c + p_false)). With one true label, that is the usual cross-entropy.
    """
    for label in true:
        kept[label] = values[label]
        values[label] = 0
    false = 0.0
    pull = 0.0
    for value in values:
        false += value
    for label in true:
        kept[label] = 1 / (len(true) * (kept[label] + false))
        pull += kept[label]
    for label in range(len(values)):
        values[label] *= pull
    for label in true:
        values[label] = -false * kept[label]

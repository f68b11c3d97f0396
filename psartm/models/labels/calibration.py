"""The factor for the classifier's scores with which its probabilities hold on new documents.

This is temperature scaling (Guo and others, 2017). It changes no ranking of the labels.
"""

from math import fsum

import numpy as np

from psartm.kernels.classifying import classify
from psartm.kernels.elementary import logs
from psartm.models.labels.classifier import Classifier
from psartm.models.labels.examples import Examples
from psartm.models.labels.features import for_kernel
from psartm.util.iterables import lengths_of
from psartm.util.keyed import keyed_order

# One in so many examples is held out, within these limits. Too few say nothing of the factor.
HELD_EVERY = 5
FEWEST_HELD = 20
MOST_HELD = 1000
MOST_PAIRS = 2**21  # The factor changes little with the number of examples, so a part is enough.
FACTORS = np.arange(4, 25) / 8
# A prior draws the factor to 1. Otherwise a few easy documents would always choose the largest.
PRIOR_WEIGHT = 2


def held_out_split(examples: Examples, seed: int) -> tuple[Examples, Examples] | None:
    """Examples to learn from, and others to choose the factor on. None if there are too few."""
    vectors, truth = examples
    order = np.array(keyed_order(truth.shape[0], "calibration", seed))
    n_held = min(len(order) // HELD_EVERY, MOST_HELD)
    if n_held < FEWEST_HELD:
        return None
    held = order[:n_held]
    rest = order[n_held:]
    pairs = (lengths_of(vectors.indptr) * lengths_of(truth.indptr))[rest]
    learned = rest[pairs.cumsum() - pairs < MOST_PAIRS]
    return Examples(vectors[learned], truth[learned]), Examples(vectors[held], truth[held])


def best_sharpness(classifier: Classifier, held: Examples) -> float:
    """The factor that makes the true labels likeliest. The classifier must not have seen them."""
    documents = for_kernel(held.vectors)
    weights = classifier.weights()
    owners, labels = held.truth.nonzero()
    probabilities = np.empty(held.truth.shape, np.float32)

    def log_likelihood(factor: float) -> float:
        scaled = weights._replace(values=weights.values * np.float32(factor))
        classify(documents, scaled, probabilities)
        return fsum(logs(np.bincount(owners, probabilities[owners, labels]) + 1e-30))

    posterior = list(map(log_likelihood, FACTORS)) - PRIOR_WEIGHT * logs(FACTORS) ** 2
    return float(FACTORS[posterior.argmax()])

"""Finding the tokens that have similar topics."""

import numpy as np

from psartm.models.families import family_of
from psartm.storage.model import Model
from psartm.storage.vocabulary import UNKNOWN
from psartm.util.errors import InputError

# Each token's counts are smoothed with p(t), multiplied by this share of the query token's count.
# Otherwise very rare tokens, which have only one topic, would lead every list.
TOKEN_SMOOTHING = 0.05


def nearest_tokens(model: Model, token: str, modality: str, n: int) -> list[tuple[str, float]]:
    """The n tokens of `modality` that are nearest to `token`, which may be of any modality.

    The similarity is the cosine between the square roots of p(t | token).
    """
    vocabulary = model.vocabulary
    row = vocabulary.find(token, [modality, *model.trained_modalities])
    if row == UNKNOWN:
        raise InputError(f"The model does not know {token!r}.")

    def places(rows: np.ndarray, phi: np.ndarray) -> np.ndarray:
        sizes = model.arrays["sizes"][vocabulary.modality_of_row[rows[0]]]
        if not family_of(model).has_probabilities:
            return phi * sizes
        return np.sqrt(
            phi * sizes + TOKEN_SMOOTHING * vocabulary.frequency[row] * sizes / sizes.sum()
        )

    rows = np.array([row])
    [own] = places(rows, model.phi.rows(rows).array())
    blocks = model.phi.blocks(modality)
    scores = np.concatenate([cosines(places(rows, phi), own) for rows, phi in blocks])
    first = vocabulary.modalities[modality].start
    order = [i for i in np.argsort(-scores, kind="stable")[: n + 1] if first + i != row]
    return [(vocabulary.tokens[first + i], float(scores[i])) for i in order[:n]]


def cosines(rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(rows, axis=1) * np.linalg.norm(vector)
    return (rows * vector).sum(axis=1) / np.maximum(norms, 1e-30)

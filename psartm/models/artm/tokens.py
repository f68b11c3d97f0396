"""What counts as one token. The sparse E-step measures its thresholds in tokens."""

import numpy as np

from psartm.storage.vocabulary import Vocabulary


def token_counts(vocabulary: Vocabulary) -> np.ndarray:
    """(M,): 1, or the modality's mean entry if that is less, as it is with tf-idf values."""
    modalities = vocabulary.modality_of_row
    entries = np.bincount(modalities, vocabulary.document_frequency)
    totals = np.bincount(modalities, vocabulary.frequency)
    return np.where(totals > 0, np.minimum(totals / np.maximum(entries, 1), 1), 1)

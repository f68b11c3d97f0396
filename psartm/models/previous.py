"""The model that an update starts from."""

import numpy as np
from scipy import sparse

from psartm.models.options import ModelOptions
from psartm.storage.model_rows import StoredPhi
from psartm.storage.vocabulary import UNKNOWN, Vocabulary
from psartm.util.errors import ConfigError


class Previous:
    """The previous model, with its rows matched to the vocabulary of the new corpus."""

    def __init__(self, phi: StoredPhi, options: ModelOptions, vocabulary: Vocabulary) -> None:
        self.phi = phi
        self._memory = options.memory
        model = phi.head
        self.model = model
        # (W,): each word's row in the previous model, or UNKNOWN.
        self.rows = vocabulary.rows_in(model.vocabulary)
        for key in "family", "n_topics":
            old = model.settings["model"][key]
            new = getattr(options, key)
            if old != new:
                raise ConfigError(f"An update cannot change model.{key} from {old} to {new}.")
        if lost := len(model.vocabulary) - np.count_nonzero(self.rows != UNKNOWN):
            raise ConfigError(
                f"The corpus lacks {lost:,} words of model.previous. Use `psartm update`."
            )

    def counts(self, rows: slice | np.ndarray) -> sparse.csr_array:
        """The previous n_wt of some rows, multiplied by `model.memory`. A new word has none."""
        old = np.maximum(self.rows[rows], 0)
        known = sparse.diags_array((self.rows[rows] != UNKNOWN) * self._memory)
        counts = (known @ self.model.counts_in(self.phi.take(old), old)).tocsr()
        counts.sort_indices()
        return counts

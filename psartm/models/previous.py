"""The model that an update starts from."""

from functools import cached_property

import numpy as np
from scipy import sparse

from psartm.models.options import ModelOptions
from psartm.storage.model import Model
from psartm.storage.vocabulary import UNKNOWN, Vocabulary
from psartm.util.errors import ConfigError


class Previous:
    """The previous model, with its rows matched to the vocabulary of the new corpus."""

    def __init__(self, model: Model, options: ModelOptions, vocabulary: Vocabulary) -> None:
        self.model, self._memory = model, options.memory
        # (W,): each word's row in the previous model, or UNKNOWN.
        self.rows = vocabulary.rows_in(model.vocabulary)
        for key in "family", "n_topics":
            if (old := model.settings["model"][key]) != (new := getattr(options, key)):
                raise ConfigError(f"An update cannot change model.{key} from {old} to {new}.")
        if lost := len(model.vocabulary) - np.count_nonzero(self.rows != UNKNOWN):
            raise ConfigError(
                f"The corpus lacks {lost:,} words of model.previous. Use `psartm update`."
            )

    @cached_property
    def counts(self) -> sparse.csr_array:
        """The previous n_wt (W, T), multiplied by `model.memory`. New words have empty rows."""
        known = sparse.diags_array((self.rows != UNKNOWN) * self._memory)
        counts = (known @ self.model.counts()[self.rows]).tocsr()
        counts.sort_indices()
        return counts

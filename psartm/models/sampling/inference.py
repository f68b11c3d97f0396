"""The theta of a new document under Labeled LDA."""

import numpy as np

from psartm.kernels.sampling.labeled import Chains, mean_counts
from psartm.models.inference import Inference, Thetas
from psartm.models.sampling.token_layout import check_whole
from psartm.storage.batch import Batch
from psartm.util.errors import InputError
from psartm.util.keyed import keyed_hash

MOST_TOKENS = 10**7  # One document may have at most this many tokens.


class Sampling(Inference):
    """Runs Gibbs chains on each document. Their random numbers are keyed by its content."""

    case = "chains"

    def of_batch(self, batch: Batch) -> Thetas:
        batch, flags = self.informative(batch)
        model = self.model
        options = model.settings["model"]
        seed = model.settings["train"]["seed"]
        live = ~model.topics.dead
        chains = Chains._make(options[key] for key in Chains._fields)
        sizes = None
        if options["prediction"] == "own_counts":
            n_words = len(model.vocabulary.modalities[model.main_modality])
            sizes = model.arrays["sizes"][0, live] + options["beta"] * n_words
        check_whole(batch.counts)
        phi = np.ascontiguousarray(model.phi.rows(batch.rows).array()[:, live], np.float64)
        masses = np.tile(model.topics.prior, (batch.n_documents, 1))
        for d, (rows, counts) in enumerate(batch.documents()):
            if counts.sum() > MOST_TOKENS:
                raise InputError(f"A document to predict has {MOST_TOKENS:,} tokens at most.")
            key = keyed_hash(seed, rows.tobytes().hex(), counts.tobytes().hex())
            words = np.repeat(np.arange(len(rows)), counts.astype(int))
            masses[d, live] += mean_counts(
                words, phi[batch.rows.searchsorted(rows)], sizes, chains, key
            )
        return Thetas((masses / masses.sum(axis=1, keepdims=True)).astype(np.float32), flags)

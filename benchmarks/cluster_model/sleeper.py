"""psartm with a sleep in place of the batch step, so that many ranks can share a few cores."""

import io
import sys
import time

from psartm.cli import main
from psartm.models.artm.dense import DenseArtm
from psartm.tables import sums

SECONDS = 0.1
SCORES = dict.fromkeys(["log_likelihood", "unexplained", "theta_zeros", "fallbacks"], 0)
SCORES |= {"tokens": 1, "documents": 1}


if __name__ == "__main__":
    DenseArtm.batch_step = lambda *_: time.sleep(SECONDS) or SCORES
    sums.SPARSE_DELTA = 0  # The deltas are all zeros, and must still travel whole.
    sys.stderr = io.StringIO()  # Hide the warnings about a model that has learned nothing.
    main()

"""The terms in which a model family moves a shard from one version to the next."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from psartm.tables.layout import Parts
from psartm.tables.table import Table


class Version(NamedTuple):
    """A shard's state. Its arrays never change, so threads and checkpoints share them freely."""

    table: Table  # What workers pull.
    private: dict[str, Table]  # What only the next update needs.


class Blend(NamedTuple):
    """new counts = decay * old counts + gain * the window's counts"""

    decay: float
    gain: float


# An update yields parts whenever it needs a total over all shards, and is sent each group's total.
# It returns the next version, and the parts of a summary for the scheduler.
Update = Generator[Parts, np.ndarray, tuple[Version, Parts]]

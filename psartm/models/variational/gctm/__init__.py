"""GCTM, the graph convolutional topic model (Linh, Bach and Than, 2022).

Each topic mixes a free part with the output of two convolutional layers over a graph of words:

    h = A relu(A X w1) w2

A is the normalized graph, which is symmetric, and X holds the words' features.
"""

from psartm.models.base import Setup
from psartm.models.variational.gctm.adam import GctmByAdam
from psartm.models.variational.gctm.base import Gctm
from psartm.models.variational.gctm.em import GctmByEm


def gctm(setup: Setup) -> Gctm:
    return GctmByEm(setup) if setup.model.method == "em" else GctmByAdam(setup)

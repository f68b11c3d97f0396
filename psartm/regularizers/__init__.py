"""Additive regularizers. Importing one enters its name in the registry."""

from psartm.regularizers.base import (
    PhiRegularizer,
    Regularizer,
    TextRegularizer,
    ThetaRegularizer,
    regularizer,
)
from psartm.regularizers.biterms_phi import BitermsPhi
from psartm.regularizers.coherence_phi import CoherencePhi
from psartm.regularizers.confine_theta import ConfineTheta
from psartm.regularizers.decorrelate_phi import DecorrelatePhi
from psartm.regularizers.hierarchy import Hierarchy
from psartm.regularizers.label_phi import LabelPhi
from psartm.regularizers.net_plsa_phi import NetPlsaPhi
from psartm.regularizers.segment_ptdw import SegmentPtdw
from psartm.regularizers.select_topics import SelectTopics
from psartm.regularizers.smooth_ptdw import SmoothPtdw
from psartm.regularizers.smooth_sparse_phi import SmoothPhi, SparsePhi
from psartm.regularizers.smooth_sparse_theta import SmoothTheta, SparseTheta
from psartm.regularizers.smooth_time_phi import SmoothTimePhi
from psartm.regularizers.specified_sparse_phi import SpecifiedSparsePhi

__all__ = [
    "BitermsPhi",
    "CoherencePhi",
    "ConfineTheta",
    "DecorrelatePhi",
    "Hierarchy",
    "LabelPhi",
    "NetPlsaPhi",
    "PhiRegularizer",
    "Regularizer",
    "SegmentPtdw",
    "SelectTopics",
    "SmoothPhi",
    "SmoothPtdw",
    "SmoothTheta",
    "SmoothTimePhi",
    "SparsePhi",
    "SparseTheta",
    "SpecifiedSparsePhi",
    "TextRegularizer",
    "ThetaRegularizer",
    "regularizer",
]

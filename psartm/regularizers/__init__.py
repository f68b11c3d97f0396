"""Additive regularizers. Importing one enters its name in the registry."""

from psartm.regularizers.base import PhiRegularizer, Regularizer, ThetaRegularizer
from psartm.regularizers.decorrelate_phi import DecorrelatePhi
from psartm.regularizers.smooth_sparse_phi import SmoothPhi, SparsePhi
from psartm.regularizers.smooth_sparse_theta import SmoothTheta, SparseTheta

__all__ = [
    "DecorrelatePhi",
    "PhiRegularizer",
    "Regularizer",
    "SmoothPhi",
    "SmoothTheta",
    "SparsePhi",
    "SparseTheta",
    "ThetaRegularizer",
]

"""ARTM: a multimodal topic model with additive regularizers, fitted by EM."""

from psartm.models.artm.family import Artm
from psartm.models.artm.options import ArtmOptions, EStepOptions

__all__ = ["Artm", "ArtmOptions", "EStepOptions"]

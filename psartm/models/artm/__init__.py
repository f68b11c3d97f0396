"""ARTM: a multimodal topic model with additive regularizers, fitted by EM."""

from psartm.models.artm.options import ArtmOptions, EStepOptions
from psartm.models.artm.training import Artm

__all__ = ["Artm", "ArtmOptions", "EStepOptions"]

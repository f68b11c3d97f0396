"""ARTM: a multimodal topic model with additive regularizers, fitted by EM."""

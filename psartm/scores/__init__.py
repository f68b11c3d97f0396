"""Measures of a model. Importing one enters its name in the registry."""

from psartm.scores.background_words import BackgroundWords
from psartm.scores.base import DocumentScore, PhiScore, Score, score
from psartm.scores.class_precision import ClassPrecision
from psartm.scores.items import Items
from psartm.scores.log_predictive import LogPredictive
from psartm.scores.perplexity import Perplexity
from psartm.scores.sparsity import PhiZeros, ThetaZeros
from psartm.scores.theta_snippet import ThetaSnippet
from psartm.scores.top_words import TopWords
from psartm.scores.topic_kernel import TopicKernel
from psartm.scores.topic_mass import TopicMass

__all__ = [
    "BackgroundWords",
    "ClassPrecision",
    "DocumentScore",
    "Items",
    "LogPredictive",
    "Perplexity",
    "PhiScore",
    "PhiZeros",
    "Score",
    "ThetaSnippet",
    "ThetaZeros",
    "TopWords",
    "TopicKernel",
    "TopicMass",
    "score",
]

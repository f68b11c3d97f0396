"""What regularizers and scores have in common: names, scopes, and views of the model."""

from psartm.regularizers.hooks.batch_views import BatchView, TextView, ThetaView
from psartm.regularizers.hooks.hook import Hook, Registry, Scope
from psartm.regularizers.hooks.word_views import ShardView, WordView

__all__ = [
    "BatchView",
    "Hook",
    "Registry",
    "Scope",
    "ShardView",
    "TextView",
    "ThetaView",
    "WordView",
]

"""What regularizers and scores share: how one is named and aimed, and what it gets to see."""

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

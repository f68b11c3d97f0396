"""What regularizers and scores share: how one is named and aimed, and what it gets to see."""

from psartm.hooks.batch_views import BatchView, TextView, ThetaView
from psartm.hooks.hook import Hook, Registry, Scope
from psartm.hooks.word_views import ShardView, WordView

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

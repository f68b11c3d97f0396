"""The families, by name. Entering one here makes it known to the settings and to the tests."""

from collections.abc import Callable
from typing import NamedTuple

from psartm.models.artm import Artm, ArtmOptions
from psartm.models.base import Family, Setup
from psartm.models.lda import LdaOptions, lda
from psartm.models.lsa import Lsa, LsaOptions
from psartm.models.options import ModelOptions
from psartm.models.sampling.authors import AuthorTopic
from psartm.models.sampling.labeled import LabeledLda
from psartm.models.sampling.options import AuthorOptions, LabeledOptions
from psartm.models.variational.gctm import Gctm
from psartm.models.variational.options import GctmOptions, StreamingOptions
from psartm.models.variational.streaming_lda import StreamingLda


class Entry(NamedTuple):
    options: type[ModelOptions]
    build: Callable[[Setup], Family]


FAMILIES = {
    "artm": Entry(ArtmOptions, Artm),
    "lda": Entry(LdaOptions, lda),
    "author_topic": Entry(AuthorOptions, AuthorTopic),
    "labeled_lda": Entry(LabeledOptions, LabeledLda),
    "streaming_lda": Entry(StreamingOptions, StreamingLda),
    "gctm": Entry(GctmOptions, Gctm),
    "lsa": Entry(LsaOptions, Lsa),
}

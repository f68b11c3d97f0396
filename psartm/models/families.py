"""The families, by name. Entering one here makes it known to the settings and to the tests."""

from collections.abc import Callable
from typing import NamedTuple

from psartm.models.artm import Artm, ArtmOptions
from psartm.models.base import Family, Setup
from psartm.models.options import ModelOptions


class Entry(NamedTuple):
    options: type[ModelOptions]
    build: Callable[[Setup], Family]


FAMILIES = {
    "artm": Entry(ArtmOptions, Artm),
}

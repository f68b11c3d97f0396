"""Loading the files that hold a user's own regularizers, scores and tokenizers."""

import sys
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import Any, NamedTuple

from psartm.util.errors import ConfigError
from psartm.util.keyed import keyed_hash


@cache
def load_plugin(path: Path) -> ModuleType:
    # Under the file's own name, the plugin could hide another module.
    name = f"psartm_plugin_{keyed_hash(str(path))}"
    if not (path.is_file() and (spec := spec_from_file_location(name, path)) and spec.loader):
        raise ConfigError(f"{path} is not a Python file.")
    module = module_from_spec(spec)
    sys.modules[name] = module
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        frames = extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise ConfigError(f"{where}: {type(error).__name__}: {error}") from error
    return module


class PluginFunction(NamedTuple):
    """A function in a user's file. Another process finds it by loading that file."""

    path: Path
    name: str

    def __call__(self, *arguments: Any) -> Any:
        function = getattr(load_plugin(self.path), self.name, None)
        if not callable(function):
            raise ConfigError(f"{self.path} has no function {self.name!r}.")
        return function(*arguments)

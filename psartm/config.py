"""The configuration of a training: a TOML file, and overrides by dotted keys."""

import tomllib
from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    PlainSerializer,
    SerializationInfo,
    ValidationError,
    field_validator,
)
from pydantic_core import ErrorDetails

from psartm.corpus.lines import read_lines
from psartm.errors import ConfigError
from psartm.hooks import Hook
from psartm.models.artm import ArtmOptions, EStepOptions
from psartm.options import Folders, InputFile, Options, unknown
from psartm.plugins import load_plugin
from psartm.protocol.options import CheckpointOptions, ClusterOptions, ScheduleOptions
from psartm.regularizers import Regularizer, regularizer
from psartm.scores import Score, score

# They say how long a training lasts, so a run may be resumed with other values.
LENGTH_KEYS = ("train.passes", "train.max_passes", "train.tolerance")
LISTS = "regularizer", "score"
_SETTINGS = {"model", "train", *LISTS}


class TrainOptions(ScheduleOptions, EStepOptions):
    def idle_keys(self) -> dict[str, str]:
        return ScheduleOptions.idle_keys(self) | EStepOptions.idle_keys(self)


def _hook_table(hook: Hook, info: SerializationInfo) -> dict[str, object]:
    return hook.to_table(info.mode)


_AS_TABLE = PlainSerializer(_hook_table)
_Regularizer = Annotated[Regularizer, BeforeValidator(regularizer.from_table), _AS_TABLE]
_Score = Annotated[Score, BeforeValidator(score.from_table), _AS_TABLE]


class Config(Options):
    plugins: tuple[InputFile, ...] = ()
    model: ArtmOptions = ArtmOptions()
    train: TrainOptions = TrainOptions()
    cluster: ClusterOptions = ClusterOptions()
    checkpoint: CheckpointOptions = CheckpointOptions()
    regularizer: tuple[_Regularizer, ...] = ()
    score: tuple[_Score, ...] = ()

    @field_validator("plugins")
    @classmethod
    def _loaded(cls, plugins: tuple[Path, ...]) -> tuple[Path, ...]:
        """It is the first field, so their classes are known by the time that they are named."""
        for path in plugins:
            load_plugin(path)
        return plugins

    @classmethod
    def of(
        cls, tables: Mapping[str, Any], overrides: Mapping[str, Any] = {}, folder: Path = Path()
    ) -> Self:
        """The paths in the tables start in `folder`."""
        merged = deepcopy(dict(tables))
        for key, value in overrides.items():
            _put(merged, key, value)
        _check_keys(merged)
        folders = Folders(folder, frozenset(map(Path, _texts(overrides))))
        try:
            return cls.model_validate(merged, context=folders)
        except ValidationError as error:
            raise ConfigError(_worded(error.errors()[0])) from None

    @property
    def settings(self) -> dict[str, Any]:
        """The part that decides the model. The rest only says where and how safely it is made."""
        return self.model_dump(mode="json", include=_SETTINGS)

    @property
    def files(self) -> dict[str, Path]:
        """By key, those that the settings name."""
        values = dotted(self.model_dump(include=_SETTINGS))
        return {key: value for key, value in values.items() if isinstance(value, Path)}

    def idle_keys(self) -> Iterator[str]:
        """Name each key that was changed from its default, but has no effect."""
        for name, section in ("model", self.model), ("train", self.train):
            changed = section.model_dump(exclude_defaults=True)
            for key, why in section.idle_keys().items():
                if key in changed:
                    yield f"{name}.{key} has no effect: {why}."


def read_tables(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(line for _, line in read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from error


def parse_assignment(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where the value is TOML or a bare word."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ConfigError(f"--set takes KEY=VALUE, such as train.schedule=offline, not {text!r}.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def dotted(tables: Any, prefix: str = "") -> dict[str, Any]:
    """Nested tables and lists of tables as one mapping, whose keys `--set` accepts."""
    if isinstance(tables, list | tuple) and all(isinstance(item, dict) for item in tables):
        tables = dict(enumerate(tables))
    if not isinstance(tables, dict):
        return {prefix.removesuffix("."): tables}
    return {
        key: value
        for name, item in tables.items()
        for key, value in dotted(item, f"{prefix}{name}.").items()
    }


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str | Path):
        yield str(value)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


def _put(tables: Any, key: str, value: Any) -> None:
    *path, last = key.split(".", 2)  # A modality's name may hold dots.
    for part in path:
        if isinstance(tables, list) and part.isdecimal() and int(part) < len(tables):
            tables = tables[int(part)]
        elif isinstance(tables, dict):
            tables = tables.setdefault(part, [] if part in LISTS else {})
    if not isinstance(tables, dict):
        raise ConfigError(f"Cannot set {key}: there is no table {'.'.join(path)}.")
    tables[last] = value


def _check_keys(tables: Mapping[str, Any]) -> None:
    """A key in the wrong section is a common slip, so the nearest is sought in all sections."""
    sections = {
        name: keys for name, keys in Config().model_dump().items() if isinstance(keys, dict)
    }
    known = [f"{name}.{key}" for name, keys in sections.items() for key in keys]
    for name, section in tables.items():
        if name in LISTS:
            if isinstance(section, dict):
                raise ConfigError(f"Head each {name} with [[{name}]], in double brackets.")
        elif name not in Config.model_fields and not isinstance(section, dict):
            raise ConfigError(f"{unknown('key', name, [*known, *LISTS, 'plugins'])}.")
        elif isinstance(section, dict):
            for key in section:
                if f"{name}.{key}" not in known:
                    raise ConfigError(f"{unknown('key', f'{name}.{key}', known)}.")


def _worded(error: ErrorDetails) -> str:
    # Of a value that may have several types, the place also names the type that was tried.
    parts = takewhile(lambda part: "[" not in part and part != "str", map(str, error["loc"]))
    where, message = ".".join(parts), error["msg"]
    if error["type"] == "missing":
        return f"{where} is missing."
    if error["type"] == "value_error":
        return f"{where}: {message.removeprefix('Value error, ').rstrip('.')}.".removeprefix(": ")
    return f"{where} is {error['input']!r:.60}. {message.replace('Input', 'It', 1)}."

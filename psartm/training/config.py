"""The configuration of a training: a TOML file, and overrides by dotted keys."""

import tomllib
from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    SerializationInfo,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from psartm.models.artm.options import ArtmOptions
from psartm.models.families import FAMILIES, FamilyEntry
from psartm.models.options import ModelOptions, Pace, TrainOptions
from psartm.protocol.options import CheckpointOptions, ClusterOptions
from psartm.regularizers import Regularizer, regularizer
from psartm.regularizers.hooks import Hook
from psartm.scores import Score, score
from psartm.storage.stored_settings import SECTIONS, digest_of
from psartm.util.errors import ConfigError
from psartm.util.lines import read_lines
from psartm.util.options import Folders, InputFile, Options, unknown
from psartm.util.plugins import load_plugin

# These keys only say how long a training lasts, so a run may be resumed with other values.
LENGTH_KEYS = ("train.passes", "train.max_passes", "train.tolerance")
LISTS = "regularizer", "score"  # These sections are lists of tables.
MOST_LINES = 1_000_000


def _hook_table(hook: Hook, info: SerializationInfo) -> dict[str, object]:
    return hook.to_table(info.mode)


_AS_TABLE = PlainSerializer(_hook_table)
_Regularizer = Annotated[Regularizer, BeforeValidator(regularizer.from_table), _AS_TABLE]
_Score = Annotated[Score, BeforeValidator(score.from_table), _AS_TABLE]


class Config(Options):
    """All settings of one training. docs/configuration.md lists them."""

    plugins: tuple[InputFile, ...] = ()
    model: SerializeAsAny[ModelOptions] = ArtmOptions()
    train: SerializeAsAny[TrainOptions] = Field({}, validate_default=True)
    cluster: ClusterOptions = ClusterOptions()
    checkpoint: CheckpointOptions = CheckpointOptions()
    regularizer: tuple[_Regularizer, ...] = ()
    score: tuple[_Score, ...] = ()
    _dropped_keys: tuple[str, ...] = ()  # These keys of `[train]` were set for another family.
    _is_rerun: bool = False

    @field_validator("plugins")
    @classmethod
    def _loaded(cls, plugins: tuple[Path, ...]) -> tuple[Path, ...]:
        """Load the plugins first, so that the later fields can name their classes."""
        for path in plugins:
            load_plugin(path)
        return plugins

    @field_validator("model", mode="before")
    @classmethod
    def _of_its_family(cls, table: Any, info: ValidationInfo) -> Any:
        if not isinstance(table, dict):
            return table
        return _family(table).options.model_validate(table, context=info.context)

    @field_validator("train", mode="before")
    @classmethod
    def _for_the_family(cls, table: Any, info: ValidationInfo) -> Any:
        if not (isinstance(table, dict) and "model" in info.data):
            return table
        options = FAMILIES[info.data["model"].family].train_options
        return options.model_validate(table, context=info.context)

    @model_validator(mode="after")
    def _regularizers_fit(self) -> Self:
        if self.regularizer and not self.model.takes_regularizers:
            raise ValueError(
                "Regularizers are for model.family = artm, and for lda by gibbs, "
                f"not for {self.model.family} by {self.model.method}"
            )
        return self

    @classmethod
    def of(
        cls, tables: Mapping[str, Any], overrides: Mapping[str, Any] = {}, folder: Path = Path()
    ) -> Self:
        """Build a configuration from TOML tables, whose relative paths start in `folder`."""
        merged = deepcopy(dict(tables))
        for key, value in overrides.items():
            _put(merged, key, value)
        _check_keys(merged)
        dropped = tuple(_drop_others_keys(merged))
        config = cls.checked(merged, Folders(folder, frozenset(map(Path, _texts(overrides)))))
        config._dropped_keys = dropped
        return config

    @property
    def settings(self) -> dict[str, Any]:
        """The sections that decide the model. The others only say where and how it is trained."""
        return self.model_dump(mode="json", include=set(SECTIONS))

    @property
    def files(self) -> dict[str, Path]:
        """The files that the settings name, each under its dotted key."""
        values = dotted(self.model_dump(include=set(SECTIONS)))
        return {key: value for key, value in values.items() if isinstance(value, Path)}

    def digests(self) -> dict[str, str]:
        """The SHA-256 of each named file. A file may move before a resume, but not change."""
        return {key: digest_of(path) for key, path in self.files.items()}

    def as_rerun(self) -> Self:
        """A copy that repeats a stored training, and so may have whatever that one had."""
        copy = self.model_copy()
        copy._is_rerun = True
        return copy

    def check_new(self) -> None:
        """Refuse what a new training must not have. An update inherits any retired settings."""
        if self._is_rerun:
            return
        self.model.check_new()
        changed = self.model.model_dump(exclude_defaults=True)
        for key in self.model.retired_keys():
            if key in changed and not self.model.previous:
                raise ConfigError(
                    f"model.{key} serves only the runs that an earlier psartm began. "
                    "Remove it from the settings. CHANGELOG.md says what to use instead."
                )

    def continuing(self, stored: Mapping[str, Any]) -> Self:
        """A copy for a run with the `stored` settings, in which unset keys keep former defaults."""
        sections = {}
        stored = completed(stored)
        for name in "model", "train":
            section = getattr(self, name)
            changed = section.model_dump(exclude_defaults=True)
            kept = {
                key: former
                for key, former in section.former_defaults().items()
                if key not in changed and stored[name].get(key, ...) == former
            }
            sections[name] = section.model_copy(update=kept)
        return self.model_copy(update=sections)

    def idle_keys(self, pace: Pace) -> Iterator[str]:
        """Name each key that was changed from its default, but has no effect."""
        model = self.model
        family = f"the model is {model.family} by {model.method}"
        unused = dict.fromkeys(pace.unused_keys(), family)
        idle = {"model": model.idle_keys(), "train": self.train.idle_keys() | unused}
        for name, reasons in idle.items():
            section = getattr(self, name)
            changed = section.model_dump(exclude_defaults=True)
            former = section.former_defaults()
            for key, why in reasons.items():
                if key in changed and changed[key] != former.get(key, ...):
                    yield f"{name}.{key} has no effect: {why}."
        yield from (f"train.{key} has no effect: {family}." for key in self._dropped_keys)


def completed(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Stored settings, and for each key that was added later, the value that they stood for."""
    family = _family(stored["model"])
    sections = {"model": family.options, "train": family.train_options}
    return {**stored} | {
        name: options.former_defaults() | stored.get(name, {}) for name, options in sections.items()
    }


def retired_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The values that stored settings have for the retired keys, by their dotted keys."""
    model = completed(stored)["model"]
    keys = _family(model).options.retired_keys()
    return {f"model.{key}": model[key] for key in keys if key in model}


def read_tables(path: Path) -> dict[str, Any]:
    lines = [line for _, line in islice(read_lines(path), MOST_LINES + 1)]
    if len(lines) > MOST_LINES:
        raise ConfigError(f"{path} is too long: a configuration has {MOST_LINES:,} lines at most.")
    try:
        return tomllib.loads("\n".join(lines))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from error


def parse_assignment(text: str) -> tuple[str, Any]:
    """Parse KEY=VALUE, where the value is TOML or a bare word."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ConfigError(f"--set takes KEY=VALUE, such as train.schedule=offline, not {text!r}.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def dotted(tables: Any, prefix: str = "") -> dict[str, Any]:
    """Flatten nested tables and lists of tables into one mapping, whose keys `--set` accepts."""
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
    """All strings and paths inside a nested value."""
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


def _family(table: object) -> FamilyEntry:
    name = str(table.get("family", "artm")) if isinstance(table, dict) else "artm"
    if name not in FAMILIES:
        raise ConfigError(f"model.family is {name!r}. Choose from {', '.join(FAMILIES)}.")
    return FAMILIES[name]


def _train_keys() -> dict[str, Any]:
    """The keys that `[train]` has in any family, with their defaults."""
    fields = (entry.train_options.model_fields for entry in FAMILIES.values())
    return {key: field.default for own in fields for key, field in own.items()}


def _drop_others_keys(tables: dict[str, Any]) -> Iterator[str]:
    """Remove the keys of `[train]` that only other families have, and name those that were set.

    They are no error, so that one configuration can serve to compare families.
    """
    own = _family(tables.get("model")).train_options.model_fields
    train = tables.get("train")
    if isinstance(train, dict):
        for options in (entry.train_options for entry in FAMILIES.values()):
            for key, field in options.model_fields.items():
                usual = field.default, options.former_defaults().get(key, field.default)
                if key not in own and train.pop(key, field.default) not in usual:
                    yield key


def _check_keys(tables: Mapping[str, Any]) -> None:
    """Refuse unknown keys. Suggest keys of all sections, because users often pick the wrong one."""
    usual = Config(model=_family(tables.get("model")).options()).model_dump()
    usual["train"] = _train_keys()
    sections = {name: keys for name, keys in usual.items() if isinstance(keys, dict)}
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
                    owners = [n for n, f in FAMILIES.items() if key in f.options.model_fields]
                    if name == "model" and owners:
                        raise ConfigError(
                            f"model.{key} needs model.family = {' or '.join(owners)}."
                        )
                    raise ConfigError(f"{unknown('key', f'{name}.{key}', known)}.")


def tables_for_update(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A model's settings with the changes, and without those that suited only its own training."""
    tables = deepcopy(completed(settings))
    tables["train"] |= {"held_out": None, "passes": None}
    for key in "initial_phi", "previous", "memory":
        tables["model"].pop(key, None)
    for name, table in changes.items():
        is_section = isinstance(table, dict) and isinstance(tables.get(name), dict)
        tables[name] = tables[name] | table if is_section else table
    if "score" not in changes:
        tables["score"] = [table for table in tables["score"] if not table.get("held_out")]
    return tables

"""The base class of every group of settings, and the wording of errors in settings."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from psartm.util.errors import ConfigError


class Options(BaseModel):
    """A group of settings. It cannot be changed, and it refuses unknown keys."""

    # A command uses few of the groups, so each validator is built at its first use.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key in sorted(values.keys() - cls.model_fields.keys()):
                raise ValueError(unknown("key", key, cls.model_fields))
        return values

    @classmethod
    def former_defaults(cls) -> dict[str, Any]:
        """See `option`."""
        return {key: marks["former"] for key, marks in cls._marks() if "former" in marks}

    @classmethod
    def retired_keys(cls) -> list[str]:
        """See `retired`."""
        return [key for key, marks in cls._marks() if "retired" in marks]

    @classmethod
    def _marks(cls) -> Iterator[tuple[str, dict[str, Any]]]:
        for key, field in cls.model_fields.items():
            if isinstance(field.json_schema_extra, dict):
                yield key, field.json_schema_extra

    @classmethod
    def checked(cls, values: Mapping[str, Any], folders: "Folders | None" = None) -> Self:
        """Validate the values. The first problem is raised as a `ConfigError`."""
        try:
            return cls.model_validate(dict(values), context=folders)
        except ValidationError as error:
            raise ConfigError(_message_of(error.errors()[0])) from None


def option(default: Any, meaning: str, former: Any = ..., **limits: Any) -> Any:
    """Declare a setting. `psartm settings` and docs/configuration.md show its meaning.

    `former` is the default of an earlier release, or what that release did without the setting.
    A run that it began goes on with that value.
    """
    marks = {} if former is ... else {"former": former}
    return Field(default, description=meaning, json_schema_extra=marks, **limits)


def retired(default: Any, meaning: str, former: Any = ..., **limits: Any) -> Any:
    """Declare a setting that only stored models and begun runs need.

    The manual does not list it, and a new training must have its default.
    """
    field = option(default, meaning, former, **limits)
    field.json_schema_extra["retired"] = True
    return field


class Folders(NamedTuple):
    """Decides in which folder a relative path starts.

    A path from a configuration file starts in that file's folder. A path that the user has typed
    starts in the working folder.
    """

    configuration: Path = Path()
    typed: frozenset[Path] = frozenset()

    def locate(self, path: Path) -> Path:
        folder = Path() if path in self.typed else self.configuration
        return (folder / path.expanduser()).resolve()


InputFile = Annotated[
    Path, AfterValidator(lambda path, info: (info.context or Folders()).locate(path))
]


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for an unknown name. It suggests the most similar of the known names."""

    def likeness(candidate: str) -> tuple[float, float]:
        """In a dotted key, the last part matters most."""
        ends = SequenceMatcher(a=name.rpartition(".")[2], b=candidate.rpartition(".")[2])
        return ends.ratio(), SequenceMatcher(a=name, b=candidate).ratio()

    nearest = max(known, key=likeness)
    return f"Unknown {kind} {name!r}. The nearest is {nearest!r}"


def _message_of(error: ErrorDetails) -> str:
    # If a value may have several types, pydantic adds the type to the key. Leave the type out.
    parts = takewhile(lambda part: "[" not in part and part != "str", map(str, error["loc"]))
    where = ".".join(filter(None, parts))
    message = error["msg"]
    if error["type"] == "missing":
        return f"{where} is missing."
    if error["type"] == "value_error":
        return f"{where}: {message.removeprefix('Value error, ').rstrip('.')}.".removeprefix(": ")
    return f"{where} is {error['input']!r:.60}. {message.replace('Input', 'It', 1)}."

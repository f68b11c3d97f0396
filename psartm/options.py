"""The base of every group of settings."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key in sorted(values.keys() - cls.model_fields.keys()):
                raise ValueError(unknown("key", key, cls.model_fields))
        return values


def option(default: Any, meaning: str, **limits: Any) -> Any:
    """A setting. `psartm settings` and the reference in the docs show its meaning."""
    return Field(default, description=meaning, **limits)


class Folders(NamedTuple):
    """Where a relative path starts: in the configuration's folder, unless it was typed."""

    configuration: Path = Path()
    typed: frozenset[Path] = frozenset()

    def locate(self, path: Path) -> Path:
        folder = Path() if path in self.typed else self.configuration
        return (folder / path.expanduser()).resolve()


InputFile = Annotated[
    Path, AfterValidator(lambda path, info: (info.context or Folders()).locate(path))
]


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    def likeness(candidate: str) -> tuple[float, float]:
        """In a dotted key the last part tells most."""
        ends = name.rpartition(".")[2], candidate.rpartition(".")[2]
        return SequenceMatcher(None, *ends).ratio(), SequenceMatcher(None, name, candidate).ratio()

    nearest = max(known, key=likeness)
    return f"Unknown {kind} {name!r}. The nearest is {nearest!r}"

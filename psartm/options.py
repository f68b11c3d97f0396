"""The base of every group of settings."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key in sorted(values.keys() - cls.model_fields.keys()):
                raise ValueError(unknown("key", key, cls.model_fields))
        return values


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    nearest = get_close_matches(name, list(known), n=1, cutoff=0)[0]
    return f"Unknown {kind} {name!r}. The nearest is {nearest!r}"

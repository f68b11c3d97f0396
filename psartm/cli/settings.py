"""psartm settings. Its output is docs/configuration.md."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from psartm.config import Config
from psartm.regularizers import PhiRegularizer, Regularizer
from psartm.regularizers.base import REGISTRY

_OPENING = """# Configuration

`psartm settings` prints this page from the code.

A configuration is a TOML file, given with `-c`. `--set KEY=VALUE` overrides any key of it, as in
`--set train.schedule=offline` or `--set regularizer.0.weight=0.2`, and `--topics`, `--passes`,
`--seed`, `--threads` and `--time-limit` override both. [configs/](../configs) holds recipes."""


def settings() -> None:
    """List every key of the configuration, with its default and its meaning."""
    print("\n\n".join(_sections()))


def _sections() -> Iterator[str]:
    yield _OPENING
    for name, section in Config():
        if name != "regularizer":
            yield f"## `[{name}]`"
            yield _table(type(section).model_fields)
    yield "## `[[regularizer]]`"
    yield "Each has a `name` from the list below, and these keys."
    yield _table(Regularizer.model_fields)
    yield "Those that act on phi also have these."
    yield _table(PhiRegularizer.model_fields, Regularizer.model_fields)
    for name, kind in REGISTRY.items():
        yield f"### `{name}`"
        yield "\n".join(line.strip() for line in (kind.__doc__ or "").strip().splitlines())
        if kind.model_fields.keys() - PhiRegularizer.model_fields.keys():
            yield _table(kind.model_fields, PhiRegularizer.model_fields)


def _table(fields: Mapping[str, FieldInfo], without: Iterable[str] = ()) -> str:
    lines = ["| key | default | meaning |", "| --- | --- | --- |"]
    for key, field in fields.items():
        if key not in without:
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            listed = f" One of {', '.join(f'`{choice}`' for choice in choices)}." * bool(choices)
            lines.append(f"| `{key}` | {_default(field)} | {field.description}{listed} |")
    return "\n".join(lines)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "unset" if field.default is None else f"`{json.dumps(field.default)}`"

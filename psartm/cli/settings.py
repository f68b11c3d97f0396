"""The command `settings`, which prints the reference page docs/configuration.md."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from psartm.models.families import FAMILIES
from psartm.models.options import ModelOptions
from psartm.regularizers import PhiRegularizer, Regularizer, ThetaRegularizer, regularizer
from psartm.regularizers.hooks import Hook, Registry
from psartm.scores import DocumentScore, Score, score
from psartm.training.config import Config
from psartm.util.messages import say
from psartm.util.options import Options

_OPENING = """# Configuration

`psartm settings` prints this page from the code.

A configuration is a TOML file, given with `-c`. `--set KEY=VALUE` overrides any key of it, as in
`--set train.schedule=offline` or `--set regularizer.0.weight=0.2`, and `--topics`, `--passes`,
`--seed`, `--threads` and `--time-limit` override both. [configs/](../configs) holds recipes.
A path in the file starts in the file's folder. `plugins`, above all tables, lists the Python files
that hold [your own regularizers and scores](regularizers.md#your-own)."""


def settings() -> None:
    say("\n\n".join(_sections()))


def _sections() -> Iterator[str]:
    yield _OPENING
    for name, section in Config():
        if isinstance(section, ModelOptions):
            yield from _families()
        elif isinstance(section, Options):
            yield f"## `[{name}]`"
            yield _table(type(section).model_fields, _owners if name == "train" else lambda _: "")
    subjects: dict[type[Hook], str] = {PhiRegularizer: "phi", ThetaRegularizer: "theta"}
    yield from _hooks("regularizer", regularizer, Regularizer, subjects)
    yield from _hooks("score", score, Score, {DocumentScore: "documents"})


def _families() -> Iterator[str]:
    yield "## `[model]`"
    yield "`family` is one of those below, by default `artm`. All have these keys."
    shared = {k: f for k, f in ModelOptions.model_fields.items() if k not in ("family", "method")}
    yield _table(shared)
    for name, family in FAMILIES.items():
        yield f"### `{name}`"
        own = _own_fields(family.options, ModelOptions)
        yield _table({"method": family.options.model_fields["method"]} | own)


def _hooks(
    title: str, registry: Registry, base: type[Hook], kinds: dict[type[Hook], str]
) -> Iterator[str]:
    yield f"## `[[{title}]]`"
    yield "Each has a `name` from the list below, and these keys."
    yield _table(base.model_fields)
    for kind, subject in kinds.items():
        yield f"Those on {subject} also have these."
        yield _table(_own_fields(kind, base))
    for name, hook in sorted(registry.items()):
        if hook.__module__.startswith("psartm."):
            kind = next((kind for kind in kinds if issubclass(hook, kind)), base)
            yield f"### `{name}`" + (f", on {kinds[kind]}" if kind in kinds else "")
            yield "\n".join(line.strip() for line in (hook.__doc__ or "").strip().splitlines())
            if fields := _own_fields(hook, kind):
                yield _table(fields)


def _own_fields(hook: type[Options], base: type[Options]) -> dict[str, FieldInfo]:
    shared = {(key, field.description) for key, field in base.model_fields.items()}
    offered = {k: f for k, f in hook.model_fields.items() if k not in hook.retired_keys()}
    return {k: f for k, f in offered.items() if (k, f.description) not in shared}


def _owners(key: str) -> str:
    """A sentence that names the families which have a key of `[train]`, unless all have it."""
    names = [f"`{n}`" for n, entry in FAMILIES.items() if key in entry.train_options.model_fields]
    return f" Only for {', '.join(names)}." if len(names) < len(FAMILIES) else ""


def _table(fields: Mapping[str, FieldInfo], remark: Callable[[str], str] = lambda _: "") -> str:
    lines = ["| key | default | meaning |", "| --- | --- | --- |"]
    for key, field in fields.items():
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        listed = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
        meaning = str(field.description).replace("|", "\\|")
        lines.append(f"| `{key}` | {_default(field)} | {meaning}{listed}{remark(key)} |")
    return "\n".join(lines)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "unset" if field.default is None else f"`{json.dumps(field.default)}`"

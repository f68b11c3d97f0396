"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

from psartm.ingest.intake_options import flag
from psartm.util.options import Options

Inputs = Annotated[
    list[Path], Argument(metavar="INPUT...", help="Files, a folder, or - for a pipe.")
]
Documents = Annotated[
    list[Path] | None, Argument(metavar="[INPUT...]", help="By default the run's own corpus.")
]
Run = Annotated[Path, Argument(metavar="RUN", help="A run folder, or a model file.")]
Modality = Annotated[str | None, Option(metavar="NAME", help="By default the main one.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Cores = Annotated[int | None, Option("--threads", metavar="N", min=1, help="By default all cores.")]
ConfigFile = Annotated[Path | None, Option("-c", "--config", metavar="CONFIG.toml")]
Passes = Annotated[int | None, Option(metavar="N", help="By default until converged.")]
Threads = Annotated[
    int | None, Option(metavar="N", help="Per worker; by default its share of the cores.")
]
HeldOut = Annotated[Path | None, Option(metavar="FILE", help="Documents to score after each pass.")]
TimeLimit = Annotated[
    str | None, Option(metavar="TIME", help="Then checkpoint and exit 75: 90s, 30m, 47h, 6d.")
]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override any setting.")
]


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each field of its parameter `options`."""
    parameters = dict(inspect.signature(command).parameters)
    group: type[Options] = parameters.pop("options").annotation
    for name, field in group.model_fields.items():
        option = Option(flag(name), metavar=field.title, help=field.description)
        typed = cast(Any, Annotated)[field.annotation, option]
        parameters[name] = inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=typed
        )

    @wraps(command)
    def spread(**values: Any) -> None:
        options = group.checked({name: values.pop(name) for name in group.model_fields})
        command(**values, options=options)

    spread.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    spread.__annotations__ = {name: own.annotation for name, own in parameters.items()}
    return spread

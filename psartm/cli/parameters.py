"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

Inputs = Annotated[
    list[Path], Argument(metavar="INPUT...", help="Files, a folder, or - for a pipe.")
]
Documents = Annotated[
    list[Path] | None, Argument(metavar="[INPUT...]", help="By default the run's own corpus.")
]
Run = Annotated[Path, Argument(metavar="RUN", help="A run folder, or a model file.")]
Modality = Annotated[str | None, Option(metavar="NAME", help="The default is the main modality.")]
Cluster = Annotated[
    str | None,
    Option(metavar="FIELD", help="The documents' source, or none. By default the first author."),
]
NThemes = Annotated[
    int | None,
    Option("--themes", metavar="N", min=1, help="Add the topics up into so many themes."),
]
Top = Annotated[
    int | None,
    Option(metavar="K", min=1, help="Write a long table, of each document's K largest topics."),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Cores = Annotated[int | None, Option("--threads", metavar="N", min=1, help="By default all cores.")]
ConfigFile = Annotated[Path | None, Option("-c", "--config", metavar="CONFIG.toml")]
Passes = Annotated[int | None, Option(metavar="N", help="By default until converged.")]
Threads = Annotated[
    int | None,
    Option(metavar="N", help="Threads per worker. By default the workers divide the cores."),
]
HeldOut = Annotated[Path | None, Option(metavar="FILE", help="Documents to score after each pass.")]
TimeLimit = Annotated[
    str | None,
    Option(metavar="TIME", help="After this time (90s, 30m, 47h, 6d), save and exit with 75."),
]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override any setting.")
]


def with_input_options(keys: Sequence[str]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command a flag for each of these input options. It gets them as one `options`."""
    from psartm.util.input_options import InputOptions  # `status` starts faster without pydantic.

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_flags(**values: Any) -> None:
            options = InputOptions.of({key: values.pop(key) for key in keys})
            command(**values, options=options)

        own = inspect.signature(command).parameters.values()
        parameters = [*(one for one in own if one.name != "options"), *map(_parameter, keys)]
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {one.name: one.annotation for one in parameters}
        return with_flags

    return decorate


def _parameter(key: str) -> inspect.Parameter:
    """The flag for an input option. An option that holds several values may be repeated."""
    from psartm.util.input_options import InputOptions, flag

    field = InputOptions.model_fields[key]
    kind: Any = list[str] if isinstance(field.default, tuple | dict) else field.annotation
    option = Option(flag(key), metavar=field.title, help=field.description)
    annotation = cast(Any, Annotated)[kind | None, option]
    return inspect.Parameter(
        key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )

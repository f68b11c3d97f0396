"""The list of commands."""

from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from psartm.util.messages import say

# Each command has a module in this package, and a function there.
COMMANDS = {
    "demo": "demo.demo",
    "import": "importing.import_corpus",
    "cooccur": "cooccur.cooccur",
    "train": "train.train",
    "update": "train.update",
    "tune": "tune.tune",
    "settings": "settings.settings",
    "launch": "launch.launch",
    "status": "status.status",
    "topics": "topics.topics",
    "edit": "edit.edit",
    "stability": "stability.stability",
    "describe": "describe.describe",
    "transform": "applying.transform",
    "predict": "applying.predict",
    "evaluate": "applying.evaluate",
    "report": "report.report",
    "search": "exploring.search",
    "effects": "effects.effects",
    "export": "exploring.export",
    "authors": "authors.authors",
}


def app_for(command: str) -> typer.Typer:
    """The application with only this command, so that no other command's code is imported.

    For any word that is no command, such as `--help`, the application has all commands.
    """
    app = typer.Typer(
        callback=_psartm,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [command] if command in COMMANDS else COMMANDS:
        app.command(name)(function_of(name))
    return app


def function_of(command: str) -> Callable[..., None]:
    module, function = COMMANDS[command].split(".")
    return getattr(import_module(f"psartm.cli.{module}"), function)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"psartm {version('psartm')}")
        raise typer.Exit


def _psartm(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False,
) -> None:
    """Train topic models, on a laptop or under mpirun. New here? Try `psartm demo`."""

"""The list of commands."""

from importlib.metadata import version
from typing import Annotated

import typer

from psartm.cli import (
    applying,
    authors,
    cooccur,
    demo,
    exploring,
    importing,
    launch,
    settings,
    status,
    topics,
    train,
    tune,
)
from psartm.util.messages import say

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"psartm {version('psartm')}")
        raise typer.Exit


@app.callback()
def psartm(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False,
) -> None:
    """Train topic models, on a laptop or under mpirun. New here? Try `psartm demo`."""


app.command()(demo.demo)
app.command("import")(importing.import_corpus)
app.command()(cooccur.cooccur)
app.command()(train.train)
app.command()(train.update)
app.command()(tune.tune)
app.command()(settings.settings)
app.command()(launch.launch)
app.command()(status.status)
app.command()(topics.topics)
app.command()(applying.transform)
app.command()(applying.predict)
app.command()(applying.evaluate)
app.command()(exploring.report)
app.command()(exploring.search)
app.command()(exploring.export)
app.command()(authors.authors)

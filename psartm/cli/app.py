"""The list of commands."""

from collections.abc import Callable
from importlib import import_module
from typing import Annotated, NamedTuple

import typer

from psartm.util.errors import InputError
from psartm.util.messages import say


class Command(NamedTuple):
    """The summaries stand here, so that `psartm --help` loads the code of no command."""

    function: str  # A module of this package, and a function there.
    summary: str


COMMANDS = {
    "demo": Command(
        "demo.demo", "Find the topics in the docstrings of NumPy and SciPy, under mpirun."
    ),
    "import": Command("importing.import_corpus", "Turn texts or word counts into a corpus file."),
    "cooccur": Command(
        "cooccur.cooccur",
        "List the words that occur together, for the regularizers and scores that take `pairs`.",
    ),
    "train": Command(
        "train.train", "Train a model, alone or under mpirun. Run the same command again to resume."
    ),
    "update": Command(
        "train.update", "Go on with new documents and new words, and keep the topics."
    ),
    "tune": Command("tune.tune", "Compare numbers of topics and other settings. It resumes."),
    "settings": Command(
        "settings.settings",
        "List every key of the configuration, with its default and its meaning.",
    ),
    "launch": Command(
        "launch.launch",
        "Run a command under mpirun with the right flags, and restart it until it is done.",
    ),
    "status": Command(
        "status.status",
        "Say whether a run is running, how far it has come, and what holds it back.",
    ),
    "topics": Command(
        "topics.topics",
        "List each topic's share of the corpus and its words, or write a table for a paper.",
    ),
    "themes": Command(
        "themes.themes", "Group the topics into a few themes, with their names and their shares."
    ),
    "edit": Command(
        "edit.edit",
        "Name, merge, split and drop topics, or drop words. Options repeat, with RUN's numbers.",
    ),
    "stability": Command(
        "stability.stability",
        "Train again on samples of the documents, and say which topics recur.",
    ),
    "describe": Command(
        "describe.describe",
        "Write a methods paragraph, and a command that makes the same model again.",
    ),
    "transform": Command(
        "applying.transform", "Write each document's topics: one row for each, in input order."
    ),
    "predict": Command(
        "applying.predict",
        "Write each document's likeliest tokens of one modality, such as labels, from its others.",
    ),
    "evaluate": Command(
        "applying.evaluate",
        "Score a model on documents: held-out perplexity, unknown words, and coherence.",
    ),
    "report": Command(
        "report.report", "Write one HTML file for reading the topics. It needs no network."
    ),
    "search": Command(
        "exploring.search",
        "List the best documents for a text, those like a document, or the words like a word.",
    ),
    "effects": Command(
        "effects.effects",
        "Give each topic's share by a field, with 95% intervals, and the topics that rise or fall.",
    ),
    "export": Command("exploring.export", "Write phi and theta for other programs."),
    "authors": Command(
        "authors.authors",
        "Find the experts on a text or a topic, or ask an author-topic model about an author.",
    ),
}


def app_for(command: str) -> typer.Typer:
    """The application that runs this command. It only lists the others, and loads none of them."""
    app = typer.Typer(
        callback=_psartm,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, (_, summary) in COMMANDS.items():
        function = function_of(name) if name == command else _listed_only
        app.command(name, help=summary)(function)
    return app


def function_of(command: str) -> Callable[..., None]:
    module, function = COMMANDS[command].function.split(".")
    return getattr(import_module(f"psartm.cli.{module}"), function)


def _listed_only() -> None:
    raise InputError("The command must be the first word after `psartm`.")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # It loads slowly.

        say(f"psartm {version('psartm')}")
        raise typer.Exit


def _psartm(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False,
) -> None:
    """Train topic models, on a laptop or under mpirun. New here? Try `psartm demo`."""

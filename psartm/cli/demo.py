"""The command `demo`, which trains a first model on texts that every installation has."""

import ast
import re
import shlex
import warnings
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from psartm.cli.importing import summarize, write_corpus
from psartm.cli.launch import launch
from psartm.cli.topics import topics
from psartm.ingest.input import Input
from psartm.util.input_options import InputOptions
from psartm.util.messages import say
from psartm.util.scratch import scratch_folder

PACKAGES = ("numpy", "scipy")
TOPICS = 16
SHORTEST = 25
_END_OF_PROSE = re.compile(r"^\s*(Examples|References|>>>)", re.MULTILINE)
_MARKUP = re.compile(
    r"^\s*(\S+ : .*|\.\. .*|\w[\w ]*\n\s*-{3,})$|`+[^`]*`+|\\\w+|:\w+:", re.MULTILINE
)
_JARGON = """
array arrays default function given input output return returned returns see use used using value
values
"""


def demo(
    context: typer.Context,
    ranks: Annotated[int, Option("-n", "--ranks", metavar="RANKS", min=1)] = 3,
    output: Annotated[Path, Option("-o", "--output", metavar="RUN")] = Path("psartm-demo"),
) -> None:
    with scratch_folder() as folder:
        texts = Path(folder, "texts.txt")
        stop_words = Path(folder, "stop.txt")
        corpus = Path(folder, "corpus.h5")
        say(f"Collecting the docstrings of {' and '.join(PACKAGES)}.")
        texts.write_text("".join(f"{text}\n" for text in sorted(set(_docstrings()))), "utf-8")
        stop_words.write_text(_JARGON)
        options = {"format": "text", "stop_words": ["english", stop_words], "max_df": 0.2}
        source = Input([texts], InputOptions.of(options)).for_import()
        summarize(write_corpus(source, corpus))

        train = ["train", str(corpus), "-o", str(output), "--topics", str(TOPICS)]
        say(f"\n$ psartm launch -n {ranks} -- {shlex.join(train)}")
        try:
            launch(context, train, ranks)
        except typer.Exit as end:
            if end.exit_code:
                raise
    say(f"\n$ psartm topics {shlex.quote(str(output))}")
    topics(context, output, top=8)


def _docstrings() -> Iterator[str]:
    """The prose of each docstring. The sources are parsed, since importing them would be slow."""
    for package in PACKAGES:
        for path in Path(str(files(package))).rglob("*.py"):
            if "tests" in path.relative_to(str(files(package))).parts:
                continue
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(path.read_bytes())
            classes = (node for node in module.body if isinstance(node, ast.ClassDef))
            for node in module.body + [member for own in classes for member in own.body]:
                if isinstance(node, ast.FunctionDef | ast.ClassDef):
                    prose = _END_OF_PROSE.split(ast.get_docstring(node) or "")[0]
                    words = _MARKUP.sub(" ", prose).split()
                    if len(words) >= SHORTEST:
                        yield " ".join(words)

"""The command `edit`, which names, merges, splits and drops topics."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from psartm.analysis.editing import edited_parts
from psartm.analysis.editing.run import check_new_folder, corpora_to_split, write_run
from psartm.cli.parameters import Run
from psartm.ingest.sheets.delimited import DelimitedTable
from psartm.storage.lineage import Changes, Edit
from psartm.storage.model import Model, ModelHead
from psartm.storage.model_file import finished_model
from psartm.storage.run_folder import RunFolder
from psartm.training.loading import located_settings
from psartm.training.privacy import sharing_advice
from psartm.util.errors import InputError
from psartm.util.messages import say
from psartm.util.spreadsheet import from_cell

MOST_LINES = 20
MOST_MEMBERS = 12
SHOWN_WORDS = 10
WITHOUT_DOCUMENTS = "Give a run that has them, or call edit(split=..., X=documents) in Python."


def edit(
    run: Run,
    output: Annotated[
        Path, Option("-o", "--output", metavar="NEW_RUN", help="The new run folder.")
    ],
    name: Annotated[list[str] | None, Option(metavar="N=TEXT", help="Name a topic.")] = None,
    names: Annotated[
        Path | None, Option(metavar="TABLE", help="A CSV file with the columns topic and name.")
    ] = None,
    merge: Annotated[
        list[str] | None, Option(metavar="N,M,...", help="Make one topic of these.")
    ] = None,
    split: Annotated[
        list[str] | None, Option(metavar="N", help="Divide a topic in two, by its documents.")
    ] = None,
    drop: Annotated[list[str] | None, Option(metavar="N", help="Remove a topic.")] = None,
    drop_word: Annotated[
        list[str] | None, Option(metavar="W", help="Remove a word from all topics.")
    ] = None,
    reduce: Annotated[
        int | None, Option(metavar="T", help="Then merge the topics into T themes.")
    ] = None,
) -> None:
    changes = Changes(
        names=(_names_in(names) if names else {}) | _names(name or []),
        merge=[_numbers("--merge", text) for text in merge or ()],
        split=[topic for text in split or () for topic in _numbers("--split", text)],
        drop=[topic for text in drop or () for topic in _numbers("--drop", text)],
        drop_words=drop_word or [],
        reduce=reduce,
    )
    check_new_folder(output)
    model = finished_model(run)
    located = replace(model, settings=located_settings(model, run))
    head, phi = edited_parts(located, changes, corpora_to_split(run, WITHOUT_DOCUMENTS))
    write_run(output, head, phi, run)
    for line in _halves(finished_model(output)) if changes.split else _summary(model, head):
        say(line)
    if advice := sharing_advice(RunFolder(output)):
        say(advice)
    say(f"{output}: {head.n_topics:,} topics. Next: psartm topics {output}")


def _numbers(flag: str, text: str) -> list[int]:
    try:
        return list(map(int, text.split(",")))
    except ValueError:
        raise InputError(f"{flag} takes the numbers of topics, not {text!r:.60}.") from None


def _names(texts: list[str]) -> dict[int, str]:
    names: dict[int, str] = {}
    for text in texts:
        number, equals, name = text.partition("=")
        if not equals or "," in number:
            raise InputError(f"--name takes N=TEXT, such as 3=Astronomy, not {text!r:.60}.")
        [topic] = _numbers("--name", number)
        if names.setdefault(topic, name) != name:
            raise InputError(f"Topic {topic} is given two names.")
    return names


def _names_in(path: Path) -> dict[int, str]:
    table = DelimitedTable(path, ["name", "topic"])
    numbers = table.columns.index("topic")
    texts = table.columns.index("name")
    names: dict[int, str] = {}
    for line, cells in table.rows():
        if not cells[numbers].isdecimal():
            raise table.error(line, f"{cells[numbers]!r:.40} is not the number of a topic")
        name = from_cell(cells[texts])
        if names.setdefault(int(cells[numbers]), name) != name:
            raise table.error(line, f"topic {cells[numbers]} is given a second name")
    return names


def _halves(model: Model) -> Iterator[str]:
    """Show what each split topic has become, and where the background topics have moved."""
    step = model.steps[-1]
    assert isinstance(step, Edit)
    top = model.phi.top_rows(model.main_modality, SHOWN_WORDS)
    for old in sorted(set(step.changes.split)):
        first, second = (topic for topic, own in enumerate(step.members) if own == [old])
        yield f"Topic {old} is split into {first} and {second}:"
        for half in first, second:
            words = " ".join(model.vocabulary.tokens[row] for row in top[half])
            yield f"{half:>5} {model.topics.shares[half]:6.1%}  {words}".replace("\n", " ")
    if model.topics.background.any():
        first = int(model.topics.background.argmax())
        yield f"The background stays last, so it now begins at topic {first}."


def _summary(old: ModelHead, new: ModelHead) -> Iterator[str]:
    """Say which topics were merged, and where the others have moved."""
    step = new.steps[-1]
    assert isinstance(step, Edit)
    for word in step.changes.drop_words:
        row = old.vocabulary.find(word, old.trained_modalities)
        modality = list(old.vocabulary.modalities)[old.vocabulary.modality_of_row[row]]
        yield f"Dropped {old.vocabulary.tokens[row]} from {modality}."
    lines = []
    for topic, members in enumerate(step.members):
        if len(members) > 1:
            listed = ", ".join(map(str, members[:MOST_MEMBERS]))
            if len(members) > MOST_MEMBERS:
                listed += f" and {len(members) - MOST_MEMBERS:,} more"
            lines.append(f"Topic {topic} is made of {listed}.")
    yield from lines[:MOST_LINES]
    if len(lines) > MOST_LINES:
        yield f"{len(lines) - MOST_LINES:,} more are merged. `psartm describe --json` lists all."
    if step.members[-1][0] != len(step.members) - 1:
        yield "The topics have kept their order, and are numbered anew."

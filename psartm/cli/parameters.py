"""The arguments and options that several commands share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from psartm.corpus.readers import READERS, format_of
from psartm.corpus.reading import Reading
from psartm.errors import InputError

Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Files, gzipped or not.")]
Run = Annotated[Path, Argument(metavar="RUN", help="A run folder, or a model file.")]
Modality = Annotated[str | None, Option(metavar="NAME", help="By default the main one.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Format = Annotated[
    str | None,
    Option("--format", metavar="F", help=f"{', '.join(READERS)}. By default the name tells."),
]
Vocab = Annotated[Path | None, Option(metavar="FILE", help="The words of a UCI docword file.")]
Cores = Annotated[int | None, Option("--threads", metavar="N", min=1, help="By default all cores.")]
TextField = Annotated[str | None, Option(metavar="NAME", help="The JSON field with the text.")]
IdField = Annotated[str | None, Option(metavar="NAME", help="The JSON field with the id.")]


def reading_for(
    inputs: Sequence[Path],
    base: Reading,
    input_format: str | None,
    vocab: Path | None,
    text_field: str | None,
    id_field: str | None,
) -> Reading:
    reading = replace(
        base,
        format=input_format,
        vocab=vocab,
        text_field=text_field or base.text_field,
        id_field=id_field or base.id_field,
        id_required=id_field is not None,
    )
    refuse_unless({"jsonl"}, inputs, reading, {"--text-field": text_field, "--id-field": id_field})
    return reading


def refuse_unless(
    formats: set[str], inputs: Sequence[Path], reading: Reading, options: dict[str, object]
) -> None:
    """Refuse any of the options that is given, if no input has a format that it applies to."""
    present = {format_of(path, reading) for path in inputs}
    for option, value in options.items():
        if value and not formats & present:
            wanted, found = (" or ".join(sorted(names)) for names in (formats, present))
            raise InputError(f"{option} applies to {wanted} input, and this is {found}.")

"""psartm import"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from psartm.atomic import atomic_file
from psartm.cli import parameters as p
from psartm.cli import printable
from psartm.cli.display import counted
from psartm.corpus import file
from psartm.corpus.census import Filters
from psartm.corpus.importing import Imported, ImportOptions, import_documents
from psartm.corpus.readers import RAW_TEXT, format_of, read_documents
from psartm.corpus.reading import Reading
from psartm.corpus.stop_words import load_stop_words
from psartm.corpus.tokenizer import Tokenizer
from psartm.errors import InputError
from psartm.runtime.pools import in_processes

_OWN = "Also MODALITY=VALUE."


def import_corpus(
    inputs: p.Inputs,
    output: Annotated[Path, Option("-o", "--output", metavar="CORPUS.h5")],
    input_format: p.Format = None,
    vocab: p.Vocab = None,
    text_field: p.TextField = None,
    id_field: p.IdField = None,
    modality: Annotated[
        list[str] | None, Option(metavar="FIELD", help="A JSON field of tags; may be repeated.")
    ] = None,
    stop_words: Annotated[
        str | None, Option(metavar="LIST", help="english (the default), none, or a file.")
    ] = None,
    min_df: Annotated[
        list[str] | None, Option(metavar="N", help=f"Keep words in at least N documents. {_OWN}")
    ] = None,
    max_df: Annotated[
        list[str] | None, Option(metavar="SHARE", help=f"And in at most this share of them. {_OWN}")
    ] = None,
    max_words: Annotated[
        list[str] | None, Option(metavar="N", help=f"Keep the N most frequent words. {_OWN}")
    ] = None,
    word_order: Annotated[
        bool, Option("--word-order", help="Keep the order of words too.")
    ] = False,
    batch_size: Annotated[
        int | None, Option(metavar="N", min=1, help="Documents per batch; by default about 1000.")
    ] = None,
    keep_order: Annotated[bool, Option("--keep-order", help="Do not shuffle.")] = False,
    seed: Annotated[int, Option(metavar="S", help="Of the shuffle.")] = 0,
    cores: p.Cores = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a corpus file.")] = False,
) -> None:
    """Turn texts or word counts into a corpus file."""
    formats = {format_of(path, Reading(format=input_format, vocab=vocab)) for path in inputs}
    raw_text = bool(formats & RAW_TEXT)
    tokenizer = Tokenizer(load_stop_words(stop_words or ("english" if raw_text else "none")))
    base = Reading(
        modality_fields=tuple(modality or ()), word_order=word_order, tokenizer=tokenizer
    )
    reading = p.reading_for(inputs, base, input_format, vocab, text_field, id_field)
    p.refuse_unless(RAW_TEXT, inputs, reading, {"--stop-words": stop_words})
    p.refuse_unless({*RAW_TEXT, "vw", "corpus"}, inputs, reading, {"--word-order": word_order})
    filters = _filters(min_df=min_df, max_df=max_df, max_words=max_words)
    options = ImportOptions(
        filters=filters.pop(""),
        by_modality=filters,
        raw_text=raw_text,
        batch_size=batch_size,
        keep_order=keep_order,
        seed=seed,
    )
    file.FORMAT.check_replaceable(output)
    if output.exists() and not overwrite:
        raise InputError(f"{output} exists. Choose another name, or give --overwrite.")

    documents = counted(read_documents(inputs, reading), "Reading documents")
    source = str(inputs[0]) if len(inputs) == 1 else "The input"
    with atomic_file(output) as stream:
        imported = import_documents(
            documents,
            stream,
            reading,
            options,
            source=source,
            scratch=output.parent,
            mapper=partial(in_processes, cores),
        )
    print(printable("\n".join(_summary(output, imported))))


def _filters(**options: list[str] | None) -> dict[str, Filters]:
    """By modality. Those under "" hold for the others, and wherever a modality sets none."""
    limits: dict[str, dict[str, Any]] = {"": {}}
    for name, values in options.items():
        for text in values or ():
            modality, _, value = text.rpartition("=")
            try:
                limits.setdefault(modality, {})[name] = (float if name == "max_df" else int)(value)
            except ValueError:
                option = name.replace("_", "-")
                raise InputError(
                    f"--{option} takes a number, or MODALITY=NUMBER, not {text!r}."
                ) from None
    return {modality: Filters(**limits[""] | own) for modality, own in limits.items()}


def _summary(output: Path, imported: Imported) -> Iterator[str]:
    empty = f", {imported.n_empty:,} of them empty," if imported.n_empty else ""
    yield f"{output}: {imported.n_documents:,} documents{empty} in {imported.n_batches:,} batches"
    for name, kept in imported.modalities.items():
        line = f"  {name}: {kept.words:,} words, {kept.tokens:,.0f} tokens"
        if kept.words < kept.words_seen:
            line += f" (of {kept.words_seen:,} and {kept.tokens_seen:,.0f}, by {kept.filters})"
        yield line

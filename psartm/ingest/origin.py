"""Recording what an import has read, and with which options."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from psartm.ingest import readers
from psartm.ingest.counting import KeptWords
from psartm.ingest.input import Input
from psartm.ingest.language.tokenizer import BUILT_IN
from psartm.ingest.readers.numbered import vocab_beside
from psartm.ingest.stop_words import LANGUAGES, lists_and_words
from psartm.storage.corpus_file import StoredReading
from psartm.storage.lineage import Filtering, NamedFile, Origin


def reading_of(
    source: Input, seed: int = 0, kept: Mapping[str, KeptWords] = {}, raw_text: bool = False
) -> StoredReading:
    """What a corpus stores about its input: how to read more like it, and its `Origin`."""
    options = dict(source.asked)
    lists, words = lists_and_words(options.pop("stop_words", ()), source.from_python)
    if built_in := [name for name in lists if name.lower() in ("none", *LANGUAGES)]:
        options["stop_words"] = built_in
    paths = _take_paths(options, source) | {"stop_words": [n for n in lists if n not in built_in]}
    named = sorted(Path(name).name for name in lists if name.lower() != "none")
    objects = {
        "documents": source.given or not source.paths,
        "tokenizer": source.function,
        "stop words": words,
    }
    origin = Origin(
        is_update=source.base is not None,
        inputs=list((source.ranks.map if source.ranks else map)(NamedFile.of, source.paths)),
        options=options,
        files={key: list(map(NamedFile.of, own)) for key, own in paths.items() if own},
        from_program=[name for name, is_given in objects.items() if is_given],
        seed=seed,
        has_texts=raw_text or source.tokenizer.splitter == "spaces",
        stop_lists=named if lists or words else list(source.tokenizer.languages or ()),
        filters={name: Filtering(**own._asdict()) for name, own in kept.items()},
    )
    return source.to_json() | {"roles": _roles(source, kept), "origin": origin.model_dump()}


def _roles(source: Input, modalities: Collection[str]) -> dict[str, str]:
    """A program's records need no option for the fields that are named `labels` and `authors`."""
    roles = source.options.roles
    if source.from_python and source.given and source.base is None:
        taken = {*roles.values(), *source.options.modality}
        for role in "labels", "authors":
            if role in modalities and role not in taken:
                roles.setdefault(role, role)
    return roles


def _take_paths(options: dict[str, Any], source: Input) -> dict[str, list[Any]]:
    """Take the paths out of the options. A user's tokenizer leaves its function's name there."""
    paths: dict[str, list[Any]] = {
        key: [options.pop(key)] for key in ("vocab", "dictionary") if key in options
    }
    if options.get("tokenizer", BUILT_IN[0]) not in BUILT_IN:
        file, _, options["tokenizer"] = options["tokenizer"].rpartition(":")
        paths["tokenizer"] = [Path(file)]
    if "vocab" not in paths:
        formats = {path: readers.format_of(path, source.options) for path in source.paths}
        numbered = (path for path, name in formats.items() if name in readers.NUMBERED)
        paths["beside"] = list(map(vocab_beside, numbered))
    return paths

"""Recording what an import has read, and with which options."""

import hashlib
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from psartm.ingest import readers
from psartm.ingest.choosing import KeptWords
from psartm.ingest.input import Input
from psartm.ingest.language.tokenizer import BUILT_IN
from psartm.ingest.matrices import tenx
from psartm.ingest.readers import bigartm, shards, text
from psartm.ingest.readers.numbered import vocab_beside
from psartm.ingest.stop_words import LANGUAGES, lists_and_words
from psartm.storage.corpus_file import Corpus, StoredReading
from psartm.storage.lineage import READERS, Cleanup, Filtering, NamedFile, Origin
from psartm.storage.stored_settings import digest_of
from psartm.util.errors import InputError
from psartm.util.input_options import IMPORT_KEYS

BLOCK_BYTES = 2**16


def reading_of(
    source: Input,
    inputs: Sequence[NamedFile] = (),
    seed: int = 0,
    kept: Mapping[str, KeptWords] = {},
    raw_text: bool = False,
    cleanup: Cleanup | None = None,
) -> StoredReading:
    """What a corpus stores about its input: how to read more like it, and its `Origin`."""
    origin = _origin(source, inputs, source.base is not None, seed, kept, raw_text)
    origin = origin.model_copy(update={"cleanup": cleanup})
    return source.to_json() | {"roles": _roles(source, kept), "origin": origin.model_dump()}


def requested_origin(source: Input, is_update: bool = False) -> Origin:
    """The origin of an import that is yet to be made. It parses no document."""
    inputs = list(source.runner.map(named_input, source.paths, "Comparing the input"))
    return _origin(replace(source, asked=source.options.given(IMPORT_KEYS)), inputs, is_update)


def input_digest(path: Path) -> str:
    """The SHA-256 of a file, or of the names and the contents of the files that a folder gives."""
    if not path.is_dir():
        return digest_of(path)
    digest = hashlib.sha256()
    others = [*bigartm.files_in(path), *tenx.files_in(path)]
    tables = [own.relative_to(path) for own in shards.files_in(path)]
    for name in *text.files_in(path), *tables, *(Path(own.name) for own in others):
        spelled = unicodedata.normalize("NFC", name.as_posix())  # macOS may decompose a name.
        with (path / name).open("rb", buffering=0) as file:
            while block := file.read(BLOCK_BYTES):
                digest.update(block)
            digest.update(f"\0{spelled}\0{file.tell()}\0".encode(errors="surrogateescape"))
    return digest.hexdigest()


def named_input(path: Path) -> NamedFile:
    named = NamedFile.of(path)
    return NamedFile(name=named.name, sha256=input_digest(path)) if path.is_dir() else named


def _named_file(path: str | Path) -> NamedFile:
    """A file that an option names, or the folder of an embedding model."""
    named = NamedFile.of(path)
    return NamedFile(name=named.name, sha256=named.sha256 or digest_of(Path(path)))


def _origin(
    source: Input,
    inputs: Sequence[NamedFile],
    is_update: bool,
    seed: int = 0,
    kept: Mapping[str, KeptWords] = {},
    raw_text: bool = False,
) -> Origin:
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
        "vectors": source.options.has_given_vectors,
    }
    return Origin(
        readers=READERS,
        is_update=is_update,
        inputs=list(inputs),
        options=options,
        files={key: list(map(_named_file, own)) for key, own in paths.items() if own},
        from_program=[name for name, is_given in objects.items() if is_given],
        seed=seed,
        has_texts=raw_text or source.tokenizer.splitter == "spaces",
        stop_lists=named if lists or words else list(source.tokenizer.languages or ()),
        filters={name: Filtering(**own._asdict()) for name, own in kept.items()},
    )


def _roles(source: Input, modalities: Collection[str]) -> dict[str, str]:
    """The fields of the labels and the authors. Unless an option names them, the input may."""
    roles = source.options.roles
    if source.base is None:
        for role, name in _implied_roles(source):
            if name in modalities and name not in (*roles.values(), *source.options.modality):
                roles.setdefault(role, name)
    return roles


def _implied_roles(source: Input) -> Iterator[tuple[str, str]]:
    """A corpus file knows its roles, and a program's records have them as the names of fields."""
    if source.from_python and source.given:
        yield from ((role, role) for role in ("labels", "authors"))
    for path in source.files:
        if readers.format_of(path, source.options) == "corpus":
            with Corpus(path) as corpus:
                yield from corpus.reading["roles"].items()


def _take_paths(options: dict[str, Any], source: Input) -> dict[str, list[Any]]:
    """Take the paths out of the options. A user's tokenizer leaves its function's name there."""
    paths: dict[str, list[Any]] = {
        key: [options.pop(key)] for key in ("vocab", "dictionary") if key in options
    }
    if options.get("tokenizer", BUILT_IN[0]) not in BUILT_IN:
        file, _, options["tokenizer"] = options["tokenizer"].rpartition(":")
        paths["tokenizer"] = [Path(file)]
    if "embed" in options and Path(options["embed"]).expanduser().is_dir():
        paths["embed"] = [Path(options.pop("embed")).expanduser()]
    if "vocab" not in paths:
        paths["beside"] = []
        for path in source.files:
            with suppress(InputError):  # An earlier release may have read what this one refuses.
                name = readers.format_of(path, source.options)
                if name in readers.NUMBERED:
                    paths["beside"].append(vocab_beside(path))
                elif name == "10x" and tenx.has_lists(path):
                    files = tenx.files_of(path)
                    paths["beside"] += [files.features, files.barcodes]
    return paths

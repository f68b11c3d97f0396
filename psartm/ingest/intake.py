"""From a user's input and options to documents, and to a corpus file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from psartm.ingest import readers
from psartm.ingest.document import Source, parsed
from psartm.ingest.importing import Imported, ImportOptions, import_documents
from psartm.ingest.intake_options import IntakeOptions, ReadOptions, UpdateOptions, flag
from psartm.ingest.language import dictionary_filter, fitted_tokenizer, language_warnings
from psartm.ingest.lines import STDIN
from psartm.ingest.phrases import SAMPLE_CHARACTERS, with_phrases
from psartm.ingest.reading import LabelType, Reading
from psartm.ingest.stop_entries import lists_and_words
from psartm.ingest.tag_spellings import spelling_warnings
from psartm.ingest.tokenizer import BUILT_IN, Splitter, Tokenizer
from psartm.storage.vocabulary import Vocabulary
from psartm.util.errors import InputError
from psartm.util.iterables import Mapper
from psartm.util.keyed import keyed_hash
from psartm.util.messages import warn
from psartm.util.plugins import Plugged

GLANCE = 300  # So many documents show the language.

_APPLIES = {
    "vocab": readers.NUMBERED,
    "encoding": set(readers.READERS) - readers.BINARY,
    "sheet": {"xlsx"},
    "no_header": readers.WITH_HEADER,
    "word_order": {*readers.WITH_TEXT, "vw", "batches", "corpus"},
    **dict.fromkeys(["stop_words", "phrases", "tokenizer"], readers.WITH_TEXT),
    **dict.fromkeys(["text_field", "id_field", "date_field", "separator"], readers.WITH_FIELDS),
}


@dataclass
class Intake:
    """The input is files, or documents that a program gives."""

    paths: Sequence[Path] = ()
    given: Callable[[Reading], Iterator[Source]] | None = None
    function: Splitter | None = None  # A program's own tokenizer.
    watch: Callable[[Iterator[Source]], Iterator[Source]] = iter  # For showing progress.
    mapper: Mapper = map
    stop_lists: list[str] = field(default_factory=list)  # Those that an import has used.
    from_python: bool = False  # If so, `stop_words` may hold words as well as names of lists.
    in_cells: bool = False  # Whether the given documents are the rows of a table.
    label_type: LabelType = "str"

    def reading(self, options: ReadOptions, base: Reading) -> Reading:
        """The options, and for whatever they leave open, `base`."""
        typed = options.model_dump(exclude_defaults=True)
        if not all(name.strip().isdecimal() for name in options.text_field or ()):
            if options.no_header:
                raise InputError("With --no-header, --text-field is a column's number, from 1.")
            base = base.with_header()
        same = {name: typed[name] for name in vars(base).keys() & typed.keys() - {"tokenizer"}}
        named = (typed[name] for name in ("id_field", "date_field") if name in typed)
        reading = replace(
            base,
            **same,
            text_fields=tuple(options.text_field or base.text_fields),
            required=(*base.required, *named),
            tokenizer=replace(base.tokenizer, **self._splitter(options.tokenizer)),
        )
        if options.date_format and not reading.date_field:
            raise InputError("--date-format needs --date-field.")
        present = self._formats(reading)
        for name, formats in _APPLIES.items():
            if name in typed and present and not formats & present:
                wanted, found = (", ".join(sorted(names)) for names in (formats, present))
                raise InputError(f"{flag(name)} applies to {wanted} input, and this is {found}.")
        return reading

    def is_corpus(self, options: IntakeOptions) -> bool:
        """Whether the input is one corpus file, to be used as it is."""
        is_bare = options.model_dump(exclude_defaults=True).keys() <= {"format"}
        is_one = is_bare and len(self.paths) == 1
        return is_one and self._formats(Reading(format=options.format)) == {"corpus"}

    def documents(self, reading: Reading, digests: list[str] | None = None) -> Iterator[Source]:
        if self.given:
            return self.given(reading)
        return self.watch(readers.read_documents(self.paths, reading, digests))

    def write_new(
        self, stream: BinaryIO, scratch: Path | None, options: IntakeOptions, seed: int = 0
    ) -> Imported:
        roles = {"labels": options.label_field, "authors": options.author_field}
        named = {role: name for role, name in roles.items() if name}
        fields = tuple(dict.fromkeys([*named.values(), *(options.modality or ())]))
        base = Reading(
            modality_fields=fields, required=fields, roles=named, label_type=self.label_type
        )
        return self._write(stream, scratch, options, self.reading(options, base), None, seed)

    def write_update(
        self,
        stream: BinaryIO,
        scratch: Path | None,
        options: UpdateOptions,
        reading: Reading,
        base: Vocabulary,
    ) -> Imported:
        """A corpus of the new documents, whose vocabulary holds the old words too."""
        known = replace(reading.with_modalities(base), word_order=reading.word_order)
        reading = self.reading(options, known)
        return self._write(stream, scratch, options, reading, base, 0)

    def _write(
        self,
        stream: BinaryIO,
        scratch: Path | None,
        options: UpdateOptions,
        reading: Reading,
        base: Vocabulary | None,
        seed: int,
    ) -> Imported:
        filters, digests = options.filters(), list[str]()
        sample: list[Source] = []
        documents = _sampling(self.documents(reading, digests), sample)
        start = list(islice(documents, GLANCE))
        texts = _texts(start)
        if isinstance(options, IntakeOptions):
            reading = replace(reading, tokenizer=self._tokenizer(options, reading, texts))
        importing = ImportOptions(
            filters=filters.pop(""),
            by_modality=filters,
            raw_text=bool(texts) and reading.tokenizer.splitter != "spaces",
            batch_size=options.batch_size,
            keep_order=options.keep_order,
            seed=seed,
            allowed=dictionary_filter(options.dictionary, reading.tokenizer),
            base=base,
            in_cells=self.in_cells or bool(self._formats(reading) & readers.WITH_CELLS),
        )
        source = "X" if self.given else str(self.paths[0]) if not self.paths[1:] else "The input"
        more: dict[str, Any] = {"scratch": scratch, "mapper": self.mapper, "digests": digests}
        imported = import_documents(
            chain(start, documents), stream, reading, importing, source=source, **more
        )
        messages = list(spelling_warnings(imported.vocabulary, reading.modality_fields))
        if texts and isinstance(options, IntakeOptions):
            messages += language_warnings(
                reading.tokenizer,
                imported.vocabulary,
                lists_were_named=bool(options.stop_words),
                texts=_texts(sample),
            )
        for message in messages:
            warn(message)
        return imported

    def _tokenizer(self, options: IntakeOptions, reading: Reading, texts: list[str]) -> Tokenizer:
        entries = options.stop_words or []
        lists, words = lists_and_words(entries) if self.from_python else (entries, [])
        tokenizer, self.stop_lists = fitted_tokenizer(
            reading.tokenizer,
            texts,
            is_named=bool(options.tokenizer or self.function),
            stop_lists=lists,
            stop_words=words,
        )
        if not options.phrases:
            return tokenizer
        if any(path == STDIN or path.is_fifo() for path in self.paths):
            raise InputError("--phrases reads the input twice, so it needs files and no pipe.")
        again = self.given(reading) if self.given else readers.read_documents(self.paths, reading)
        return with_phrases(tokenizer, again)

    def _splitter(self, name: str | None) -> dict[str, Any]:
        if self.function:
            own = getattr(self.function, "__name__", type(self.function).__name__)
            return {"splitter": f"{own}()", "function": self.function}
        if name is None or name in BUILT_IN:
            return {"splitter": name} if name else {}
        file, colon, function = name.rpartition(":")
        if not colon:
            raise InputError(
                f"--tokenizer is {', '.join(BUILT_IN)} or FILE.py:FUNCTION, not {name!r}."
            )
        return {"splitter": f"{function}()", "function": Plugged(Path(file).resolve(), function)}

    def _formats(self, reading: Reading) -> set[str]:
        return {readers.format_of(path, reading) for path in self.paths}


def _sampling(documents: Iterator[Source], sample: list[Source]) -> Iterator[Source]:
    """Pass the documents on, and keep a uniform sample of them."""
    for number, source in enumerate(documents):
        if number < GLANCE:
            sample.append(source)
        elif (place := keyed_hash("glance", number) % (number + 1)) < GLANCE:
            sample[place] = source
        yield source


def _texts(sources: Sequence[Source]) -> list[str]:
    return [text[:SAMPLE_CHARACTERS] for source in sources if (text := parsed(source).text)]

"""The one description of an input: where its documents are, and how to read them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

from psartm.ingest import readers
from psartm.ingest.chunks import Group, encode, groups_of
from psartm.ingest.cleaning import Cleaning
from psartm.ingest.document import RawDocument
from psartm.ingest.language.tokenizer import BUILT_IN, Splitter, Tokenizer
from psartm.ingest.matrices.annotated import Workplace
from psartm.ingest.matrices.reading import Matrix
from psartm.ingest.readers import matrix_files
from psartm.ingest.vectors.source import VectorSource
from psartm.storage.chunk import Chunk
from psartm.storage.lineage import CLOSING_WORDS
from psartm.storage.model import ModelHead
from psartm.storage.orders import Orders, joined_orders
from psartm.storage.portions import Portion
from psartm.storage.vocabulary import LANDMARKS, Vocabulary
from psartm.util.errors import InputError
from psartm.util.input_options import IMPORT_KEYS, READ_KEYS, UPDATE_KEYS, InputOptions, flag
from psartm.util.iterables import Mapper
from psartm.util.lines import STDIN
from psartm.util.messages import warn
from psartm.util.plugins import PluginFunction
from psartm.util.runner import IN_TURN, Runner

# Each of these options applies only to some formats.
_APPLIES = {
    "vocab": readers.NUMBERED,
    "encoding": set(readers.READERS) - readers.BINARY,
    "sheet": {"xlsx"},
    "no_header": readers.WITH_HEADER,
    "word_order": {*readers.WITH_TEXT, "vw", "batches", "corpus"},
    "stop_words": {*readers.WITH_TEXT, "corpus"},
    **dict.fromkeys(["phrases", "tokenizer", "embed", "keep_quotes"], readers.WITH_TEXT),
    "vector_field": readers.WITH_FIELDS,
    "text_field": readers.WITH_FIELDS,
    **dict.fromkeys(["id_field", "date_field", "separator"], readers.WITH_METADATA),
    **dict.fromkeys(["layer", "word_field", "feature_type"], readers.ANNOTATED),
}


@dataclass(frozen=True)
class Input:
    """Files, or documents that a program gives, with the options and the tokenizer for them.

    Make it with the user's options. Then call `for_import`, `for_update` or `for_model` once, to
    complete the options and to check them against the formats of the files.
    """

    paths: Sequence[Path] = ()
    options: InputOptions = field(default_factory=InputOptions)
    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    given: Callable[[InputOptions], Iterator[RawDocument]] | None = None  # It replaces the files.
    function: Splitter | None = None  # A program's own tokenizer.
    in_cells: bool = False  # Whether the given documents are the rows of a table.
    given_orders: Orders = field(default_factory=dict)  # Those of the given documents.
    from_python: bool = False  # A program may list the stop words themselves.
    runner: Runner = IN_TURN
    base: Vocabulary | None = None  # The vocabulary that an update extends.
    closing_words: Sequence[str] | None = None  # Those that an update's model has.
    asked: Mapping[str, Any] = field(default_factory=dict)  # The user's options, before completion.
    cores: int | None = None  # The threads that embed texts.
    vectors: VectorSource = field(default_factory=VectorSource)
    matrices: Mapping[Path, Matrix] = field(default_factory=dict)  # See `opened`.

    def for_import(self) -> Self:
        """The input of a new corpus. The import fits the tokenizer to the texts."""
        cleaning = None if self.options.no_cleaning else Cleaning(self.options.keep_quotes)
        tokenizer = replace(self.tokenizer, cleaning=cleaning)
        new = self._completed(self.options.for_import(), tokenizer, IMPORT_KEYS)
        return new._with_vectors(VectorSource.for_import(new.options, new.corpora, self.cores))

    def for_model(
        self,
        stored: Mapping[str, Any],
        vocabulary: Vocabulary,
        keys: Collection[str] = READ_KEYS,
        *,
        uses_vectors: bool = True,
    ) -> Self:
        """New documents, read as the model's own were. `stored` is the model's `reading`."""
        modalities = [name for name in vocabulary.input_modalities if name != vocabulary.unnamed]
        options = self.options.for_model(stored, modalities, keys)
        new = self._completed(options, Tokenizer.from_json(stored["tokenizer"]), keys)
        landmarks = vocabulary.landmarks if uses_vectors else None
        return new._with_vectors(
            VectorSource.for_model(self.options, stored, landmarks, new.corpora, self.cores)
        )

    def for_update(self, model: ModelHead) -> Self:
        """The input of a corpus whose vocabulary holds the model's words and the new ones."""
        stored = model.reading
        new = self.for_model(stored, model.vocabulary, UPDATE_KEYS, uses_vectors=model.uses_vectors)
        options = new.options.changed(word_order=stored.get("word_order", False), is_update=True)
        return replace(
            new, options=options, base=model.vocabulary, closing_words=stored.get(CLOSING_WORDS)
        )

    def without_embedding(self) -> Self:
        """The same input for a reader of the words alone, who need not wait for any vectors."""
        return replace(self, vectors=self.vectors._replace(embedding=None))

    @contextmanager
    def opened(self, near: Path | None = None, *, with_digests: bool = False) -> Iterator[Self]:
        """The same input, with its matrices ready to be read in ranges, by any process.

        Their groups can be read only within the context. Temporary files go into `near`.
        Only an import needs the digests, which take one more reading.
        """
        formats = {path: readers.format_of(path, self.options) for path in self.files}
        formats = {path: name for path, name in formats.items() if name in readers.MATRICES}
        if self.given or not formats:
            yield self
            return
        with self.runner.scratch(near) as folder:
            place = Workplace(self.runner, folder)
            found = matrix_files.prepared(formats, self.options, place, with_digests=with_digests)
            yield replace(self, matrices=found)

    @property
    def name(self) -> str:
        """What an error message calls the input."""
        return "X" if self.given else str(self.paths[0]) if len(self.paths) == 1 else "The input"

    @cached_property
    def files(self) -> list[Path]:
        """The paths, with the shards of a table in place of their folder."""
        return [file for path in self.paths for file in readers.files_of(path, self.options)]

    @property
    def formats(self) -> set[str]:
        return {readers.format_of(path, self.options) for path in self.files}

    @property
    def encode(self) -> Callable[[Group], Chunk]:
        """The function that counts a group's tokens. It can be sent to another process."""
        return partial(
            encode,
            tokenizer=self.tokenizer,
            options=self.options,
            orders=self.orders(),
            vectors=self.vectors,
        )

    @property
    def counting_mapper(self) -> Mapper:
        """Texts are embedded in one process of a machine, since PyTorch has threads of its own."""
        if self.vectors.embedding and not self.runner.has_ranks:
            return map
        return partial(self.runner.map, label="Reading", holds_gil=not self.vectors.embedding)

    @property
    def has_pipe(self) -> bool:
        """Whether some of the input can be read only once, and only by this process."""
        return not all(path != STDIN and (path.is_file() or path.is_dir()) for path in self.files)

    def documents(self) -> Iterator[RawDocument]:
        if self.given:
            return self.given(self.options)
        return readers.read_documents(self.files, self.options)

    def groups(self) -> Iterator[Group]:
        if self.matrices:
            return _renumbered(self.groups_by_file(None))
        return groups_of(self.documents())

    def orders(self) -> Orders:
        stored = (readers.orders_in(path, self.options) for path in self.files)
        return joined_orders([self.given_orders, *stored])

    def chunks(self) -> Iterator[Chunk]:
        lacks_vectors = self.vectors.is_wanted and self.options.needs_vector_field
        with self.opened() as source:
            for chunk in self.counting_mapper(self.encode, source.groups()):
                if LANDMARKS in dict(chunk.tokens):
                    lacks_vectors = False
                yield chunk
        if lacks_vectors:
            warn(f"{self.name} has no vector in the field {self.options.vector_field!r}.")

    def groups_by_file(self, portions: list[Portion] | None) -> Iterator[Group]:
        """Groups that begin anew in each file, as they do if each file has a reader of its own."""
        if self.given:
            return groups_of(self.documents())
        return chain.from_iterable([self._groups_in(path, portions) for path in self.files])

    def _groups_in(self, path: Path, portions: list[Portion] | None) -> Iterator[Group]:
        if path not in self.matrices:
            return groups_of(readers.read_documents([path], self.options, portions))
        return _groups_of(self.matrices[path], [] if portions is None else portions)

    def to_json(self) -> dict[str, Any]:
        """What a corpus and its models store as their `reading`."""
        tokenizer = {"tokenizer": self.tokenizer.to_json()}
        return self.options.to_json() | tokenizer | self.vectors.to_json()

    @property
    def corpora(self) -> list[Path]:
        return [path for path in self.files if readers.format_of(path, self.options) == "corpus"]

    def _with_vectors(self, vectors: VectorSource) -> Self:
        options = self.options
        if landmarks := vectors.landmarks:
            options = options.changed(landmarks=landmarks.digest, vector_size=len(landmarks.mean))
        return replace(self, options=options, vectors=vectors)

    def _completed(
        self, options: InputOptions, tokenizer: Tokenizer, keys: Collection[str]
    ) -> Self:
        tokenizer = self._with_splitter(tokenizer)
        if not tokenizer.finds_words:  # Whoever divides the texts gets them as they are.
            tokenizer = replace(tokenizer, cleaning=None)
        completed = replace(self, options=options, tokenizer=tokenizer)
        given = self.options.given(keys)
        present = completed.formats
        for key, formats in _APPLIES.items():
            if key in given and present and not formats & present:
                wanted, found = (", ".join(sorted(names)) for names in (formats, present))
                raise InputError(f"{flag(key)} applies to {wanted} input, and this is {found}.")
        return replace(completed, asked=given)

    def _with_splitter(self, tokenizer: Tokenizer) -> Tokenizer:
        if self.function:
            own = getattr(self.function, "__name__", type(self.function).__name__)
            return replace(tokenizer, splitter=f"{own}()", function=self.function)
        name = self.options.tokenizer
        if name is None or name in BUILT_IN:
            return replace(tokenizer, splitter=name or tokenizer.splitter)
        file, colon, function = name.rpartition(":")
        if not colon:
            raise InputError(
                f"--tokenizer is {', '.join(BUILT_IN)} or FILE.py:FUNCTION, not {name!r}."
            )
        plugged: Any = PluginFunction(Path(file).resolve(), function)
        return replace(tokenizer, splitter=f"{function}()", function=plugged)


def _renumbered(groups: Iterator[Group]) -> Iterator[Group]:
    """The positions go on from one file to the next."""
    position = 0
    for group in groups:
        yield group._replace(position=position)
        position += len(group.documents)


def _groups_of(matrix: Matrix, portions: list[Portion]) -> Iterator[Group]:
    yield from matrix.groups()
    portions.append(matrix.portion)

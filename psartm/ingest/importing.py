"""Documents in, a corpus file out."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise, repeat
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from scipy import sparse

from psartm.ingest.census import Filters, Kept, TokenCounter
from psartm.ingest.chunks import encode, groups_of
from psartm.ingest.document import Source
from psartm.ingest.reading import LabelType, Reading
from psartm.ingest.tokenizer import Tokenizer
from psartm.storage.batch import Batch, Label
from psartm.storage.chunk import Chunk
from psartm.storage.corpus_file import Stored, write_corpus
from psartm.storage.edges import ITEM
from psartm.storage.spool import Entry, open_spool, stored_of
from psartm.storage.vocabulary import UNNAMED, Vocabulary
from psartm.util.errors import InputError
from psartm.util.iterables import Mapper, in_groups
from psartm.util.keyed import keyed_hash

USUAL_BATCH, SMALLEST_BATCH, BATCHES_MULTIPLE = 1000, 16, 16


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    filters: Filters = field(default_factory=Filters)
    by_modality: Mapping[str, Filters] = field(default_factory=dict)  # In place of `filters`.
    raw_text: bool = False  # Whether unset filters take the defaults for raw text.
    batch_size: int | None = None
    keep_order: bool = False
    seed: int = 0
    allowed: Callable[[str, str], bool] = lambda _key, _token: True
    base: Vocabulary | None = None  # Of the model that the corpus is to update.
    in_cells: bool = False  # Whether a table's cells list the tags.

    def sort_key(self, position: int) -> int:
        return position if self.keep_order else keyed_hash("shuffle", self.seed, position)

    def batch_size_for(self, n_documents: int) -> int:
        """By default, batches of equal size, whose number divides among cores and windows."""
        if self.batch_size:
            return self.batch_size
        n_batches = BATCHES_MULTIPLE * max(1, round(n_documents / USUAL_BATCH / BATCHES_MULTIPLE))
        return max(SMALLEST_BATCH, -(-n_documents // n_batches))


class Imported(NamedTuple):
    n_documents: int
    n_empty: int
    n_batches: int
    modalities: dict[str, Kept]
    vocabulary: Vocabulary
    reading: Reading
    skipped: int  # Runs of text that were no words.
    dates: Counter[str]


class Columns(NamedTuple):
    modality: str
    tokens: list[str]
    counts: sparse.csr_array


def import_documents(
    documents: Iterable[Source],
    stream: BinaryIO,
    reading: Reading,
    options: ImportOptions,
    *,
    source: str = "The input",
    scratch: Path | None = None,
    mapper: Mapper = map,
    digests: Sequence[str] = (),
) -> Imported:
    """Read the documents once. They wait in a file in `scratch` until the vocabulary is known.

    `digests` is read only when the documents have ended.
    """
    census, dates, empty_by_batch = TokenCounter(options.base), Counter[str](), []

    def filters_of(key: str, name: str) -> Filters:
        own = options.by_modality.get(name, options.filters)
        is_raw = options.raw_text and key == UNNAMED
        return own.for_raw_text(census.n_filled, options.base is not None) if is_raw else own

    with open_spool(scratch) as spool:
        for chunk in mapper(partial(encode, reading), groups_of(documents)):
            dates.update(label.date for label in chunk.labels if label.date)
            for entry in _entries(chunk, census):
                spool.add(options.sort_key(entry.label.position), entry)
        _check_contents(census, reading, options, source)
        if reading.date_field in reading.required and not dates:
            raise InputError(f"{source} has no date in the field {reading.date_field!r}.")
        vocabulary, row_of, kept = census.choose(filters_of, options.allowed)
        earlier = options.base.sources if options.base else ()
        vocabulary = replace(vocabulary, sources=[*earlier, *digests])

        def batches() -> Iterator[Stored]:
            for entries in in_groups(spool, options.batch_size_for(census.n_documents)):
                stored = stored_of(entries, row_of, reading.word_order or bool(vocabulary.types))
                empty_by_batch.append(int((np.diff(stored.batch.indptr) == 0).sum()))
                yield stored

        write_corpus(stream, vocabulary, reading.to_json(), batches())
    sizes = census.n_documents, sum(empty_by_batch), len(empty_by_batch)
    return Imported(*sizes, kept, vocabulary, reading, census.skipped, dates)


def import_matrix(
    counts: sparse.csr_array,
    words: list[str],
    stream: BinaryIO,
    options: ImportOptions,
    more: Columns | None = None,
    label_type: LabelType = "str",
) -> None:
    """Import counts (documents, words). Every column stays, in its place."""
    if not counts.count_nonzero():
        raise InputError("The matrix holds only zeros.")
    tokens = {"text": words}
    if more and more.tokens:
        tokens[more.modality], counts = more.tokens, sparse.hstack([counts, more.counts], "csr")
    frequency = np.bincount(counts.indices, counts.data, counts.shape[1])
    document_frequency = np.bincount(counts.indices[counts.data > 0], minlength=counts.shape[1])
    vocabulary = Vocabulary.of(tokens, "text", frequency, document_frequency)
    order = sorted(range(counts.shape[0]), key=options.sort_key)
    batches = (
        Stored(Batch.from_matrix(counts[group]), [Label(at, str(at + 1), {}) for at in group])
        for group in in_groups(order, options.batch_size_for(len(order)))
    )
    write_corpus(
        stream,
        vocabulary,
        Reading(tokenizer=Tokenizer(()), label_type=label_type).to_json(),
        batches,
    )


def _entries(chunk: Chunk, census: TokenCounter) -> Iterator[Entry]:
    columns = census.add(chunk)
    numbers, counts = columns[chunk.counts.indices], chunk.counts.data
    edges, spans = census.edges(chunk, columns), pairwise(chunk.counts.indptr.tolist())
    items = edges.documents() if edges else repeat(np.empty(0, ITEM))
    for label, (start, stop), own in zip(chunk.labels, spans, items, strict=False):
        yield Entry(label, numbers[start:stop], counts[start:stop], own)


def _check_contents(
    census: TokenCounter, reading: Reading, options: ImportOptions, source: str
) -> None:
    if not census.n_documents:
        raise InputError(f"{source} is empty: there are no documents.")
    present = census.modalities
    if not present:
        raise InputError(f"{source} holds only empty documents: none has a word.")
    _check_for_whole_texts(census, options, source)
    for name in *(() if options.base else reading.modality_fields), *options.by_modality:
        if name not in present.values():
            raise InputError(
                f"{source} has no token in the modality {name!r}. "
                f"The modalities present are: {', '.join(present.values())}."
            )
    if reading.modality_fields and UNNAMED not in present and not options.base:
        raise InputError(f"{source} has no word in the field {reading.text_fields[0]!r}.")
    for name in reading.modality_fields if options.in_cells and not reading.separator else ():
        listing = next((token for token in census.tokens(name) if "," in token), None)
        if listing and name not in census.listing:
            raise InputError(
                f"The cells of {name!r} hold commas, as in {listing!r:.60}. Give --separator , if "
                "they divide tags, or --separator ';' if they do not."
            )


def _check_for_whole_texts(census: TokenCounter, options: ImportOptions, source: str) -> None:
    """Tokens may hold spaces, as names do. But names recur, and come several to a document."""
    if options.raw_text or not (tokens := census.tokens(UNNAMED)):
        return
    lengths, total = np.array([len(token.split()) for token in tokens]), census.total(UNNAMED)
    are_alone = total <= census.n_filled and not options.base
    if (lengths > 1).mean() > 0.8 and 2 * len(tokens) > total and (are_alone or lengths.mean() > 8):
        raise InputError(
            f"{source} holds lists, which are read as ready-made tokens, but {tokens[0]!r:.60} and "
            "the others look like whole texts. Give each text as one string, and not in a list."
        )

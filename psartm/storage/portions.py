"""Which documents of a corpus came from which input."""

from typing import NamedTuple

from psartm.storage.corpus_file import Corpus

PORTIONS = "portions"  # A corpus lists them under this key of its `reading`.


class Portion(NamedTuple):
    """The consecutive documents that one input has brought.

    An input that only an earlier corpus holds has brought none. Documents of unknown origin have
    an empty digest.
    """

    digest: str
    n_documents: int
    has_ids: bool = False  # Whether the input is known to have given its first document an id.


def portions_of(corpus: Corpus) -> list[Portion]:
    """All documents, in the order of the input. The digests are the vocabulary's `sources`."""
    stored = list(map(Portion._make, corpus.reading.get(PORTIONS, ())))
    if sum(portion.n_documents for portion in stored) == corpus.n_documents:
        return stored
    # An earlier psartm did not record where each input ends.
    sources = corpus.vocabulary.sources
    if len(sources) == 1:
        return [Portion(sources[0], corpus.n_documents)]
    return [*(Portion(digest, 0) for digest in sources), Portion("", corpus.n_documents)]

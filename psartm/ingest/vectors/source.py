"""Where the vectors of an input come from, and among which landmarks they are placed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from scipy import sparse

from psartm.ingest.document import Document, Vector
from psartm.ingest.vectors.embedders import Embedder
from psartm.ingest.vectors.embedding import Embedding
from psartm.ingest.vectors.placing import Vectors
from psartm.storage.chunk import Chunk
from psartm.storage.corpus_file import Corpus
from psartm.storage.landmarks import Landmarks
from psartm.storage.vocabulary import LANDMARKS
from psartm.util.input_options import InputOptions
from psartm.util.messages import warn

EMBEDDER = "embedder"  # A corpus stores its `Embedder` under this key of its `reading`.


class VectorSource(NamedTuple):
    """What becomes of an input's vectors. It can be sent to another process."""

    is_wanted: bool = False  # If not, any vectors are ignored.
    landmarks: Landmarks | None = None  # Without them, an import finds its own.
    embedder: Embedder | None = None
    embedding: Embedding | None = None  # It is None if no text is to be embedded.
    places_anew: bool = False  # Whether a corpus file of the input has other landmarks.

    @classmethod
    def for_import(cls, options: InputOptions, corpora: Sequence[Path], cores: int | None) -> Self:
        """If the only vectors are those of corpus files with the same landmarks, these stay."""
        stored = _stored_in(corpora)
        embedder = _common_embedder(None, stored)
        if options.embed:
            embedder, folder = Embedder.named(options.embed, embedder)
            return cls(
                is_wanted=True, embedder=embedder, embedding=Embedding(embedder, folder, cores)
            )
        digests = {own.landmarks.digest for own in stored}
        if len(digests) == 1 and not (options.vector_field or options.has_given_vectors):
            return cls(is_wanted=True, landmarks=stored[0].landmarks, embedder=embedder)
        return cls(is_wanted=True, embedder=embedder)

    @classmethod
    def for_model(
        cls,
        asked: InputOptions,
        reading: Mapping[str, Any],
        landmarks: Landmarks | None,
        corpora: Sequence[Path],
        cores: int | None,
    ) -> Self:
        """`landmarks` is None if the model uses no vectors. `asked` has the user's own options."""
        embedder = _embedder_in(reading)
        if not landmarks:
            is_new_field = asked.vector_field not in (None, reading.get("vector_field"))
            if is_new_field or asked.has_given_vectors or (asked.embed and not embedder):
                warn("The vectors have no effect: the model was trained on the words alone.")
            return cls(embedder=embedder)
        stored = _stored_in(corpora)
        _common_embedder(embedder, stored)
        folder = None
        if asked.embed:
            embedder, folder = Embedder.named(asked.embed, embedder)
        return cls(
            is_wanted=True,
            landmarks=landmarks,
            embedder=embedder,
            embedding=Embedding(embedder, folder, cores)
            if embedder and not asked.vector_field
            else None,
            places_anew=any(own.landmarks.digest != landmarks.digest for own in stored),
        )

    def to_json(self) -> dict[str, Any]:
        return {EMBEDDER: self.embedder.model_dump()} if self.embedder else {}

    def vectors_of(self, group: list[Document]) -> list[Vector]:
        return self.embedding(group) if self.embedding else [own.vector for own in group]

    def added_to(self, chunk: Chunk, documents: list[Document]) -> Chunk:
        """The chunk of these documents, with their landmarks."""
        if not self.landmarks:
            return chunk
        counts = Vectors.of(self.vectors_of(documents)).counts(self.landmarks)
        if not counts.nnz:
            return chunk
        return chunk._replace(
            tokens=[*chunk.tokens, (LANDMARKS, self.landmarks.tokens)],
            counts=sparse.hstack([chunk.counts, counts], format="csr"),
            edges=chunk.edges.followed_by(counts, chunk.counts.shape[1]) if chunk.edges else None,
        )


class _Stored(NamedTuple):
    landmarks: Landmarks
    embedder: Embedder | None


def _stored_in(corpora: Sequence[Path]) -> list[_Stored]:
    stored = []
    for path in corpora:
        with Corpus(path) as corpus:
            if landmarks := corpus.vocabulary.landmarks:
                stored.append(_Stored(landmarks, _embedder_in(corpus.reading)))
    return stored


def _embedder_in(reading: Mapping[str, Any]) -> Embedder | None:
    return Embedder.checked(reading[EMBEDDER]) if EMBEDDER in reading else None


def _common_embedder(known: Embedder | None, stored: Sequence[_Stored]) -> Embedder | None:
    for embedder in filter(None, (own.embedder for own in stored)):
        known = known or embedder
        known.check_same(embedder)
    return known

"""Scoring a trained model on documents."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from psartm.analysis.authors import Authors
from psartm.analysis.prediction import Predictor
from psartm.models.families import family_of, require_probabilities
from psartm.scores.base import ratio
from psartm.scores.coherence import TOP_WORDS, Coherence, diversity, mean_of
from psartm.scores.held_out import Likelihood, held_out_likelihood
from psartm.scores.log_predictive import split_and_predict
from psartm.storage.batch import Batch
from psartm.storage.chunk import Chunk
from psartm.storage.model import Model
from psartm.storage.vocabulary import UNKNOWN
from psartm.util.errors import InputError
from psartm.util.iterables import Mapper, runs_of

DIVERSITY_WORDS = 25
DENSE_VALUES = 2**26


@dataclass(frozen=True)
class Evaluation:
    """The scores of a model on some documents. docs/using.md defines them."""

    documents: int
    perplexity: float
    lpp: float | None  # The log predictive probability. It is None if no document is long enough.
    author_perplexity: float | None  # The perplexity when only the documents' authors are known.
    unknown_share: float  # The share of the tokens that the model does not know.
    npmi: float | None
    umass: float | None
    diversity: float | None
    # How often the other modalities predict this one correctly. It is None for the main modality.
    precision: float | None
    npmi_by_topic: list[float | None]


class _Part(NamedTuple):
    """What one chunk adds to the evaluation."""

    batch: Batch
    likelihood: Likelihood
    by_authors: Likelihood
    # Six numbers: known tokens, unknown tokens, correctly predicted documents, documents with a
    # token of the modality, the sum of the documents' LPPs, and the documents in that sum.
    counts: np.ndarray


def evaluate(
    model: Model, chunks: Iterable[Chunk], mapper: Mapper = map, modality: str | None = None
) -> Evaluation:
    """Score the model. Unknown words are dropped first, so they cannot improve any score."""
    require_probabilities(model, "Perplexity")
    vocabulary, modality = model.vocabulary, model.trained_modality(modality)
    top = model.phi.top_rows(modality, DIVERSITY_WORDS)
    coherence = Coherence([rows[:TOP_WORDS] for rows in top])
    predictor = Predictor(model, modality) if modality != model.main_modality else None
    authors = Authors(model) if family_of(model).has_authors and not predictor else None

    def score(chunk: Chunk) -> _Part:
        runs = (
            np.full(len(own), vocabulary.modality_for(key) == modality) for key, own in chunk.tokens
        )
        is_own, rows = np.concatenate(list(runs)), vocabulary.rows_of(chunk.tokens)
        known = is_own & (rows != UNKNOWN) & (vocabulary.frequency[rows] > 0)
        batch = chunk.batch(np.where(known, rows, UNKNOWN))
        totals, right = chunk.counts.sum(axis=0, dtype=np.float64), 0
        if predictor:
            ranked = predictor.ranked(predictor.inference.of_chunk(chunk).values, 1)
            guesses = vocabulary.rows_of([(modality, [best[0][0] for best in ranked])])
            right = int((batch.rows[batch.words] == guesses[batch.owners]).sum())
        labelled = np.count_nonzero(chunk.counts @ is_own)
        likelihood, lpp = _predictions(model, batch)
        counts = [totals[known].sum(), totals[is_own & ~known].sum(), right, labelled, *lpp]
        by_authors = authors.likelihood(chunk.batch(rows)) if authors else Likelihood()
        return _Part(batch, likelihood, by_authors, np.array(counts))

    n_documents, likelihood, by_authors, counts = 0, Likelihood(), Likelihood(), np.zeros(6)
    for part in mapper(score, chunks):
        coherence.add(part.batch)
        n_documents += part.batch.n_documents
        by_authors = by_authors.plus(part.by_authors)
        likelihood, counts = likelihood.plus(part.likelihood), counts + part.counts
    if not likelihood.tokens:
        raise InputError(
            f"The input holds no word that the model knows in the modality {modality!r}."
        )

    known, unknown, right, labelled, lpp, long_enough = counts.tolist()
    return Evaluation(
        documents=n_documents,
        perplexity=likelihood.perplexity,
        lpp=ratio(lpp, long_enough),
        author_perplexity=by_authors.perplexity if by_authors.tokens else None,
        unknown_share=unknown / (known + unknown),
        npmi=mean_of(by_topic := coherence.by_topic()),
        umass=mean_of(coherence.umass_by_topic()),
        diversity=diversity(top),
        precision=ratio(right, labelled) if predictor else None,
        npmi_by_topic=by_topic,
    )


def _predictions(model: Model, batch: Batch) -> tuple[Likelihood, np.ndarray]:
    """The held-out likelihood and the two sums of the LPP. Few rows are dense at a time."""
    likelihood, lpp, live = Likelihood(), np.zeros(2), ~model.topics.dead
    for documents in runs_of(np.diff(batch.indptr) * model.n_topics, DENSE_VALUES):
        own = batch.part(documents)
        phi = model.phi.rows(own.rows).array()[:, live]
        likelihood = likelihood.plus(
            held_out_likelihood(own, phi, model.vocabulary.shares[own.rows])
        )
        lpp += list(split_and_predict(own, phi, model.topics.prior[live]).values())
    return likelihood, lpp

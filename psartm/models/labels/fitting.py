"""Fitting the classifier, at the end of a training or of an update."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from psartm.kernels.classifying import descend
from psartm.kernels.randomness import keyed_noise
from psartm.models.base import Result, TopicFamily
from psartm.models.labels.calibration import best_sharpness, held_out_split
from psartm.models.labels.classifier import MOST_LABELS, Classifier
from psartm.models.labels.examples import Examples, examples_in
from psartm.models.labels.features import for_kernel, idf_of, vectors_of
from psartm.storage.batch import Batch
from psartm.util.iterables import lengths_of

# The examples are visited this many times, or fewer if that would read more than so many weights.
PASSES = 3
MOST_READS = 2**31
# An update rehearses this many old documents for each new one, within these limits.
REHEARSED = 5
FEWEST_REHEARSED = 10_000
MOST_REHEARSED = 100_000
REHEARSED_TOKENS = 30


def with_classifier(result: Result, family: TopicFamily[Any, Any]) -> Result:
    """Add a classifier, if the family has labels and the settings ask for one."""
    modality = family.label_modality
    if modality is None or family.options.prediction != "classifier":
        return result
    vocabulary = family.vocabulary
    previous = None if family.options.revisits else family.previous
    old = Classifier.of(previous.model) if previous else Classifier.empty(vocabulary, modality)
    if len(vocabulary.modalities[modality]) > MOST_LABELS:
        reason = f"there are more than {MOST_LABELS:,} labels"
    elif not old or old.modality != modality:
        reason = "the previous model has none for them"
    else:
        classifier = _fitted(old.moved(vocabulary), family)
        return result._replace(arrays=result.arrays | classifier.arrays())
    warning = f"The topics will predict the labels. There is no classifier, because {reason}."
    return result._replace(warnings=[*result.warnings, warning])


def _fitted(old: Classifier, family: TopicFamily[Any, Any]) -> Classifier:
    """Go on from the old classifier, which is empty in a new training."""
    corpus = family.corpus
    vocabulary = family.vocabulary
    seed = family.train.seed
    memory = np.float32(family.options.memory)
    n_documents = old.n_documents + corpus.n_documents
    idf = idf_of(vocabulary, n_documents)
    is_evidence = family.weights[vocabulary.modality_of_row] > 0
    is_evidence |= np.isin(vocabulary.modality_of_row, family.passive)
    is_evidence[old.label_rows] = False
    examples = examples_in(corpus, old.label_rows, idf * is_evidence, seed)
    faded = replace(old, counts=old.counts * memory, squares=old.squares * memory)
    new = replace(faded.plus(examples.counts()), n_documents=n_documents)
    if not examples.truth.nnz:
        return new
    if old.counts.any():
        wanted = np.clip(REHEARSED * examples.truth.shape[0], FEWEST_REHEARSED, MOST_REHEARSED)
        imagined = _imagined(old, int(np.ceil(memory * min(wanted, old.n_documents))), idf, seed)
        both = zip(examples, imagined, strict=True)
        examples = Examples._make(sparse.vstack(own, "csr") for own in both)
    elif family.options.calibrate and (split := held_out_split(examples, seed)):
        learned, held = split
        trial = _corrected(old.plus(learned.counts()), learned, old, seed)
        return _corrected(new, examples, old, seed).scaled(best_sharpness(trial, held))
    return _corrected(new, examples, old, seed)


def _corrected(new: Classifier, examples: Examples, teacher: Classifier, seed: int) -> Classifier:
    """Learn the corrections. The teacher gives the answers for the examples without labels."""
    vectors, truth = examples
    weights = new.weights()
    squares = new.squares.copy()
    reads = np.bincount(vectors.indices, minlength=len(squares)) @ lengths_of(new.starts)
    documents = for_kernel(vectors)
    answers = teacher.weights()
    labels = truth.indptr.astype(np.int64), truth.indices.astype(np.int64)
    work = np.empty((2, truth.shape[1]), np.float32)
    passes = map(str, range(np.clip(MOST_READS // reads, 1, PASSES)))
    for noise in keyed_noise(passes, truth.shape[0], "classifier", seed):
        descend(documents, labels, noise.argsort(kind="stable"), weights, answers, squares, work)
    return replace(new, corrections=weights.values - new.first_weights, squares=squares)


def _imagined(old: Classifier, n: int, idf: np.ndarray, seed: int) -> Examples:
    """Draw n documents without labels from the old counts, to stand in for the old documents.

    Without them, an update whose documents all have one label would teach that label for any text.
    """
    by_label = old.matrix().tocsc()
    ends = np.r_[0, (by_label.data / idf[by_label.indices]).cumsum()]
    noise = keyed_noise(["documents"], n * (1 + REHEARSED_TOKENS), "rehearsal", seed).reshape(n, -1)
    # A document's first number chooses its label, and the others choose among that label's words.
    edges = ends[by_label.indptr]
    labels = edges.searchsorted(noise[:, :1] * edges[-1:], "right") - 1
    spots = edges[labels] + noise[:, 1:] * lengths_of(edges)[labels]
    pairs = np.minimum(ends.searchsorted(spots.ravel(), "right"), by_label.nnz) - 1
    starts = np.arange(n + 1) * REHEARSED_TOKENS
    batch = Batch.from_entries(starts, by_label.indices[pairs], np.ones(len(pairs), np.float32))
    return Examples(vectors_of(batch, idf), sparse.csr_array((n, by_label.shape[1]), dtype=bool))

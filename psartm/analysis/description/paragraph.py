"""A model's steps in words, as the methods section of a paper needs them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from psartm.ingest.vectors.source import EMBEDDER
from psartm.models.artm.choice import BACKGROUND_FROM
from psartm.models.families import family_of, weighs
from psartm.models.options import WATCHED, start_for
from psartm.storage.lineage import REMOVABLE, Cleanup, Edit, Filtering, Origin, Training
from psartm.storage.model import Model
from psartm.storage.stored_settings import value_at
from psartm.training.config import completed
from psartm.training.lineage import chosen_settings
from psartm.util.messages import plural, some

MOST_LISTED = 6
_SPLITTERS = {
    "words": "Texts were put in lower case and split into words",
    "chinese": "Texts were divided into words by jieba",
    "japanese": "Texts were divided into words by Sudachi",
    "spaces": "Texts were split at spaces",
}
_METHODS = {
    "em": "EM",
    "gibbs": "collapsed Gibbs sampling",
    "map": "MAP estimation",
    "vb": "variational Bayes",
    "svb": "streaming variational Bayes",
    "svb_pp": "streaming variational Bayes with a power prior",
    "hpp": "streaming variational Bayes with a hierarchical power prior",
    "pvb": "population variational Bayes",
    "adam": "Adam",
    "randomized": "a randomized SVD",
    **{name: f"the sampler {name}" for name in ("mcatm", "mhatm", "ergodic")},
}
# The sentence on the training gives these in its own words.
_TOLD = {
    *("model.family", "model.method", "model.n_topics", "model.previous"),
    *("model.minibatch", "model.period"),
    *("train.seed", "train.passes", "train.held_out", "score"),
}


def paragraph(model: Model) -> str:
    first, *later = model.steps
    assert isinstance(first, Training)
    versions = _listed(dict.fromkeys(filter(None, (step.version for step in model.steps))))
    if first.version is None:
        versions = " and then ".join(filter(None, ["(the version is not recorded)", versions]))
    sentences = [f"Topics were estimated with psartm {versions}."]
    sentences += [*_corpus(first), *_words(first, model), *_training(first, model)]
    for kind, run in groupby(enumerate(later), lambda pair: pair[1].kind):
        if kind == "training":
            sentences += _updates(model, [place for place, _ in run])
        else:
            sentences += (_edit(model, place) for place, _ in run)
    return " ".join(" ".join(sentences).split())


def _corpus(step: Training) -> Iterator[str]:
    if step.corpus:
        source = f" from {_inputs([step])}" if step.origin and step.origin.inputs else ""
        yield f"The corpus held {some(step.corpus.documents, 'document')}{source}."
    options = step.origin.options if step.origin else {}
    if fields := options.get("text_field"):
        yield f"The text came from the {plural('field', len(fields))} {_listed(fields)}."


def _words(step: Training, model: Model) -> Iterator[str]:
    origin = step.origin
    if origin and origin.cleanup:
        yield from _cleanup(origin.cleanup)
    if origin is None or origin.has_texts:
        yield from _tokenizer(model.reading["tokenizer"], origin)
    if not (origin and step.corpus):
        yield "The filters of the vocabulary are not recorded."
    if not step.corpus:
        return
    for number, (name, n_words) in enumerate(step.corpus.words.items()):
        has_weight = weighs(model, step, name)
        if not has_weight and name not in model.trained_modalities:
            continue
        if name not in model.vocabulary.input_modalities:
            yield _vectors(model)
            continue
        own = origin.filters.get(name) if origin else None
        tokens = some(round(step.corpus.tokens[name]), "token")
        rule = _rule(own, origin if not number else None) if own and origin else ""
        if number:
            values = some(n_words, "value")
            if rule:
                values += f", those {rule}"
            if has_weight:
                yield f"The model also used the field {name}, with {values}."
            else:
                yield f"The field {name}, with {values}, did not influence the topics."
        elif own and rule:
            yield (
                f"The vocabulary kept the words {rule}: {n_words:,} of {own.words_seen:,}, "
                f"with {tokens}."
            )
        else:
            yield f"The vocabulary had {some(n_words, 'word')}, with {tokens}."


def _cleanup(cleanup: Cleanup) -> Iterator[str]:
    if removed := cleanup.removed:
        kinds = [f"{REMOVABLE[kind]} ({own.places:,})" for kind, own in removed.items()]
        share = sum(own.bytes for own in removed.values()) / cleanup.text_bytes
        yield f"Cleaning affected {share:.1%} of the text: {_listed(kinds)}."
    if n := cleanup.copies:
        yield f"Training left out {some(n, 'exact copy', 'exact copies')} of other documents."


def _vectors(model: Model) -> str:
    landmarks = model.vocabulary.landmarks
    assert landmarks
    n_landmarks, size = landmarks.vectors.shape
    source = ""
    if embedder := model.reading.get(EMBEDDER):
        revision = f" (revision {embedder['revision'][:7]})" if embedder["revision"] else ""
        source = f" by {embedder['name']}{revision}"
    elif field := model.reading.get("vector_field"):
        source = f" from the field {field}"
    return (
        f"The model also used the documents' embeddings{source}, with {some(size, 'dimension')}. "
        f"Each was represented by the nearest of {n_landmarks:,} cluster centres, with the weight "
        f"of {landmarks.mass:.4g} words."
    )


def _tokenizer(stored: dict[str, Any], origin: Origin | None) -> Iterator[str]:
    splitter = stored["splitter"]
    split = _SPLITTERS.get(splitter, f"Texts were split by the function {splitter}")
    yield f"{split}." if origin else f"Where the input was text: {split[0].lower()}{split[1:]}."
    dropped = []
    if n := len(stored["stop_words"]):
        lists = f" ({_listed(origin.stop_lists)})" if origin and origin.stop_lists else ""
        dropped.append(some(n, "stop word") + lists)
    if splitter in _SPLITTERS and splitter != "spaces":
        dropped += "numbers", "single letters"
    if dropped:
        yield f"We removed {_listed(dropped)}."
    if n := len(stored["phrases"]):
        yield f"We joined {some(n, 'frequent phrase')} into single words."


def _rule(filtering: Filtering, origin: Origin | None) -> str:
    """Which words the filters keep, as a relative clause. It is empty if they keep all."""
    words = filtering.limits.split()
    limits = dict(zip(words[::2], words[1::2], strict=False))
    clauses = []
    if least := limits.get("--min-df"):
        clauses.append(f"in at least {some(int(least), 'document')}")
    if most := limits.get("--max-df"):
        clauses.append(f"in at most {100 * float(most):g}% of the documents")
    if origin and (files := origin.files.get("dictionary")):
        clauses.append(f"in the list {files[0].name}")
    rules = [f"that occur {_listed(clauses)}"] if clauses else []
    if most := limits.get("--max-words"):
        rules.append(f"that are among the {int(most):,} most frequent")
    return " and ".join(rules)


def _training(step: Training, model: Model) -> Iterator[str]:
    options = step.settings["model"]
    n_topics = step.n_topics or options["n_topics"]
    name = step.method if options["method"] == "auto" else options["method"]
    method = _METHODS.get(str(name), f"the method {name}")
    if options.get("em_start"):
        method += " from a start by EM"
    if step.is_sparse and options["family"] == "artm":
        method += " with a sparse E-step"
    length = some(step.passes, "pass", "passes")
    n_watched = sum(WATCHED in scores for scores in model.history[: step.passes])
    has_tolerance = not n_watched or step.settings["train"]["tolerance"] is not None
    if step.ending == "converged" and has_tolerance:
        length += ", until it converged"
    if "minibatch" in options:
        size = (
            f"each {options['period']}"
            if options["period"]
            else f"{options['minibatch']:,} documents"
        )
        length = f"{some(step.passes, 'minibatch', 'minibatches')} of {size}"
    yield (
        f"We fitted {family_of(model).title or model.family} with "
        f"{some(n_topics, 'topic')} by {method}, from the seed {step.settings['train']['seed']}, "
        f"for {length}."
    )
    yield from _start(step)
    if n_watched:
        yield _warm_up(n_watched, step.passes - n_watched)
    is_chosen = options.get("background_topics", 0) is None and n_topics >= BACKGROUND_FROM
    if is_chosen and model.topics.background.any():
        yield "The last topic was a background topic, for the common words."
    if _samples_with(step, "average"):
        yield "The model is a weighted mean of the samples."
    if _samples_with(step, "anchor"):
        yield "Each author's counts were mixed with equal shares of the author's documents."
    if step.is_update:
        yield "That includes earlier trainings, whose documents and settings are not recorded."
    if step.ending and step.ending.startswith("not converged"):
        yield "It had not converged by then."
    priors = {"the mixtures of topics (alpha)": step.alpha, "the topics (beta)": step.beta}
    if given := [f"{value:.3g} for {name}" for name, value in priors.items() if value]:
        yield f"The smoothing was {_listed(given)}."
    settings = _settings(step, chosen_settings(step, None))
    rest = "their defaults"
    yield (
        f"The settings had {rest}, except for {settings}."
        if settings
        else f"All other settings had {rest}."
    )


def _start(step: Training) -> Iterator[str]:
    """A random start needs no words. A run from before the setting `start` had one."""
    options = step.settings["model"]
    start = start_for(options.get("start", "random"), options.get("n_topics", 0))
    if start != "spectral" or not options.get("em_start", True):
        return
    has_given = options.get("initial_phi") or options.get("keywords")
    topics = "Apart from any given topics, the first" if has_given else "The first topics"
    yield f"{topics} were clusters of a sample of the documents, in its main singular directions."
    if options["method"] != "vb" and not step.settings["regularizer"]:
        yield "In training, any duplicate topics were joined, and others divided in their place."


def _warm_up(n_watched: int, n_later: int) -> str:
    if not n_later:
        return "A few documents were held out of all these passes, to watch the progress."
    warm_up = some(n_watched, "pass", "passes")
    rest = some(n_later, "pass", "passes")
    return (
        f"The warm-up ended after {warm_up}, when held-out documents ceased to gain, and {rest} "
        "over all documents followed."
    )


def _samples_with(step: Training, key: str) -> bool:
    """Whether a sampler's option was on. The other methods of LDA have the keys too."""
    options = step.settings["model"]
    return bool(options.get(key)) and options["method"] not in ("map", "vb")


def _settings(step: Training, keys: Iterable[str]) -> str:
    told = []
    for key in keys:
        value = value_at(completed(step.settings), key)
        if key == "regularizer":
            named = [f"{table['name']} (weight {table.get('weight', 1):g})" for table in value]
            told.append(f"the {plural('regularizer', len(named))} {_listed(named, 20) or 'none'}")
        elif key not in _TOLD:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            told.append(f"{key} = {text if len(text) <= 120 else text[:117] + '...'}")
    return _listed(told, len(told))


def _updates(model: Model, places: Sequence[int]) -> Iterator[str]:
    """Some updates in a row. Each place is that of the step before the update."""
    steps = [own for place in places if isinstance(own := model.steps[place + 1], Training)]
    times = f" {len(steps):,} times" if len(steps) > 1 else ""
    n_documents = sum(step.corpus.documents for step in steps if step.corpus)
    inputs = _inputs(steps)
    source = f" from {inputs}" if inputs else ""
    yield f"The model was then updated{times} with {some(n_documents, 'document')}{source}."
    if _samples_with(steps[-1], "revisit"):
        yield "The earlier documents were sampled again."
    if last := steps[-1].corpus:
        yield f"Its vocabulary then had {some(last.words[model.main_modality], 'word')}."
    pairs = zip(steps, places, strict=True)
    changed = (_settings(step, chosen_settings(step, model.steps[place])) for step, place in pairs)
    if changes := _listed(dict.fromkeys(filter(None, changed))):
        yield f"The {plural('update', len(steps))} used {changes}."


def _edit(model: Model, place: int) -> str:
    """`place` is that of the step before the edit."""
    step = model.steps[place + 1]
    assert isinstance(step, Edit)
    changes = step.changes
    done = []
    if changes.drop_words:
        words = _listed(f'"{word}"' for word in changes.drop_words)
        done.append(f"removed the {plural('word', len(changes.drop_words))} {words}")
    if changes.drop:
        done.append(f"dropped {some(len(set(changes.drop)), 'topic')}")
    if changes.merge:
        merged = {topic for group in changes.merge for topic in group}
        n_groups = sum(not merged.isdisjoint(group) for group in step.members)
        done.append(f"merged {len(merged):,} topics of our choice into {n_groups:,}")
    if changes.split:
        topics = some(len(set(changes.split)), "topic")
        done.append(f"split {topics} of our choice along the main direction of the documents")
    if changes.reduce is not None:
        done.append("merged similar topics by clustering")
    if changes.names:
        done.append(f"named {some(len(changes.names), 'topic')}")
    has_others = changes.drop or changes.merge or changes.split or changes.reduce is not None
    left = f", which left {some(len(step.members), 'topic')}" if has_others else ""
    return f"We then {_listed(done)}{left}."


def _inputs(steps: Sequence[Training]) -> str:
    files = dict.fromkeys(file for step in steps if step.origin for file in step.origin.inputs)
    return _listed("standard input" if file.name == "-" else file.name for file in files)


def _listed(items: Iterable[str], most: int = MOST_LISTED) -> str:
    """The items as in a sentence: a, b and c."""
    shown = list(items)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))

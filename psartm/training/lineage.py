"""The record that a training adds to its model's steps, and the settings that it implies."""

from collections.abc import Sequence
from typing import Any

from psartm.models.base import Result, TopicFamily
from psartm.models.interface import Scores
from psartm.protocol.stopping import StoppingRule
from psartm.storage.corpus_file import Corpus
from psartm.storage.lineage import CorpusFacts, NamedFile, Step, Training
from psartm.storage.stored_settings import without_folders
from psartm.training.config import Config, completed, tables_for_update


def steps_after(
    corpus: Corpus,
    family: TopicFamily[Any, Any],
    config: Config,
    files: dict[str, str],
    history: Sequence[Scores],
    result: Result,
) -> list[Step]:
    """The steps of any previous model, and then this training. `history` is its own passes."""
    modalities = corpus.vocabulary.modalities
    facts = CorpusFacts(
        fingerprint=corpus.fingerprint,
        documents=corpus.n_documents,
        tokens=dict(zip(modalities, corpus.totals.sum(axis=0).tolist(), strict=True)),
        words={name: len(rows) for name, rows in modalities.items()},
        origin=corpus.reading.get("origin"),
    )
    topics = result.topics
    priors = set(topics.prior[~topics.dead & ~topics.background].tolist())
    step = Training(
        corpus=facts,
        settings=without_folders(config.settings, files),
        files=files,
        plugins=list(map(NamedFile.of, config.plugins)),
        passes=len(history),
        ending=_ending(family, config, history),
        method=family.method,
        n_topics=family.n_topics,
        alpha=priors.pop() if len(priors) == 1 else None,
        beta=result.arrays["smoothing"][family.main],
        is_sparse=result.phi_smoothing is not None,
    )
    return [*(family.previous.model.steps if family.previous else ()), step]


def _ending(family: TopicFamily[Any, Any], config: Config, history: Sequence[Scores]) -> str:
    """Why a new training with these settings would end after the last pass, or "" if it would not.

    A callback may have stopped this one sooner, and a resumed run may have had other limits. The
    rule here ignores the warm-up, so in doubt the answer is "".
    """
    rule = StoppingRule(config.train, family.pace, family.steady_from)
    if any(rule.reason(history[:done]) for done in range(1, len(history))):
        return ""
    return rule.reason(history) or ""


def chosen_settings(step: Training, updated: Step | None) -> list[str]:
    """The keys that a user must set to get a training's settings. A list of hooks is one key.

    They differ from the defaults or, if the training is an update, from what it inherits.
    """
    family = step.settings["model"]["family"]
    usual = Config.of({"model": {"family": family}}).settings
    inherited = (
        tables_for_update(updated.settings, {}) if updated else {"model": {"family": "artm"}}
    )
    old_files = updated.files if updated else {}
    changed = [key for key, digest in step.files.items() if old_files.get(key) != digest]
    keys = []
    pairs: dict[str, tuple[Any, Any]]  # The new and the old value of each key.
    for name, section in completed(step.settings).items():
        if isinstance(section, list):
            pairs = {name: (section, inherited.get(name, []))}
        else:
            before = usual[name] | inherited.get(name, {})
            known = (key for key in usual[name] if key in section)
            pairs = {f"{name}.{key}": (section[key], before[key]) for key in known}
        for key, (new, old) in pairs.items():
            if new != old or any(f"{own}.".startswith(f"{key}.") for own in changed):
                keys.append(key)
    implied = {"model.previous"} if updated else set()
    if step.corpus and len(step.corpus.words) == 1:  # There is no field to weigh or predict.
        implied |= {"model.field_weight", "model.calibrate"}
    steering = map(step.settings["model"].get, ["keywords", "background_topics"])
    if not (step.settings["regularizer"] or any(steering)):
        implied.add("model.shares")
    return [key for key in keys if key not in implied]

"""The record that a training adds to its model's steps."""

from collections.abc import Sequence
from typing import Any

from psartm.models.base import TopicFamily
from psartm.models.interface import Scores
from psartm.protocol.stopping import StoppingRule
from psartm.storage.lineage import CorpusFacts, NamedFile, Step, Training
from psartm.storage.stored_settings import without_folders
from psartm.training.config import Config


def steps_after(
    family: TopicFamily[Any, Any], config: Config, files: dict[str, str], history: Sequence[Scores]
) -> list[Step]:
    """The steps of any previous model, and then this training. `history` is its own passes."""
    corpus, modalities = family.corpus, family.vocabulary.modalities
    facts = CorpusFacts(
        fingerprint=corpus.fingerprint,
        documents=corpus.n_documents,
        tokens=dict(zip(modalities, corpus.totals.sum(axis=0).tolist(), strict=True)),
        words={name: len(rows) for name, rows in modalities.items()},
        origin=corpus.reading.get("origin"),
    )
    step = Training(
        corpus=facts,
        settings=without_folders(config.settings, files),
        files=files,
        plugins=list(map(NamedFile.of, config.plugins)),
        passes=len(history),
        ending=_ending(family, config, history),
    )
    return [*(family.previous.model.steps if family.previous else ()), step]


def _ending(family: TopicFamily[Any, Any], config: Config, history: Sequence[Scores]) -> str:
    """Why a new training with these settings would end after the last pass, or "" if it would not.

    A callback may have stopped this one sooner, and a resumed run may have had other limits. The
    rule here ignores the warm-up, so in doubt the answer is "".
    """
    rule = StoppingRule(config.train.paced(family.pace), family.steady_from, family.pace.span)
    if any(rule.reason(history[:done]) for done in range(1, len(history))):
        return ""
    return rule.reason(history) or ""

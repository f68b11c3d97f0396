"""Editing a finished model: naming, merging, splitting and dropping topics, and dropping words.

An edit trains nothing. A topic that it does not touch keeps its bits.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from psartm.analysis.editing.arrays import edited_arrays
from psartm.analysis.editing.columns import Columns
from psartm.analysis.editing.halves import Halves
from psartm.analysis.editing.lines import as_one, lines_of, passive_rows, with_tags
from psartm.analysis.editing.plan import Plan
from psartm.analysis.editing.settings import edited_settings
from psartm.models.faults import dead_note
from psartm.storage.joined import opened
from psartm.storage.lineage import Changes, Edit
from psartm.storage.model import Model, ModelHead, Topics
from psartm.storage.stored_settings import without_folders
from psartm.storage.vocabulary import Vocabulary
from psartm.tables.table import Table
from psartm.util.errors import InputError
from psartm.util.messages import warn

Parts = tuple[ModelHead, Iterator[Table]]


def edited(model: Model, changes: Changes, corpora: Iterable[Path] = ()) -> Model:
    return Model.of(*edited_parts(model, changes, corpora))


def edited_parts(model: Model, changes: Changes, corpora: Iterable[Path] = ()) -> Parts:
    """The edited model, with phi in blocks.

    `corpora` hold the model's documents, the oldest first. They are asked for only by a split, and
    only after the changes have been checked.
    """
    plan = Plan(model, changes)
    if not changes.split:
        return _parts(model, plan, Columns(model, plan))
    with opened(list(corpora)) as files:
        corpus = as_one(files)
        lines = lines_of(model, plan.split, corpus)
        if len(passive_rows(model)):
            draft = Model.of(*_parts(model, plan, Halves(model, plan, lines)))
            lines = with_tags(lines, draft, plan.halves, corpus)
    fingerprints = [file.fingerprint for file in files]
    return _parts(model, plan, Halves(model, plan, lines), fingerprints)


def _parts(
    model: Model, plan: Plan, columns: Columns | Halves, corpora: Sequence[str] = ()
) -> Parts:
    if columns.dead.all():
        raise InputError("This edit leaves no topic that holds a word.")
    if (columns.dead != plan.combined(np.logical_and, model.topics.dead)).any():
        warn(*dead_note(columns.dead))
    settings, files = edited_settings(model, plan)
    vocabulary = model.vocabulary
    main = model.vocabulary.modalities[model.main_modality]
    step = Edit(
        changes=plan.changes,
        members=plan.members,
        columns={row - main.start: vocabulary.tokens[row] for row in plan.words if row in main},
        settings=without_folders(settings, files),
        files=files,
        corpora=list(corpora),
    )
    prior = _prior(model.topics.prior, plan) * ~columns.dead
    if model.history and "alpha" in model.history[-1]:
        prior *= columns.fractions  # A learned prior is in proportion to the topic's size.
    new_vocabulary = _vocabulary(vocabulary, plan)
    arrays = edited_arrays(model, plan, new_vocabulary, columns.fractions)
    head = ModelHead(
        vocabulary=new_vocabulary,
        reading=model.reading,
        settings=settings,
        files=files,
        history=[_renumbered(scores, plan) for scores in model.history],
        steps=[*model.steps, step],
        modality_weights=model.modality_weights,
        topics=Topics(
            shares=columns.shares,
            dead=columns.dead,
            background=model.topics.background[plan.leaders],
            prior=prior,
        ),
        names=plan.names,
        arrays=arrays | {"sizes": columns.sizes},
        phi_smoothing=columns.smoothing,
    )
    return head, columns.blocks()


def _prior(prior: np.ndarray, plan: Plan) -> np.ndarray:
    """A merged topic gets its members' smoothing added up, so that its theta is about their sum.

    Sparsing is a threshold, and so it counts only once.
    """
    sparsing = plan.combined(np.minimum, np.minimum(prior, 0))
    return plan.combined(np.add, np.maximum(prior, 0)) + sparsing


def _vocabulary(old: Vocabulary, plan: Plan) -> Vocabulary:
    """The vocabulary without the rows that go. It remembers them, so that no update adds them."""
    tokens = {}
    banned = dict(old.too_common)
    aliases = {}
    for name, rows in old.modalities.items():
        tokens[name] = [old.tokens[row] for row in rows if plan.keeps_row[row]]
        gone = dict.fromkeys(old.tokens[row] for row in plan.lost_rows if row in rows)
        if gone:
            banned[name] = [*banned.get(name, ()), *gone]
        new = {old.tokens[row]: old.tokens[heir] for row, heir in plan.heirs.items() if row in rows}
        earlier = {alias: new.get(own, own) for alias, own in old.aliases.get(name, {}).items()}
        if own := {alias: token for alias, token in (earlier | new).items() if token not in gone}:
            aliases[name] = own

    def counted(counts: np.ndarray) -> np.ndarray:
        counts = counts.copy()
        np.add.at(counts, list(plan.heirs.values()), counts[list(plan.heirs)])
        return counts[plan.keeps_row]

    new_vocabulary = Vocabulary.of(
        tokens, old.unnamed, counted(old.frequency), counted(old.document_frequency)
    )
    return replace(
        new_vocabulary,
        types=old.types,
        sources=old.sources,
        too_common=banned,
        aliases=aliases,
        landmarks=old.landmarks,
    )


def _renumbered(scores: dict[str, Any], plan: Plan) -> dict[str, Any]:
    """A stream's history follows each topic. All other scores stay as training gave them."""
    if "minibatch" not in scores or not plan.changes_phi:
        return scores
    shares = plan.combined(np.add, np.array(scores["shares"]))
    # A merged topic shows the words of the member that had the most of this minibatch.
    largest = (max(group, key=scores["shares"].__getitem__) for group in plan.members)
    words = [[w for w in scores["top.words"][t] if w not in plan.words.values()] for t in largest]
    return scores | {"shares": (shares / (shares.sum() or 1)).round(5).tolist(), "top.words": words}

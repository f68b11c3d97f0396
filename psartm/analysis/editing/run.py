"""Writing an edited model as a run folder of its own."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from psartm.analysis.reruns import hand_down
from psartm.storage.lineage import Training
from psartm.storage.model import ModelHead
from psartm.storage.model_file import file_of, write_model
from psartm.storage.run_folder import EDITED, RunFolder, RunRecord
from psartm.tables.table import Table
from psartm.training.ancestry import NoDocumentsError, learned_corpora
from psartm.training.resuming import corpus_of
from psartm.util.atomic import atomic_move
from psartm.util.errors import InputError
from psartm.util.messages import warn
from psartm.util.scratch import scratch_folder


def check_new_folder(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} exists. Choose a new or an empty folder.")


def corpora_to_split(source: Path, advice: str) -> Iterator[Path]:
    """The corpora of a run, or of a model file inside one. `advice` is for when there are none."""
    run = _run_of(source)
    need = "A split needs the model's documents"
    if run is None:
        raise NoDocumentsError(f"{need}, and {source} is not in its run folder. {advice}")
    try:
        found, gaps = learned_corpora(run.path)
    except NoDocumentsError:
        found = []
        gaps = [f"the corpus {run.corpus} is gone or has changed"]
    if not found:
        raise NoDocumentsError(f"{need}, but {'; '.join(gaps)}. {advice}")
    if gaps:
        warn(f"The split sees only some of the model's documents: {'; '.join(gaps)}.")
    yield from (corpus.path for corpus in found)


def write_run(path: Path, head: ModelHead, phi: Iterable[Table], source: Path) -> None:
    """The folder appears complete or not at all. It has the documents of `source`, if any."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent, path.name) as scratch:
        draft = RunFolder(scratch / "run", destination=path)
        draft.path.mkdir()
        write_model(draft.model, head, phi)
        record = RunRecord(draft.own_corpus.name, _fingerprint(head), head.settings, head.files)
        if origin := _run_of(source):
            record = replace(record, **_corpus(origin, draft))
            hand_down(origin, draft, head.steps)
        draft.end(replace(record, state="finished", reason=EDITED))
        atomic_move(draft.path, path)


def _run_of(source: Path) -> RunFolder | None:
    """The run whose model this is, given as its folder or as its file."""
    run = RunFolder(file_of(source).parent)
    return run if run.exists and run.model == file_of(source) else None


def _fingerprint(head: ModelHead) -> str:
    last = [step for step in head.steps if isinstance(step, Training)][-1]
    return last.corpus.fingerprint if last.corpus else ""


def _corpus(origin: RunFolder, draft: RunFolder) -> dict[str, Any]:
    """Where the new run finds the corpus. One inside the old run is linked, so it outlives that."""
    path = origin.corpus.absolute()
    with suppress(InputError, OSError):
        path = corpus_of(origin).absolute()
        if path == origin.own_corpus.absolute():
            os.link(path, draft.own_corpus)
            path = Path(draft.own_corpus.name)
    return {"corpus": str(path), "fingerprint": origin.record().fingerprint}

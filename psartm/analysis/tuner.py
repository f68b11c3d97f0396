"""Training and measuring the models that `tune` compares: for each trial, a run and its reruns."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from psartm.analysis.collection import stored
from psartm.analysis.corpora import Corpora
from psartm.analysis.evaluation import DIVERSITY_WORDS, evaluate
from psartm.analysis.partners import Matcher
from psartm.analysis.parts import Lens
from psartm.analysis.reruns import Reruns
from psartm.analysis.resampling import Resampler, left_out
from psartm.analysis.tuning import Trial
from psartm.models.families import require_probabilities
from psartm.models.survey.first_topics import sharing_starts
from psartm.runtime.world import World
from psartm.scores.coherence import TOP_WORDS, Coherence, diversity, mean_of
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.storage.model_file import finished_model
from psartm.storage.regrouping import write_part
from psartm.storage.run_folder import RunFolder
from psartm.storage.stored_settings import SECTIONS
from psartm.training.loading import located_settings
from psartm.training.program import trained_model
from psartm.util.errors import InputError

MOST_HELD = 2000
FEWEST_DOCUMENTS = 20


class Tuner:
    """Each run learns from all documents. Each rerun is scored on some that it has left out."""

    def __init__(
        self,
        corpus: Corpus,
        is_draft: bool,
        world: World,
        scratch: Path,
        on_training: Callable[[Trial, int], None],
    ) -> None:
        """A corpus that `is_draft` is temporary. `on_training` gets a rerun's number, or 0."""
        n = corpus.n_documents
        if n < FEWEST_DOCUMENTS:
            raise InputError(f"Tuning needs {FEWEST_DOCUMENTS} documents, and there are {n}.")
        self._corpus = corpus
        self._is_draft = is_draft
        self._world = world
        self._scratch = scratch
        self._on_training = on_training
        self._resampler = Resampler(scratch)

    def measure(self, trials: Sequence[Trial], n_reruns: int) -> None:
        """Fill in the results. What the run folders hold already is not trained again.

        The trainings of one sample and one seed follow one another, so they can share their start.
        """
        by_seed = sorted(trials, key=lambda trial: trial.config.train.seed)
        with sharing_starts():
            self._measure_in_turn(by_seed, n_reruns)

    def _measure_in_turn(self, trials: Sequence[Trial], n_reruns: int) -> None:
        for trial in trials:
            self._measure_words(trial, self._run(trial))
        for number in range(1, n_reruns + 1):
            is_held = np.zeros(self._corpus.n_documents, bool)
            is_held[left_out(len(is_held), number)[:MOST_HELD]] = True
            write_part(self._corpus, is_held, self._scratch / "held.h5")
            with Corpus(self._scratch / "held.h5") as held:
                for trial in trials:
                    self._measure_rerun(trial, number, held)

    def _run(self, trial: Trial) -> Model:
        """The model that `psartm train` gives."""
        if not RunFolder(trial.run).model.exists():
            self._on_training(trial, 0)
        path = self._draft() if self._is_draft else self._corpus.path
        model = trained_model(
            self._world, path, trial.config, folder=trial.run, is_draft=self._is_draft
        )
        require_probabilities(model, "Tuning")
        return model

    def _draft(self) -> Path:
        """Each run takes the corpus into its folder, so it can be moved. Links take no space."""
        path = self._scratch / "draft.h5"
        path.unlink(missing_ok=True)
        try:
            os.link(self._corpus.path, path)
        except OSError:
            shutil.copyfile(self._corpus.path, path)
        return path

    def _measure_rerun(self, trial: Trial, number: int, held: Corpus) -> None:
        model = finished_model(trial.run)
        model = replace(model, settings=located_settings(model, trial.run))
        overrides = trial.config.model_dump(exclude=set(SECTIONS), exclude_defaults=True)
        reruns = Reruns(model, trial.run, self._world, overrides)
        rerun = reruns.numbered(number, self._resampler, partial(self._on_training, trial))
        self._measure_words(trial, rerun)
        documents = stored(Lens(rerun), Corpora([held.path]))
        trial.values["perplexity"].append(evaluate(documents).perplexity)
        trial.add_stability(model, Matcher(model).partners_in(rerun).stability)

    def _measure_words(self, trial: Trial, model: Model) -> None:
        """NPMI is that in all documents, because most pairs are absent from the held-out ones."""
        top = model.phi.top_rows(model.main_modality, DIVERSITY_WORDS)
        coherence = Coherence([rows[:TOP_WORDS] for rows in top])
        for index in range(self._corpus.n_batches):
            coherence.add(self._corpus.batch(index))
        trial.values["npmi"].append(mean_of(coherence.by_topic()) or 0)
        trial.values["diversity"].append(diversity(top) or 0)

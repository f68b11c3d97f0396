"""Building the family and the protocol's roles from a configuration and a corpus."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

from psartm.models.base import Setup, Trained
from psartm.models.batches import read_held_out
from psartm.models.families import FAMILIES, family_of
from psartm.models.labels.fitting import with_classifier
from psartm.protocol.effects import SCHEDULER, Address, Role
from psartm.protocol.interfaces import Checkpoint, CheckpointStore
from psartm.protocol.options import Team
from psartm.protocol.progress import Progress
from psartm.protocol.scheduler import Scheduler
from psartm.protocol.server import Server
from psartm.protocol.worker import Worker
from psartm.storage.corpus_file import Corpus, StoredBatch
from psartm.storage.joined import JoinedCorpus
from psartm.storage.model import PLACES, Model, ModelHead
from psartm.tables.crew import ALONE, Crew
from psartm.tables.layout import Shard, Sharding
from psartm.tables.table import Table
from psartm.training.concluding import Conclusion, FinalRows
from psartm.training.config import Config
from psartm.training.lineage import steps_after
from psartm.training.placing import places_of
from psartm.training.shares import Measuring, way_of_measuring
from psartm.util.errors import ConfigError
from psartm.util.runner import IN_TURN, Runner


class Job:
    """One training's corpus, configuration and family. Every rank builds the same job.

    The job makes the scheduler, the servers and the workers, and turns a checkpoint into a model.
    `is_enough` lets a user's callback end the training after a pass.
    """

    def __init__(
        self,
        corpus: Corpus,
        config: Config,
        is_enough: Callable[[], bool] = lambda: False,
        held_out: Sequence[StoredBatch] | None = None,
        earlier: Sequence[Corpus] = (),
    ) -> None:
        """Only rank 0 reads the held-out documents. The other ranks get them as `held_out`.

        An update that revisits the old documents needs their corpora as `earlier`.
        """
        if held_out is None:
            held_out = read_held_out(config.train.held_out, corpus) if config.train.held_out else ()
        self.corpus = corpus
        self.config = config
        self._is_enough = is_enough
        self.held_out = held_out
        self.earlier = earlier
        whole = JoinedCorpus([*earlier, corpus]) if earlier else corpus
        setup = Setup(whole, config.model, config.train, config.regularizer, config.score, held_out)
        self.family = FAMILIES[config.model.family].training(setup)

    @cached_property
    def digests(self) -> dict[str, str]:
        return self.config.digests()

    def check(self) -> list[str]:
        """Refuse settings that do not fit the corpus, and name those that will have no effect."""
        for key, path in self.config.files.items():
            if not path.exists():
                raise ConfigError(
                    f"{key} names {path}, which does not exist. Give that key its path."
                )
        self.family.check()
        train = self.config.train.paced(self.family.pace)
        last_pass = train.passes or train.max_passes or 0
        remarks = [*self.config.idle_keys(self.family.pace), *self.family.remarks(last_pass)]
        name = self.config.model.family
        if self.corpus.vocabulary.landmarks and not FAMILIES[name].inference.reads_all_modalities:
            remarks.append(
                f"The documents' vectors have no effect: artm uses them, but not {name}."
            )
        return remarks

    def scheduler(self, team: Team, store: CheckpointStore, resume: Checkpoint | None) -> Role:
        train = self.config.train
        cluster = self.config.cluster
        saving = self.config.checkpoint
        return Scheduler(self.family, team, store, resume, train, cluster, saving, self._is_enough)

    def server(self, shard: Shard, store: CheckpointStore, resume: Checkpoint | None) -> Role:
        return Server(shard, self.family, store, resume, self.config.cluster)

    def worker(self, number: int, threads: int, sharding: Sharding, local: bool = False) -> Role:
        return Worker(number, threads, self.family, sharding, self.config.cluster, local)

    def all_roles(
        self,
        threads: list[int],
        store: CheckpointStore,
        resume: Checkpoint | None,
        local: bool = False,
        crew: Crew = ALONE,
    ) -> dict[Address, Role]:
        """The scheduler, all servers and all workers. `threads` has a number for each worker."""
        team = Team.in_order(self.config.cluster.servers or 1, len(threads))
        sharding = Sharding(self.family.layout, len(team.servers), solo_crew=crew)
        if local:
            team = Team([0] * len(team.servers), [0] * len(threads))
        roles = {SCHEDULER: self.scheduler(team, store, resume)}
        for shard in sharding.shards:
            roles[Address("server", shard.number)] = self.server(shard, store, resume)
        for number, own in enumerate(threads):
            roles[Address("worker", number)] = self.worker(number, own, sharding, local)
        return roles

    def with_settings(self, section: str, **values: object) -> Self:
        """A copy with other values of `[cluster]` or `[checkpoint]`, which no family reads."""
        job = copy(self)
        changed = getattr(self.config, section).model_copy(update=values)
        job.config = self.config.model_copy(update={section: changed})
        return job

    def model_in(self, checkpoint: Checkpoint) -> Model:
        """The model that a checkpoint holds, with all of phi in memory."""
        return self.conclusion_of(checkpoint).model()

    def conclusion_of(self, checkpoint: Checkpoint, runner: Runner = IN_TURN) -> Conclusion:
        progress = Progress.model_validate(checkpoint.progress)
        family = self.family
        version = progress.version

        def read(name: str, blocks: Iterable[int]) -> Iterator[Table]:
            array = f"table.{version}" if name == "table" else f"private.{name}"
            return checkpoint.read(array, blocks)

        trained = Trained(read, progress.summaries[version], progress.history)
        result = with_classifier(family.conclude(trained), family)
        head = ModelHead(
            vocabulary=self.corpus.vocabulary,
            reading=self.corpus.reading,
            settings=self.config.settings,
            files=self.digests,
            history=(family.previous.model.history if family.previous else []) + progress.history,
            steps=steps_after(
                self.corpus, family, self.config, self.digests, progress.history, result
            ),
            modality_weights=family.weights,
            topics=result.topics,
            names=result.names,
            arrays=result.arrays,
            phi_smoothing=result.phi_smoothing,
        )
        rows_of = FinalRows.of(result, family.layout)
        if measure := way_of_measuring(self.config, head):
            shares = measure(Measuring(family, head, rows_of, runner, self.config.cluster.threads))
            head = replace(head, topics=head.topics._replace(shares=shares))
        if family_of(head).has_probabilities:
            places = places_of(family, head, rows_of, runner)
            head = replace(head, arrays=head.arrays | {PLACES: places})
        return Conclusion(head, rows_of, result)

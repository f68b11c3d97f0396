from collections import Counter
from itertools import cycle

import pytest

from psartm.protocol import messages as m
from psartm.protocol.effects import SCHEDULER, Address, CheckpointDone, Trouble
from psartm.runtime.simulated import Freeze, Kill, Simulation
from psartm.storage.checkpoints import MemoryStore
from psartm.training.config import Config
from psartm.training.job import Job
from psartm.util.errors import PsartmError
from tests.engine.faults import SCHEDULES, Ordeal, undisturbed
from tests.engine.simulation import simulate
from tests.engine.test_same_bits import TABLES
from tests.tiers import drill


def troubles(outcome):
    return [event.message for event in outcome.events if isinstance(event, Trouble)]


@pytest.mark.parametrize("runs", [40, drill(150)])
def test_crashes_delays_and_duplicates_at_any_step_change_no_bit(corpus, runs):
    ordeals = cycle(Ordeal(corpus, Config.of(TABLES, schedule)) for schedule in SCHEDULES)

    seen = sum((next(ordeals).survive(seed) for seed in range(runs)), Counter())

    assert set(seen) == {  # Otherwise the seeds prove nothing about the rare situations.
        "crash",
        "resumed inside a pass",
        "push reached only some shards",
        "late push ignored",
        "batch computed twice",
    }


@pytest.mark.parametrize("how", ["stopped", "stuck", "busy"])
def test_a_worker_that_hangs_for_ever_is_left_behind(corpus, how):
    outcome = simulate(corpus, Config.of(TABLES), (2, 2), faults=[(90, Freeze(1, 1e9, how))])

    assert outcome.bits == undisturbed(corpus, 0)
    assert "rank 2" in troubles(outcome)[0]


def test_a_first_batch_may_take_far_longer_than_a_lease(corpus):
    compiling = [(0, Freeze(worker, 5000, "busy")) for worker in (0, 1)]

    outcome = simulate(corpus, Config.of(TABLES), (2, 2), faults=compiling)

    assert outcome.bits == undisturbed(corpus, 0)
    assert not troubles(outcome)


def test_the_only_worker_may_meet_one_very_long_batch(corpus):
    outcome = simulate(corpus, Config.of(TABLES), faults=[(90, Freeze(0, 5000, "busy"))])

    assert outcome.bits == undisturbed(corpus, 0)


def test_a_worker_that_is_stuck_in_its_first_batch_does_not_hang_the_job(corpus):
    outcome = simulate(corpus, Config.of(TABLES), faults=[(0, Freeze(0, 1e9, "stuck"))])

    assert outcome.finish.reason == "no worker answers"


@pytest.mark.parametrize("fault", [Kill(0), Freeze(0, 1e9), Freeze(0, 1e9, "stuck")])
def test_with_no_worker_left_the_job_stops_at_a_checkpoint(corpus, fault):
    stopped = simulate(corpus, Config.of(TABLES), faults=[(150, fault)])

    assert stopped.finish.kind == "accident"
    assert stopped.store.newest.progress["version"] > 0
    assert simulate(corpus, Config.of(TABLES), store=stopped.store).bits == undisturbed(corpus, 0)


class Mortal:
    """A worker that dies when it is given the deadly batch."""

    def __init__(self, worker, number, kill):
        self.worker = worker
        self.number = number
        self.kill = kill

    def handle(self, message, now):
        if isinstance(message, m.Lease) and 7 in message.batches:
            self.kill(Kill(self.number))
            return []
        return self.worker.handle(message, now)


@pytest.mark.parametrize("seed", range(10))
def test_a_batch_that_kills_every_worker_is_named(corpus, seed):
    roles = Job(corpus, Config.of(TABLES)).all_roles([2] * 8, MemoryStore(), None)
    for address in [a for a in roles if a.role == "worker"]:
        roles[address] = Mortal(roles[address], address.number, lambda k: simulation.strike(k))
    simulation = Simulation(roles, seed)

    with pytest.raises(PsartmError, match="Batch 7 killed each of the 3 workers"):
        simulation.run()


@pytest.mark.parametrize("step", range(60, 400, 20))
def test_no_batch_is_blamed_when_many_workers_die_at_once(corpus, step):
    kills = [(step, Kill(worker)) for worker in range(11)]

    assert simulate(corpus, Config.of(TABLES), [1] * 12, faults=kills).bits == undisturbed(
        corpus, 0
    )


def test_suspect_batches_never_run_together(corpus):
    under_way = set()
    most = 0

    def observe(event):
        nonlocal most
        if getattr(event, "batch", None) in (1, 4, 5, 9):
            (under_way.add if event.under_way else under_way.discard)(event.batch)
            most = max(most, len(under_way))

    one_pass = {"train.schedule": "offline", "train.passes": 1, "cluster.suspects": [1, 4, 5, 9]}
    simulate(corpus, Config.of(TABLES, one_pass), (4, 4, 4), observe=observe)

    assert most == 1


@pytest.mark.parametrize("silent", [SCHEDULER, Address("server", 1)])
def test_a_silent_scheduler_or_server_ends_the_job(corpus, silent):
    class Silent:
        def handle(self, message, now):
            return []

    roles = Job(corpus, Config.of(TABLES, {"cluster.servers": 2})).all_roles(
        [1], MemoryStore(), None
    )

    with pytest.raises(PsartmError, match="silent"):
        Simulation(roles | {silent: Silent()}, seed=0).run()


class FullDisk(MemoryStore):
    def __init__(self, failures):
        super().__init__()
        self.failures = failures

    def write(self, *piece):
        self.failures -= 1
        if self.failures >= 0:
            raise OSError(28, "No space left on device")
        return super().write(*piece)


def test_training_outlasts_a_disk_that_is_full_for_a_while(corpus):
    outcome = simulate(
        corpus, Config.of(TABLES, {"checkpoint.every_seconds": 0}), store=FullDisk(2)
    )

    assert outcome.bits == undisturbed(corpus, 0)
    assert ["No space left" in message for message in troubles(outcome)] == [True, True]
    assert any(isinstance(event, CheckpointDone) for event in outcome.events)


def test_a_job_that_cannot_save_its_result_does_not_succeed(corpus):
    with pytest.raises(PsartmError, match="No space left"):
        simulate(corpus, Config.of(TABLES), store=FullDisk(1000))

"""Choosing which ranks serve, and how many threads and how much memory each rank gets.

None of this changes a bit of the model.
"""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from psartm.protocol.options import CACHE_GIB, Team
from psartm.runtime.placement import Place, cores_per_worker
from psartm.training.job import Job
from psartm.training.memory import crowded_host, needed_bytes, too_large
from psartm.util.errors import ConfigError

MOST_LOCAL_SERVERS = 8
CORES_FOR_A_SERVER = 16  # One thread of a server keeps up with about so many that compute batches.
# A process reads one batch at a time, and runs Python on one thread. That feeds about so many.
WORKER_THREADS = 16
LEAST_SHARD_BYTES = 2**20  # A smaller shard costs more in messages than it saves.
KEPT_TOKEN_BYTES = 12
MEMORY_SHARE = 0.1  # Of a worker's memory, for each cache of phi, and for its kept batches.
# A step's tasks hold the GIL for about a quarter of their time, so more threads would wait.
STEP_THREADS = 4
MODEL_COPIES = 6  # Each rank of a step reads the model and prepares it. This leaves room to spare.


class Plan(NamedTuple):
    """The layout of a job on its ranks. A process that is alone is its only server and worker."""

    job: Job  # Its `[cluster]` leaves nothing open.
    team: Team
    threads: list[int]  # Those of each rank.
    memory: int  # An estimate of the bytes on the fullest host.


def ranks_for(cores: int) -> int:
    """How many ranks to start on a host: a server, and enough workers."""
    return 1 + ceil(cores / WORKER_THREADS)


def ranks_for_steps(cores: int, memory: int, model_bytes: int) -> int:
    """How many ranks to start on a host for a command that trains nothing."""
    n_fitting = memory // (MODEL_COPIES * model_bytes) if model_bytes else cores
    return max(min(cores // STEP_THREADS, n_fitting), ranks_for(cores))


def plan_of(job: Job, places: Sequence[Place]) -> Plan:
    """Refuse a job that does not fit on these ranks."""
    asked = job.config.cluster.servers
    if len(places) == 1:
        teams = [Team([0], [0])]
    elif asked:
        if asked >= len(places):
            raise ConfigError(
                f"cluster.servers is {asked}, which leaves none of the {len(places)} ranks "
                "to be a worker."
            )
        teams = [Team.in_order(asked, len(places) - asked)]
    else:
        teams = _teams(job, places)
    for team in teams:
        threads = _threads(job, places, team)
        fitted = _with_cache(job, places, team, threads)
        needs = needed_bytes(fitted, places, team, threads)
        place = crowded_host(needs, places)
        if not place:
            return _with_kept_batches(Plan(fitted, team, threads, 0), places, needs)
    assert place
    raise too_large(job, place, needs)


def _teams(job: Job, places: Sequence[Place]) -> list[Team]:
    """The fastest team, and then ones with more servers, in case phi does not fit."""
    on_host = Counter(place.host for place in places)
    before = Counter[str]()
    turns = []
    for rank, place in enumerate(places):
        # Hosts give a server in turn. One that has a single rank would lose its only worker.
        is_spare = rank == 0 or on_host[place.host] > 1
        delay = 0 if is_spare else 0.5
        turns.append((before[place.host] + delay, rank))
        before[place.host] += 1
    order = [rank for _, rank in sorted(turns)]

    by_cores = sum(cores_per_worker(places)) // (CORES_FOR_A_SERVER * places[0].usable)
    n_servers = max(sum(turn == 0 for turn, _ in turns), by_cores)
    n_servers = min(n_servers, ceil(job.family.first_bytes / LEAST_SHARD_BYTES))
    most = max(1, min(len(places) // 2, len(job.family.layout.blocks)))
    counts = sorted(
        {min(max(n_servers, 1) * 2**step, most) for step in range(most.bit_length() + 1)}
    )
    return [Team(sorted(order[:n]), sorted(order[n:])) for n in counts]


def _threads(job: Job, places: Sequence[Place], team: Team) -> list[int]:
    """Servers and workers are mostly busy at different times, so both may use the same cores."""
    threads = [1] * len(places)
    for ranks in team:
        for rank, cores in zip(ranks, cores_per_worker([places[r] for r in ranks]), strict=True):
            threads[rank] = job.config.cluster.threads or cores
    return threads


def _with_cache(job: Job, places: Sequence[Place], team: Team, threads: Sequence[int]) -> Job:
    cluster = job.config.cluster
    n_servers = len(team.servers)
    if len(places) == 1:  # Each thread gets a server, to share the M-step.
        n_servers = max(cluster.servers or 1, min(threads[0], MOST_LOCAL_SERVERS))
    sharers = Counter(places[rank].host for rank in team.workers)
    share = min(places[rank].memory / sharers[places[rank].host] for rank in team.workers)
    cache_gib = cluster.cache_gib or max(CACHE_GIB, MEMORY_SHARE * share / 2**30)
    return job.with_settings("cluster", servers=n_servers, cache_gib=cache_gib)


def _with_kept_batches(plan: Plan, places: Sequence[Place], needs: Counter[str]) -> Plan:
    """Keeping batches only saves time, so it takes just a part of the memory that is left over."""
    job = plan.job
    workers = [places[rank] for rank in plan.team.workers]
    sharers = Counter(place.host for place in workers)
    kept_gib = job.config.cluster.kept_gib
    if kept_gib is None:
        spare = (
            min(MEMORY_SHARE * p.memory, (p.memory - needs[p.host]) / 2) / sharers[p.host]
            for p in workers
        )
        kept_gib = min(spare) / 2**30
    kept = min(kept_gib * 2**30, KEPT_TOKEN_BYTES * job.corpus.totals.sum() / len(workers))
    memory = max(int(need + kept * sharers[host]) for host, need in needs.items())
    return plan._replace(job=job.with_settings("cluster", kept_gib=kept_gib), memory=memory)

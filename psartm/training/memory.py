"""Estimating how much memory a job needs on each host, before it starts."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from psartm.protocol.options import Team
from psartm.runtime.placement import Place
from psartm.training.job import Job
from psartm.util.errors import ConfigError

PROCESS_BYTES = 200 * 2**20  # Python and its libraries take this much.
TOKEN_BYTES = 150  # Every rank holds each token of the vocabulary, and indexes of it.


def needed_bytes(
    job: Job, places: Sequence[Place], team: Team, threads: Sequence[int]
) -> Counter[str]:
    """The bytes on each host. `places` and `threads` have an entry for each rank."""
    config = job.config
    family = job.family
    table = family.first_bytes
    lag = config.train.staleness if config.train.schedule in ("auto", "detsync") else 0
    # An update holds five tables: the old and new phi, the old and new counts, and the sums. Each
    # step of staleness keeps one more phi and one more table of sums.
    on_server = table * (5 + 2 * lag) / len(team.servers)
    on_worker = 2 * (1 + lag) * min(table, config.cluster.cache_bytes)

    needs = Counter[str]()
    host_threads = Counter[str]()
    servers = set(team.servers)
    for rank, place in enumerate(places):
        tables = on_server if rank in servers else on_worker
        needs[place.host] += int(PROCESS_BYTES + TOKEN_BYTES * family.layout.n_rows + tables)
    for rank in team.workers:
        host_threads[places[rank].host] += threads[rank]
    # At worst, a host's threads work on the largest batches at the same time.
    tokens = np.sort(job.corpus.totals.sum(axis=1))[::-1]
    for host, n_threads in host_threads.items():
        needs[host] += int(family.step_bytes * tokens[:n_threads].sum() / (tokens[0] or 1))
    return needs


def crowded_host(needs: Counter[str], places: Sequence[Place]) -> Place | None:
    return next((place for place in places if needs[place.host] > place.memory), None)


def too_large(job: Job, place: Place, needs: Counter[str]) -> ConfigError:
    return ConfigError(
        f"{job.family.layout.n_rows:,} words by {job.family.n_topics:,} topics need about "
        f"{needs[place.host] / 2**30:.1f} GiB on {place.host}, which has "
        f"{place.memory / 2**30:.1f}. Spread phi over more hosts, run fewer ranks on each, "
        "lower cluster.cache_gib or --threads, or import "
        "fewer words (--max-words) in smaller batches (--batch-size)."
    )

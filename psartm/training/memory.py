"""Estimating how much memory a job needs on each host, before it starts."""

from collections import Counter
from collections.abc import Sequence

from psartm.runtime.placement import Place
from psartm.training.job import Job
from psartm.util.errors import ConfigError

PROCESS_BYTES = 200 * 2**20  # Python and its libraries take this much.
TOKEN_BYTES = 150  # Every rank holds each token of the vocabulary, and indexes of it.


def estimated_bytes(job: Job, places: Sequence[Place], threads: Sequence[int]) -> int:
    """The bytes on the fullest host. A job that some host cannot hold is refused.

    `places` has an entry for each rank, and `threads` one for each worker. Workers come last.
    """
    config, family = job.config, job.family
    table, servers = family.first_bytes, config.cluster.servers
    lag = config.train.staleness if config.train.schedule in ("auto", "detsync") else 0
    # An update holds five tables: the old and new phi, the old and new counts, and the sums. Each
    # step of staleness keeps one more phi and one more table of sums.
    on_servers = table * (5 + 2 * lag)
    on_worker = 2 * (1 + lag) * min(table, config.cluster.cache_gib * 2**30)

    needs, host_threads = Counter[str](), Counter[str]()
    for rank, place in enumerate(places):
        tables = on_servers / min(servers, len(places)) if rank < servers else on_worker
        needs[place.host] += int(PROCESS_BYTES + TOKEN_BYTES * family.layout.n_rows + tables)
    for place, n_threads in zip(places[-len(threads) :], threads, strict=True):
        host_threads[place.host] += n_threads
    # At worst, a host's threads work on the largest batches at the same time.
    tokens = sorted(job.corpus.totals.sum(axis=1), reverse=True)
    for host, n_threads in host_threads.items():
        needs[host] += int(family.step_bytes * sum(tokens[:n_threads]) / (tokens[0] or 1))
    for place in places:
        if needs[place.host] > place.memory:
            raise ConfigError(
                f"{family.layout.n_rows:,} words by {family.n_topics:,} topics need about "
                f"{needs[place.host] / 2**30:.1f} GiB on {place.host}, which has "
                f"{place.memory / 2**30:.1f}. Spread phi over more hosts (cluster.servers), "
                "lower cluster.cache_gib or --threads, or import "
                "fewer words (--max-words) in smaller batches (--batch-size)."
            )
    return max(needs.values())

"""How much memory a job needs on each host, worked out before it starts."""

from collections import Counter
from collections.abc import Sequence

from psartm.runtime.placement import Place, cores_per_worker
from psartm.training.job import Job
from psartm.util.errors import ConfigError

PROCESS_BYTES = 200 * 2**20  # Python and its libraries.
TOKEN_BYTES = 150  # The vocabulary and the indexes, which every rank holds.


def estimate(job: Job, places: Sequence[Place]) -> int:
    """The bytes on the fullest host. A job that some host cannot hold is refused."""
    config, family = job.config, job.family
    table, servers = family.first_bytes, config.cluster.servers
    lag = config.train.staleness if config.train.schedule in ("auto", "detsync") else 0
    # During an update: phi and the counts, old and new, the sums, and what a lag keeps alive.
    on_servers = table * (5 + 2 * lag)
    on_worker = 2 * (1 + lag) * min(table, config.cluster.cache_gib * 2**30)

    needs: Counter[str] = Counter()
    for rank, place in enumerate(places):
        tables = on_servers / min(servers, len(places)) if rank < servers else on_worker
        needs[place.host] += int(PROCESS_BYTES + TOKEN_BYTES * family.layout.n_rows + tables)
    workers = places[servers:] or places
    steps: Counter[str] = Counter()
    for place, share in zip(workers, cores_per_worker(workers), strict=True):
        steps[place.host] += config.cluster.threads or share
    for host, threads in steps.items():
        # A few batches may be far larger than the rest, so only those count at their full size.
        needs[host] += int(family.step_bytes * _largest_share(job, threads))
    for place in places:
        if needs[place.host] > place.memory:
            raise ConfigError(
                f"{family.layout.n_rows:,} words by {family.width:,} topics need about "
                f"{needs[place.host] / 2**30:.1f} GiB on {place.host}, which has "
                f"{place.memory / 2**30:.1f}. Spread phi over more hosts (cluster.servers), start "
                "it sparse (model.sparse_start), lower cluster.cache_gib or --threads, or import "
                "fewer words (--max-words) in smaller batches (--batch-size)."
            )
    return max(needs.values())


def _largest_share(job: Job, n: int) -> float:
    """The tokens of the n largest batches, as a multiple of the largest one's."""
    tokens = sorted(job.corpus.totals.sum(axis=1), reverse=True)
    return sum(tokens[:n]) / (tokens[0] or 1)

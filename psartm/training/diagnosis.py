"""What holds a running job back, and what its user can do about it."""

from collections.abc import Iterator
from statistics import median_low
from typing import Any

STRAGGLER = 2  # A worker is one if it needs this many times the usual seconds for a batch.
NOTABLE_SHARE = 0.25  # Less of the workers' time is not worth a user's effort.
SHOWN_RANKS = 5

_REMEDIES = {
    "reading": "wait for the corpus file. Put it on a faster disk, or raise cluster.kept_gib",
    "transfer": "wait for rows of phi or for their pushes. Run fewer workers with more threads, "
    "give each host a rank to serve, or check that MPI uses the fast network",
    "m_step": "wait for the M-step. Give each host a rank to serve, with all of its cores",
    "waiting": "have no batch to compute. This corpus needs fewer workers, "
    "or a smaller --batch-size",
}


def advice(standing: dict[str, Any]) -> Iterator[str]:
    """Name the stragglers and the bottleneck in a `Standing` that the run folder has stored."""
    workers = standing["workers"]
    if lost := [worker for worker in workers if worker["state"] == "lost"]:
        yield f"Lost: {_ranks(lost)}. `psartm launch` restarts the job once that saves time."
    if late := [worker for worker in workers if worker["state"] == "late"]:
        yield f"No answer from {_ranks(late)}. The others do the work. Check the host."
    timed = [worker for worker in workers if worker["batch_seconds"] and worker["state"] != "lost"]
    if len(timed) > 1:
        usual = median_low(worker["batch_seconds"] for worker in timed)
        if slow := [worker for worker in timed if worker["batch_seconds"] > STRAGGLER * usual]:
            factor = max(worker["batch_seconds"] for worker in slow) / usual
            yield (
                f"Straggler: a batch takes up to {factor:.1f} times as long on {_ranks(slow)}. "
                "Look for other work or bound cores there, or leave the host out."
            )
    shares = standing["time_shares"]
    if shares and shares[worst := max(_REMEDIES, key=shares.__getitem__)] > NOTABLE_SHARE:
        yield f"Bottleneck: for {shares[worst]:.0%} of the time, the workers {_REMEDIES[worst]}."


def _ranks(workers: list[dict[str, Any]]) -> str:
    names = [f"rank {worker['rank']} on {worker['host']}" for worker in workers[:SHOWN_RANKS]]
    more = len(workers) - len(names)
    shown = ", ".join(names)
    return f"{shown} and {more} more" if more else shown

"""Every rank runs this, under the mpirun that test_mpirun.py starts."""

import time

import numpy as np
import pytest


def messages(source, target):
    random = np.random.default_rng([source, target])
    sizes = random.choice([0, 3, 2000, 300_000], (30, 2))
    return [(random.random(a), "text", random.integers(9, size=(b, 2))[::2]) for a, b in sizes]


@pytest.mark.mpi(min_size=2)
def test_messages_of_any_size_arrive_whole_and_in_order(monkeypatch):
    from mpi4py import MPI

    from psartm.runtime import wire

    monkeypatch.setattr(wire, "PIECE_BYTES", 100_003)
    comm = MPI.COMM_WORLD
    own = wire.Wire(comm, tolerant=False)
    peers = set(range(comm.size)) - {comm.rank}

    for peer in peers:
        for message in messages(comm.rank, peer):
            own.send(peer, message)
    while own.is_busy or len(own.inbox) < 30 * len(peers):
        own.progress()
        time.sleep(1e-4)
    comm.Barrier()  # A peer may still need this rank's MPI to move.

    for peer in peers:
        arrived = [message for source, message in own.inbox if source == peer]
        np.testing.assert_equal(arrived, messages(peer, comm.rank))

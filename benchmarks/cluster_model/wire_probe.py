"""Measure the CPU seconds that MPI needs for a message and for a byte. Run under `mpirun -n 2`."""

import json
import time

import numpy as np
from mpi4py import MPI

from psartm.protocol.effects import SCHEDULER
from psartm.protocol.messages import Done
from psartm.runtime.wire import Wire


def cost(message: object, repeats: int) -> float:
    """The CPU seconds that one rank needs to send the message once and to receive it once."""
    comm = MPI.COMM_WORLD
    wire, peer = Wire(comm, tolerant=False), 1 - comm.rank
    comm.Barrier()
    began = time.thread_time()
    for _ in range(repeats):
        wire.send(peer, (SCHEDULER, message))
        while wire.is_busy or not wire.inbox:
            wire.progress()
        wire.inbox.popleft()
    return (time.thread_time() - began) / repeats


if __name__ == "__main__":
    message = cost(Done(1, 2, 3, 4, 0.5), 5000) / 2
    byte = cost(np.ones(10**7, np.uint8), 100) / 10**7
    if MPI.COMM_WORLD.rank == 0:
        print(json.dumps({"message": message, "received_byte": byte}))

"""Measure the CPU seconds that MPI needs for a message and for a byte. Run under `mpirun -n 2`."""

import json
import time
from statistics import median

import numpy as np
from mpi4py import MPI

from psartm.protocol.effects import SCHEDULER
from psartm.protocol.messages import Done
from psartm.runtime.wire import Wire

ROUNDS = 50


def cost(message: object, at_once: int) -> float:
    """The CPU seconds that one rank needs to send the message once and to receive it once.

    Time in which it only waits for the other rank does not count.
    """
    comm = MPI.COMM_WORLD
    wire = Wire(comm, tolerant=False)
    peer = 1 - comm.rank
    seconds = []
    for _ in range(ROUNDS):
        comm.Barrier()
        began = time.thread_time()
        for _ in range(at_once):
            wire.send(peer, (SCHEDULER, message))
        spent = time.thread_time() - began
        while wire.is_busy or len(wire.inbox) < at_once:
            time.sleep(0.001)
            began = time.thread_time()
            wire.progress()
            spent += time.thread_time() - began
        wire.inbox.clear()
        seconds.append(spent / at_once)
    return median(seconds)


if __name__ == "__main__":
    message = cost(Done(1, 2, 3, 4, 0.5), 50) / 2
    byte = cost(np.ones(10**7, np.uint8), 2) / 10**7
    if MPI.COMM_WORLD.rank == 0:
        print(json.dumps({"message": message, "received_byte": byte}))

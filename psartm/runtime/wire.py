"""Sending Python objects between MPI ranks, in order and without blocking.

A message consists of a pickled head, and of bodies. A body is the raw memory of a large array,
which is never copied. It is sent in pieces, because Open MPI refuses 2 GiB at once.
"""

import pickle
from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import numpy as np
from mpi4py import MPI

from psartm.kernels.lanes import aligned

TAGS = 2**15  # Every MPI allows at least this many tags.
PIECE_BYTES = 1 << 24
INLINE_BYTES = 1 << 12  # A smaller array goes in the head.

_FAILURES = MPI.ERR_PROC_FAILED, MPI.ERR_PROC_FAILED_PENDING

Requests = deque[MPI.Request]
Arrival = Generator[None, None, object]  # It yields while it waits, and returns the message.


class Death:
    """This appears in the inbox for a rank that has died, if ULFM lets the other ranks live on."""


class Wire:
    """One rank's transfers to and from all other ranks. Call `progress` often to advance them."""

    def __init__(self, comm: MPI.Intracomm, tolerant: bool, channel: int = 0) -> None:
        """Wires on different channels do not see each other's messages."""
        self._head = 2 * channel % TAGS
        self._body = 2 * channel % TAGS + 1
        self._comm = comm
        self._tolerant = tolerant
        self._sends: defaultdict[int, Requests] = defaultdict(deque)  # The key is the rank.
        self._arrivals: defaultdict[int, deque[Arrival]] = defaultdict(deque)
        self._abandoned: list[object] = []  # MPI may still touch the memory of such transfers.
        self.dead: set[int] = set()
        self.inbox: deque[tuple[int, object]] = deque()  # Pairs of a source rank and a message.
        self.moves = 0  # This counter grows whenever a transfer begins or ends.
        self.bytes_sent = self.bytes_received = 0

    @property
    def is_busy(self) -> bool:
        return bool(self._sends or self._arrivals)

    def send(self, rank: int, message: object) -> None:
        if rank in self.dead:
            return
        bodies: list[memoryview] = []

        def inline(buffer: pickle.PickleBuffer) -> bool:
            if large := (body := buffer.raw()).nbytes > INLINE_BYTES:
                bodies.append(body)
            return not large

        pickled = pickle.dumps(message, protocol=5, buffer_callback=inline)
        sizes = [body.nbytes for body in bodies]
        head = pickle.dumps((sizes, pickled))
        self.bytes_sent += len(head) + sum(sizes)
        self.moves += 1
        try:
            self._sends[rank].append(self._comm.Isend(head, rank, self._head))
            for piece in _pieces(bodies):
                self._sends[rank].append(self._comm.Isend(piece, rank, self._body))
        except MPI.Exception as error:
            self._note_failure(error, rank)

    def progress(self) -> None:
        """Advance all transfers, and put the complete messages in the inbox."""
        self._probe()
        for rank in self._sends.keys() | self._arrivals.keys():
            try:
                if rank in self._sends and self._complete(self._sends[rank]):
                    del self._sends[rank]
                if rank in self._arrivals:
                    self._assemble(rank)
            except MPI.Exception as error:
                self._note_failure(error, rank)

    def _probe(self) -> None:
        status = MPI.Status()
        try:
            while probe := self._comm.Improbe(MPI.ANY_SOURCE, self._head, status):
                if status.source not in self.dead:
                    arrival = self._receive(probe, status.source, status.count)
                    self._arrivals[status.source].append(arrival)
        except MPI.Exception as error:
            self._note_failure(error, None)

    def _assemble(self, rank: int) -> None:
        """Receive one message at a time, so that each body goes into the right buffer."""
        arrivals = self._arrivals[rank]
        while arrivals:
            try:
                return next(arrivals[0])
            except StopIteration as end:
                arrivals.popleft()
                self.inbox.append((rank, end.value))
        del self._arrivals[rank]
        return None

    def _receive(self, probe: MPI.Message, rank: int, size: int) -> Arrival:
        head = bytearray(size)
        yield from self._wait(deque([probe.Irecv(head)]))
        sizes, pickled = pickle.loads(head)
        bodies = [aligned(np.empty, size, np.uint8) for size in sizes]
        requests = deque(self._comm.Irecv(piece, rank, self._body) for piece in _pieces(bodies))
        yield from self._wait(requests)
        self.bytes_received += size + sum(sizes)
        return pickle.loads(pickled, buffers=bodies)

    def _wait(self, requests: Requests) -> Iterator[None]:
        try:
            while not self._complete(requests):
                yield
        finally:
            self._abandoned.extend(requests)

    def _complete(self, requests: Requests) -> bool:
        while requests and requests[0].Test():
            requests.popleft()
            self.moves += 1
        return not requests

    def _note_failure(self, error: MPI.Exception, peer: int | None) -> None:
        if not self._tolerant or error.Get_error_class() not in _FAILURES:
            raise error
        # Until a failure is acknowledged, it makes every receive from ANY_SOURCE fail.
        acknowledged = self._comm.Ack_failed()
        failed = self._comm.Get_failed().Translate_ranks(range(acknowledged), self._comm.group)
        for rank in {*failed, *(() if peer is None else (peer,))} - self.dead:
            self.dead.add(rank)
            self._abandoned.append((self._sends.pop(rank, None), self._arrivals.pop(rank, None)))
            self.inbox.append((rank, Death()))


def _pieces(bodies: Iterable[Any]) -> Iterator[Any]:
    for body in bodies:
        for start in range(0, len(body), PIECE_BYTES):
            yield body[start : start + PIECE_BYTES]

"""Keeping track of which hosts can take part in a job."""

import time
from collections.abc import Sequence

from psartm.runtime.launcher import Launcher
from psartm.runtime.mpirun import Mpirun

RETRY_SECONDS = 30  # A host that was left out is asked again this often.


class Hosts:
    """The hosts that answer. A host answers if the launcher can start a process on it."""

    def __init__(self, launcher: Launcher, names: Sequence[str]) -> None:
        self.all = list(names)
        self.present = list(names)
        self._launcher = launcher
        self._returned: set[str] = set()
        self._probes: dict[str, Mpirun] = {}
        self._next_probe = 0.0

    def returned(self) -> set[str]:
        """The hosts that were left out, and have answered since. This never waits for them."""
        self._returned |= {host for host, probe in self._probes.items() if probe.code == 0}
        if time.monotonic() >= self._next_probe:
            self.close()
            absent = set(self.all) - {*self.present, *self._returned}
            self._probes = {host: self._probe([host]) for host in absent}
            self._next_probe = time.monotonic() + RETRY_SECONDS
        return self._returned

    def call_roll(self, seconds: float) -> None:
        """Take back the hosts that have returned, and leave out those that do not answer in time.

        If none answers, the fault is probably not theirs, and all are tried.
        """
        asked = [host for host in self.all if host in self.present or host in self._returned]
        # Usually all answer, and then one launcher is enough to find that out.
        if len(self.all) > 1 and not self._answering([asked], seconds):
            asked = self._answering([[host] for host in asked], seconds)
        self.close()
        self.present = asked or self.all
        self._returned = set()
        self._next_probe = time.monotonic() + RETRY_SECONDS

    def close(self) -> None:
        while self._probes:
            self._probes.popitem()[1].end()

    def _answering(self, groups: Sequence[Sequence[str]], seconds: float) -> list[str]:
        probes = [self._probe(group) for group in groups]
        deadline = time.monotonic() + seconds
        codes = [probe.wait(deadline - time.monotonic()) for probe in probes]
        for probe in probes:
            probe.end()
        answered = (group for group, code in zip(groups, codes, strict=True) if code == 0)
        return [host for group in answered for host in group]

    def _probe(self, hosts: Sequence[str]) -> Mpirun:
        return Mpirun(self._launcher, len(hosts), hosts, ["true"], quiet=True)

"""Two network namespaces that act as hosts, with a slow link between them. This needs root."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from psartm.runtime.launcher import Launcher

AGENT = """#!/bin/bash
while [[ $1 == -* ]]; do shift; done
shift
exec ip netns exec {namespace} unshare --uts sh -c "hostname far; $*"
"""


@contextmanager
def slow_link(bytes_per_second: float) -> Iterator[dict[str, Any]]:
    """Set up the link, and give the arguments that make `jobs.train` use the two hosts."""
    near, far = (f"psartm{os.getpid()}-{side}" for side in ("near", "far"))
    with ExitStack() as stack:
        for namespace in near, far:
            _ip(f"netns add {namespace}")
            stack.callback(_ip, f"netns delete {namespace}")
        _ip(f"-n {near} link add eth0 type veth peer name eth0 netns {far}")
        for number, namespace in enumerate((near, far), 1):
            _ip(f"-n {namespace} address add 10.77.0.{number}/24 dev eth0")
            _ip(f"-n {namespace} link set eth0 up")
            _ip(f"-n {namespace} link set lo up")
            limit = f"tbf rate {bytes_per_second:.0f}bps burst 256kb latency 5ms"
            _ip(f"netns exec {namespace} tc qdisc add dev eth0 root {limit}")
        agent = Path(stack.enter_context(TemporaryDirectory()), "ssh")
        agent.write_text(AGENT.format(namespace=far))
        agent.chmod(0o755)
        flags = f"--prtemca plm_ssh_agent {agent} --mca pml ob1 --mca btl tcp,sm,self".split()
        yield {
            "launcher": Launcher.find(ulfm=False, extra=flags),
            "hosts": ["10.77.0.1:8", "10.77.0.2:8"],
            "prefix": ["ip", "netns", "exec", near],
        }


def _ip(arguments: str) -> None:
    subprocess.run(["ip", *arguments.split()], check=True)

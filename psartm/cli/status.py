"""The command `status`, which reports on a run from the files in its folder."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from psartm.cli.display import COMPILING, duration, scores_line
from psartm.cli.parameters import AsJson
from psartm.storage.run_folder import RunFolder
from psartm.training.diagnosis import advice
from psartm.util.messages import say

SHOWN_TROUBLES = 5
SHOWN_WORKERS = 16
_ACTIVITY_NAMES = {"m_step": "M-step"}
_NOT_RUNNING: dict[str, Any] = {
    "pass_number": None,
    "progress": None,
    "seconds_left": None,
    "batches_per_second": None,
    "documents_per_second": None,
    "stalled_seconds": None,
    "compiling": False,
    "time_shares": {},
    "workers": [],
}


def status(run: Annotated[Path, Argument(metavar="RUN")], as_json: AsJson = False) -> None:
    facts = _summary(RunFolder(run))
    if as_json:
        say(json.dumps(facts, indent=1))
        return
    reason = facts["reason"] or f"rank 0 is process {facts['pid']} on {facts['host']}"
    lines = [f"{facts['state']}: {reason}"]
    if facts["scores"]:
        lines.append(f"pass {facts['passes']}: {scores_line(facts['scores'])}")
    if facts["checkpoint"]:
        lines.append("checkpoint {number}, written {time}".format(**facts["checkpoint"]))
    if facts["pass_number"]:
        lines += [*_pace(facts), *_workers(facts["workers"]), *facts["advice"]]
    lines += (f"{event['time']}: {event['message']}" for event in facts["troubles"])
    say("\n".join(lines))


def _summary(run: RunFolder) -> dict[str, Any]:
    record = run.status()
    events = run.events()
    last = {event["event"]: event for event in events}
    standing = _NOT_RUNNING | {"progress": 1.0 if record.state == "finished" else None}
    if record.state == "running" and (live := run.live()):
        # A job that hangs writes nothing, so the age of its report is time without progress too.
        age = datetime.now().astimezone() - datetime.fromisoformat(live.pop("time"))
        standing = live | {"stalled_seconds": live["stalled_seconds"] + max(0, age.total_seconds())}
    return {
        "state": record.state,
        "reason": record.reason,
        "host": record.host,
        "pid": record.pid,
        "started": record.started,
        "corpus": record.corpus,
        "passes": last.get("pass", {}).get("number", 0),
        "scores": last.get("pass", {}).get("scores"),
        "checkpoint": last.get("checkpoint"),
        "troubles": [event for event in events if event["event"] == "trouble"][-SHOWN_TROUBLES:],
        **standing,
        "advice": [] if standing["compiling"] else list(advice(standing)),
    }


def _pace(facts: dict[str, Any]) -> Iterator[str]:
    parts = [f"now in pass {facts['pass_number']}: {facts['progress']:.0%} done"]
    if facts["seconds_left"] is not None:
        parts.append(f"about {duration(facts['seconds_left'])} left in all")
        parts.append(f"{facts['documents_per_second']:,.0f} documents a second")
    yield ", ".join([*parts, f"last progress {duration(facts['stalled_seconds'])} ago"])
    if facts["compiling"]:
        yield COMPILING
    if shares := facts["time_shares"].items():
        named = (f"{_ACTIVITY_NAMES.get(key, key)} {share:.0%}" for key, share in shares)
        yield f"the workers' time: {', '.join(named)}"


def _workers(workers: list[dict[str, Any]]) -> Iterator[str]:
    if len(workers) > SHOWN_WORKERS:
        states = Counter(worker["state"] for worker in workers)
        yield f"workers: {', '.join(f'{n} {state}' for state, n in states.items())}"
        return
    for worker in workers:
        line = "  rank {rank} on {host}: {state}".format(**worker)
        if worker["batch_seconds"]:
            line += ", computing {computing:.0%}, {batch_seconds:.3g} s a batch".format(**worker)
        yield line

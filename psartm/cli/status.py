"""The command `status`, which reports on a run from the files in its folder."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from psartm.cli.display import scores_line
from psartm.cli.parameters import AsJson
from psartm.storage.run_folder import RunFolder
from psartm.util.messages import say

SHOWN_TROUBLES = 5


def status(run: Annotated[Path, Argument(metavar="RUN")], as_json: AsJson = False) -> None:
    """Say whether a run is running, interrupted, failed or finished, and how far it has come."""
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
    lines += (f"{event['time']}: {event['message']}" for event in facts["troubles"])
    say("\n".join(lines))


def _summary(run: RunFolder) -> dict[str, Any]:
    record, events = run.status(), run.events()
    last = {event["event"]: event for event in events}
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
    }

"""What `status` says of a running job."""

import subprocess
import sys
from pathlib import Path

import pytest

from psartm.protocol import messages as m
from psartm.protocol.effects import CompilingBegan
from psartm.protocol.monitor import Monitor
from psartm.protocol.options import ClusterOptions, Team
from psartm.protocol.roster import Roster
from psartm.training import start
from psartm.training.config import Config
from psartm.training.diagnosis import advice


def standing(batch_seconds, hindrance="waiting", updating=False, dead=()):
    """Ten seconds in which each worker computes for six, and 30 of 100 batches are done."""
    roster = Roster(ClusterOptions())
    monitor = Monitor(Team.in_order(1, len(batch_seconds)), roster)
    monitor.begin_pass(100, 0, 100)
    messages = [(m.Done(0, 0, 0, 10, 1), 5), (m.Done(0, 0, 10, 20, 1), 10)]
    for worker, seconds in enumerate(batch_seconds):
        roster.hear(worker, 1, True, 10)
        spent = {"computing": 6, hindrance: 4, "batches": 6 / seconds}
        messages.append((m.WorkerAlive(worker, 1, False, True, spent), 10))
    for message, now in messages:
        list(monitor.note(message, now, updating))
    for worker in dead:
        roster.mark_dead(worker, 10)
    _, own = monitor.report(2, 4, 11)
    return vars(own) | {"workers": [vars(worker) | {"host": "h"} for worker in own.workers]}


def test_speed_and_time_left_leave_out_the_start():
    facts = standing([1, 1])

    assert (facts["pass_number"], facts["progress"], facts["stalled_seconds"]) == (3, 0.3, 1)
    assert (facts["batches_per_second"], facts["seconds_left"]) == pytest.approx((4, 170 / 4))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"batch_seconds": [1, 3, 1]}, "up to 3.0 times as long on rank 2 on h"),
        ({"batch_seconds": [1, 1], "dead": [0]}, "Lost: rank 1 on h"),
        (
            {"batch_seconds": [1], "hindrance": "transfer"},
            "40% of the time, the workers wait for rows",
        ),
        ({"batch_seconds": [1], "updating": True}, "wait for the M-step"),
        ({"batch_seconds": [1]}, "have no batch"),
    ],
)
def test_a_straggler_or_a_bottleneck_is_named(arguments, said):
    lines = list(advice(standing(**arguments)))

    assert said in lines[0]
    assert not any(line.startswith("Straggler") for line in lines[1:])


def test_compiling_is_announced_once():
    monitor = Monitor(Team.in_order(1, 2), Roster(ClusterOptions()))

    events = [event for _ in range(3) for event in monitor.note(m.Compiling(), 0, False)]

    assert events == [CompilingBegan()]


def test_a_running_job_shows_its_workers_and_an_ended_one_none(psartm, corpus, tmp_path):
    said = []
    run = tmp_path / "run"

    def ask(_):
        said.extend([psartm("status", run, "--json").json, psartm("status", run).out])

    start.train(
        corpus, Config.of({}, {"model.n_topics": 2, "train.passes": 1}), folder=run, callbacks=[ask]
    )

    ended = psartm("status", run, "--json").json
    assert [worker["rank"] for worker in said[0]["workers"]] == [0]
    assert "now in pass 1" in said[1]
    assert (ended["progress"], ended["seconds_left"], ended["workers"]) == (1, None, [])
    assert ended.keys() == said[0].keys()


@pytest.mark.parametrize(("command", "answer"), [("--help", "Write phi"), ("status run", "pass 1")])
def test_a_quick_question_loads_no_numerical_library(psartm, command, answer):
    Path("a.vw").write_text("a cat dog\nb tax law\n")
    psartm("train a.vw -o run --topics 2 --passes 1")
    program = (
        "import sys, psartm.cli\n"
        "try: psartm.cli.main()\n"
        "finally: print('Loaded:', sys.modules.keys() & {'numba', 'numpy'})"
    )

    said = subprocess.check_output([sys.executable, "-c", program, *command.split()], text=True)

    assert answer in said
    assert said.endswith("Loaded: set()\n")

"""A restart for lost workers must save more time than it costs."""

from types import SimpleNamespace

import pytest

from psartm.storage.run_folder import RunFolder
from psartm.training.revival import Revival

# So a restart costs 20 s.
START_SECONDS = 10
WRITING_SECONDS = 5
LEASE_SECONDS = 60


def hosts(returned=()):
    return SimpleNamespace(
        present=["a", "b", "c"] if returned else [], returned=lambda: set(returned)
    )


def show(run, states, seconds_left):
    workers = [{"rank": rank, "state": state} for rank, state in enumerate(states, 1)]
    run.show({"seconds_left": seconds_left, "workers": workers})


@pytest.fixture
def run(tmp_path):
    return RunFolder(tmp_path)


@pytest.fixture
def revival(run):
    show(run, ["lost"], 1e6)  # The job before has left this report, which must not count.
    revival = Revival(run, LEASE_SECONDS)
    assert revival.reason(hosts(), age=1) is None
    show(run, ["starting"] * 4, None)
    assert revival.reason(hosts(), START_SECONDS) is None
    run.log("checkpoint", seconds=WRITING_SECONDS)
    return revival


@pytest.mark.parametrize(
    ("n_lost", "returned", "seconds_left", "age", "pays"),
    [
        (0, "", 1e6, 1e6, False),
        (1, "", 81, 1e6, True),
        (1, "", 79, 1e6, False),
        (2, "", 41, 1e6, True),
        (1, "", 1e6, 79, False),
        (1, "", None, 1e6, False),
        (0, "d", 81, 1e6, True),
        (0, "d", 79, 1e6, False),
    ],
)
def test_a_restart_must_save_its_cost(run, revival, n_lost, returned, seconds_left, age, pays):
    show(run, ["lost"] * n_lost + ["working"] * (4 - n_lost), seconds_left)

    assert bool(revival.reason(hosts(returned), age)) == pays


def test_a_worker_that_stays_late_counts_as_lost(run, revival):
    reasons = []
    for age, state in (1000, "late"), (1050, "idle"), (1070, "late"), (1140, "late"):
        show(run, [state, "working"], 1e6)
        reasons.append(revival.reason(hosts(), age))

    assert reasons == [None, None, None, "it pays to bring back 1 lost worker"]

"""Which ranks serve, when the user does not say."""

import pytest

from psartm.runtime.placement import Place
from psartm.training.config import Config
from psartm.training.job import Job
from psartm.training.plan import plan_of, ranks_for
from psartm.util.errors import ConfigError

GIB = 2**30


@pytest.fixture
def planned(corpus, monkeypatch):
    def planned(hosts, table=GIB, memory=256 * GIB, bound=False, settings=None):
        """`hosts` has the host of each rank. Each host has 32 cores."""
        job = Job(corpus, Config.of({}, settings or {}))
        monkeypatch.setattr(type(job.family), "first_bytes", table)
        here = Place.here()._replace(host_cores=32, memory=memory)
        cores = [frozenset([rank] if bound else range(32)) for rank in range(len(hosts))]
        places = [
            here._replace(host=host, cores=own, usable=len(own))
            for host, own in zip(hosts, cores, strict=True)
        ]
        return plan_of(job, places)

    return planned


@pytest.mark.parametrize(("hosts", "servers"), [("abcabc", [0, 1, 2]), ("aabbcc", [0, 2, 4])])
def test_each_host_with_two_ranks_gets_a_server_with_its_cores(planned, hosts, servers):
    plan = planned(hosts)

    assert (plan.team.servers, plan.threads) == (servers, [32] * 6)


@pytest.mark.parametrize(("cores", "ranks"), [(1, 2), (16, 2), (32, 3), (128, 9)])
def test_a_host_gets_a_server_and_a_worker_for_every_16_cores(cores, ranks):
    assert ranks_for(cores) == ranks


def test_a_host_keeps_its_only_worker(planned):
    assert planned("abca").team == ([0], [1, 2, 3])


def test_ranks_with_one_core_give_one_server_in_16(planned):
    plan = planned("a" * 32 + "b" * 32, table=GIB // 8, bound=True)

    assert (plan.team.servers, set(plan.threads)) == ([0, 1, 32, 33], {1})


def test_a_small_table_is_not_divided(planned):
    assert planned("abcabc", table=10**5).team.servers == [0]


def test_servers_are_added_until_the_table_fits(planned):
    assert planned("abcdefgh", table=10 * GIB, memory=24 * GIB).team.servers == [0, 1, 2, 3]
    with pytest.raises(ConfigError, match="more hosts"):
        planned("abcdefgh", table=20 * GIB, memory=24 * GIB)


def test_a_number_of_servers_means_the_first_ranks(planned):
    assert list(planned("aabbcc", settings={"cluster.servers": 2}).team.servers) == [0, 1]

"""The warm-up of a large corpus."""

import numpy as np
import pytest

from psartm.models import base
from psartm.models.options import Pace, TrainOptions
from psartm.protocol.schedule import Preluded, Schedule
from psartm.training.config import Config
from tests import planted
from tests.planted import fit


def sizes(n_batches, enough, **options):
    schedule = Schedule(TrainOptions(**options), np.ones(n_batches), 0, enough)
    passes = [schedule.windows(number) for number in range(1, 6)]
    for windows in passes:
        assert sorted(np.concatenate([w.batches for w in windows])) == list(range(n_batches))
    numbers = [window.number for windows in passes for window in windows]
    assert numbers == list(range(1, len(numbers) + 1))
    return [[len(window.batches) for window in windows] for windows in passes]


@pytest.mark.parametrize(
    ("n_batches", "warmup"),
    [
        (160, [[10] * 16] * 4),
        (1280, [[40] * 32] * 4),
        (2560, [[40] * 64] * 2),
        (20_000, [[40] * 128 + [14_880]]),
    ],
)
def test_a_warmup_makes_its_updates_from_bounded_windows(n_batches, warmup):
    assert sizes(n_batches, 40) == warmup + [[n_batches]] * (5 - len(warmup))


@pytest.mark.parametrize(("n_batches", "n_small"), [(1, 3), (40, 0), (40, 25), (20_000, 95)])
def test_a_prelude_has_its_windows_and_no_batch_is_in_two_at_once(n_batches, n_small):
    options = TrainOptions(schedule="detsync")
    masses = np.ones(n_batches)
    schedule = Preluded(options, masses, 1, 40, Pace(prelude=n_small))

    windows = schedule.windows(1) + schedule.windows(2)

    assert [window.number for window in windows] == list(range(1, len(windows) + 1))
    *small, whole = (window for window in windows if window.is_prelude)
    assert (len(small), len(whole.batches)) == (n_small, n_batches)
    assert all(len(window.batches) <= 40 for window in small)
    for window in windows:
        unseen = windows[window.reads : window.number - 1]
        assert not any(np.intersect1d(other.batches, window.batches).size for other in unseen)


def test_a_run_of_the_first_release_keeps_its_windows():
    stored = Config.of({}, {"train.warmup_passes": 4}).settings

    train = Config().continuing(stored).train

    assert sizes(2560, 40, warmup_passes=train.warmup_passes) == [[160] * 16] * 4 + [[2560]]


def test_the_rest_of_a_pass_weighs_as_much_as_its_share():
    schedule = Schedule(TrainOptions(), np.ones(20_000), 0, 40)
    *_, bounded, rest = schedule.windows(1)

    assert schedule.blend(bounded, 128, 1).decay == pytest.approx(1 - 128**-0.3)
    assert schedule.blend(rest, 129, 1)[:2] == pytest.approx((1 - 14_880 / 20_000, 1))


def test_a_large_corpus_finds_its_topics_in_few_passes(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "WINDOW_DOCUMENTS", 40)
    monkeypatch.setattr(base, "TOPIC_DOCUMENTS", 1)
    truth = planted.plant(documents=8000, length=40)

    with planted.corpus_of(tmp_path, planted.documents_of(truth), batch_size=40) as corpus:
        model = fit(corpus, Config.of({}, {"model.n_topics": 4, "cluster.threads": 1}))

    assert len(model.history) <= 5
    assert planted.match(planted.topics_of(model, 60), truth.topics)[0].min() > 0.99

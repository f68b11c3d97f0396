import resource
import signal
from contextlib import contextmanager

import numpy as np
import pytest

from psartm.storage.checkpoints import CheckpointFolder
from psartm.tables.table import dense
from psartm.util.errors import InputError, PsartmWarning


def save(folder, number, rows=4):
    pieces = [
        {("table", b): dense(np.full((rows, 3), number + b)) for b in (s, s + 3)} for s in range(3)
    ]
    receipts = [folder.write(number, server, own) for server, own in enumerate(pieces)]
    folder.commit(number, receipts, {"version": number})


@pytest.fixture
def folder(tmp_path):
    folder = CheckpointFolder(tmp_path / "checkpoints")
    for number in 1, 2, 3:
        save(folder, number)
    return folder


def test_the_last_two_are_kept_and_blocks_are_found_on_any_server(folder):
    newest = folder.newest()

    assert sorted(path.name for path in folder.path.iterdir()) == ["000002", "000003"]
    assert [block.values[0, 0] for block in newest.read("table", [5, 0, 1])] == [8, 3, 4]


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def cut(path):
    path.write_bytes(path.read_bytes()[:-9])


@pytest.mark.parametrize(
    ("name", "damage"),
    [(name, damage) for name in ("server-1.npz", "manifest.json") for damage in (flip, cut)]
    + [("server-2.npz", lambda path: path.unlink())],
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before_and_is_named(folder, name, damage):
    damage(folder.path / "000003" / name)

    with pytest.warns(PsartmWarning, match=f"000003/{name}"):
        assert folder.newest().number == 2

    damage(folder.path / "000002" / name)
    with pytest.raises(InputError, match=f"000002/{name}.*No checkpoint is whole"):
        folder.newest()


def test_files_without_a_manifest_are_no_checkpoint(folder):
    folder.write(4, 0, {("table", 0): dense(np.zeros((1, 3)))})

    assert folder.newest().number == 3


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_write_that_finds_no_room_costs_no_checkpoint(folder):
    with pytest.raises(OSError, match=r"000004/server-0\.npz"), files_limited_to(100_000):
        save(folder, 4, rows=50_000)

    assert folder.committed() == [3, 2]
    assert folder.newest().number == 3
    assert not list(folder.path.glob("000004/*"))

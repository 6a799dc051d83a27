"""Whatever happens to the cache costs time only."""

import errno
import fcntl
import os
import random
import signal
import time
from pathlib import Path

import pytest

import adnb
from adnb.cache import store, upkeep
from adnb.cache.claims import Claims
from adnb.incremental import artefacts, loading
from tests.incremental.notebook import counting_compiler, fork, statuses
from tests.sizes import size

pytestmark = pytest.mark.usefixtures("cache")

SOURCE = "def f(x: float) -> float:\n    return K * x * x\ng = grad(f)"


def build(k=1, **options):
    module = adnb.compile(SOURCE, constants={"K": k}, **options)
    assert module.g(3.0) == 6 * k
    return module


def race(count, target):
    start = fork.Barrier(count)
    processes = [fork.Process(target=lambda: (start.wait(), target())) for _ in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * count


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    # Children are forked with the passes already imported.
    build(cache_dir=tmp_path / "elsewhere")
    path, count = counting_compiler(tmp_path)
    monkeypatch.setenv("CC", path)
    return count


def test_racing_processes_compile_once(compiles):
    race(size(6, 32), build)
    assert compiles() == 1


@pytest.mark.parametrize("error", [None, errno.ENOLCK])
def test_racing_is_right_when_locks_do_nothing_or_fail(compiles, monkeypatch, error):
    def lockf(*_):
        if error:
            raise OSError(error, os.strerror(error))

    monkeypatch.setattr(fcntl, "lockf", lockf)
    race(size(3, 32), build)
    assert statuses(build()) == ["cached"] and upkeep.verify(store.Store())[1] == 0


def test_a_stuck_holder_of_a_claim_is_not_waited_for_forever(monkeypatch):
    monkeypatch.setattr(Claims, "take", lambda *_: False)
    monkeypatch.setattr(artefacts, "CLAIM_TIMEOUT_SECONDS", 0.05)
    assert statuses(build()) == ["compiled"]


def test_builders_killed_at_random_moments(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    build(-1)
    start = time.perf_counter()
    build(-2)
    duration, chance = time.perf_counter() - start, random.Random(0)
    for k in range(size(8, 200)):
        builder = fork.Process(target=build, args=(k,))
        builder.start()
        time.sleep(chance.uniform(0, 1.3 * duration))
        builder.kill()
        builder.join()
        assert builder.exitcode in (0, -signal.SIGKILL)
        build(k)
    assert upkeep.verify(store.Store())[1] == 0


@pytest.mark.parametrize("writes_before", range(4))
def test_a_builder_killed_just_before_each_rename(writes_before):
    def die_while_building():
        turns, replace = iter([False] * writes_before + [True]), os.replace
        os.replace = lambda *paths: os.kill(os.getpid(), signal.SIGKILL) if next(turns) else replace(*paths)
        build()

    builder = fork.Process(target=die_while_building)
    builder.start()
    builder.join()
    assert builder.exitcode == -signal.SIGKILL
    build()
    assert statuses(build()) == ["cached"]


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[: len(data) // 2], lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]],
    ids=["emptied", "truncated", "garbled"],
)
def test_each_file_damaged_in_turn(damage):
    loaded = build()
    for file in upkeep.entries(store.Store()):
        is_code = store.Store().read(file.key).label.startswith(artefacts.ARTEFACT_LABEL)
        Path(file.path).write_bytes(damage(Path(file.path).read_bytes()))
        assert loaded.g(1.0) == 2
        assert statuses(build()) == ["compiled" if is_code else "cached"]
        assert statuses(build()) == ["cached"]


def test_a_read_only_cache_serves_hits_and_survives_misses(monkeypatch, cache, recwarn):
    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    build()
    # Permissions would not stop root.
    for name in ("adnb.cache.store.open_private", "adnb.cache.claims.open_private", "os.utime"):
        monkeypatch.setattr(name, refuse)
    assert statuses(build()) == ["cached"] and not recwarn
    assert build(2).report[0].reason.endswith("not stored in the cache: Read-only file system")
    [warning] = recwarn
    assert f"cannot write its cache in {cache} (Read-only file system)" in str(warning.message)


def test_an_unusable_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(RuntimeWarning, match="cannot write its cache") as caught:
        assert statuses(build(cache_dir=tmp_path / "file" / "cache")) == ["compiled"]
    assert len(caught) == 1


def test_a_cache_too_small_for_anything(monkeypatch):
    monkeypatch.setenv("ADNB_CACHE_SIZE", "1")
    assert statuses(build()) == statuses(build()) == ["compiled"]


def test_a_folder_that_others_can_write_is_not_used(cache):
    build()
    cache.chmod(0o777)
    with pytest.warns(RuntimeWarning, match="another user can write"):
        assert statuses(build()) == ["compiled"]


def test_loading_where_there_is_no_proc(monkeypatch, tmp_path):
    monkeypatch.setattr(loading, "_DESCRIPTORS", str(tmp_path / "missing"))
    assert [module.g(1.0) for module in (build(1), build(2))] == [2, 4]

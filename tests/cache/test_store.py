"""The store: what is read is what was written, or nothing."""

import builtins
import errno
import os
import resource
import stat
from pathlib import Path

import pytest

from adnb.cache import settings, upkeep
from adnb.cache.store import Store, digest
from tests.sizes import size

pytestmark = pytest.mark.filterwarnings("ignore:adnb cannot write its cache")

KEY, OTHER = digest("one"), digest("two")


@pytest.fixture
def store(cache):
    store = Store()
    assert store.write(KEY, "label", b"some\nbytes")
    return store


def test_an_entry_comes_back(store):
    assert store.read(KEY) == ("label", b"some\nbytes")
    assert store.read(OTHER) is None


def test_every_truncation_and_every_changed_byte_is_a_miss(store):
    path = Path(store.path(KEY))
    sound = path.read_bytes()
    for k in range(len(sound)):
        for damaged in (sound[:k], sound[:k] + bytes([sound[k] ^ 1]) + sound[k + 1 :]):
            path.write_bytes(damaged)
            assert store.read(KEY) is None


def test_an_entry_under_another_name_is_a_miss(store):
    store.write(OTHER, "label", b"other")
    os.replace(store.path(KEY), store.path(OTHER))
    assert store.read(OTHER) is None


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_something_else_in_an_entrys_place_is_a_miss(store, make):
    os.unlink(store.path(KEY))
    make(store.path(KEY))
    assert store.read(KEY) is None
    store.write(KEY, "label", b"again")


def test_all_is_private_whatever_the_umask(cache):
    umask = os.umask(0)
    try:
        Store().write(KEY, "label", b"")
    finally:
        os.umask(umask)
    assert {stat.S_IMODE(path.stat().st_mode) for path in [cache, *cache.rglob("*")]} == {0o700, 0o600}


@pytest.mark.parametrize("levels_up", range(4))
def test_nothing_is_read_from_where_others_can_write(store, levels_up):
    path = Path(store.path(KEY))
    place = [path, *path.parents][levels_up]
    place.chmod(place.stat().st_mode | stat.S_IWOTH)
    assert store.read(KEY) is None
    assert store.write(KEY, "label", b"") == (place == path)


def test_which_owners_and_groups_are_trusted():
    def status(mode, owner=None):
        return os.stat_result((mode, 0, 0, 1, os.geteuid() if owner is None else owner, 54321, 0, 0, 0, 0))

    assert not settings.others_can_write(status(0o755))
    assert not settings.others_can_write(status(0o755, owner=0))
    assert settings.others_can_write(status(0o755, owner=54321))
    assert settings.others_can_write(status(0o775))


def test_a_full_disk_leaves_nothing_behind(store):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        written = store.write(OTHER, "label", bytes(1000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not written and store.trouble == os.strerror(errno.EFBIG)
    assert [path.name for path in Path(store.home).glob("*/*")] == [KEY]


def test_a_file_in_place_of_the_folder_is_harmless(cache):
    cache.write_text("mine")
    store = Store()
    assert not store.write(KEY, "label", b"") and store.read(KEY) is None
    assert upkeep.clear(store) == [] and cache.read_text() == "mine"


def test_a_hit_does_the_same_work_in_a_large_cache(store, monkeypatch):
    def work_of_a_hit():
        calls = []
        with monkeypatch.context() as patch:
            for module, name in [(builtins, "open"), *((os, name) for name in ("stat", "scandir", "listdir", "utime"))]:
                real = getattr(module, name)
                patch.setattr(module, name, lambda *a, real=real, **k: calls.append((real, a)) or real(*a, **k))
            assert store.read(KEY)
        return calls

    small = work_of_a_hit()
    for k in range(size(1000, 50_000)):
        store.write(digest(str(k)), "filler", b"")
    assert work_of_a_hit() == small
    assert not {os.scandir, os.listdir} & {function for function, _ in small}


@pytest.mark.parametrize(("text", "bytes"), [("2GB", 2e9), ("1.5 kb", 1500), ("1MiB", 2**20), ("7", 7), ("3G", 3e9)])
def test_sizes(monkeypatch, text, bytes):
    monkeypatch.setenv("ADNB_CACHE_SIZE", text)
    assert settings.size_limit() == bytes


def test_a_bad_size_names_the_variable(monkeypatch):
    monkeypatch.setenv("ADNB_CACHE_SIZE", "lots")
    with pytest.raises(ValueError, match="ADNB_CACHE_SIZE"):
        Store()

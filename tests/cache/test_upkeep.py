"""Eviction, verifying and clearing."""

import os
from pathlib import Path

from adnb.cache import upkeep
from adnb.cache.store import Store, digest


def fill(store, count, bytes=1000):
    keys = [digest(str(k)) for k in range(count)]
    for age, key in enumerate(keys):
        store.write(key, "label", b"x" * bytes)
        os.utime(store.path(key), (age, age))
    return keys


def test_pruning_keeps_what_was_used_last(cache):
    store = Store()
    keys = fill(store, 10)
    store.read(keys[0])
    store.limit = 4000
    upkeep.prune(store)
    assert {file.key for file in upkeep.entries(store)} == {keys[0], keys[8], keys[9]}


def test_writing_holds_the_cache_to_its_limit(cache, monkeypatch):
    monkeypatch.setenv("ADNB_CACHE_SIZE", "200KB")
    store = Store()
    for k in range(600):
        store.write(digest(str(k)), "label", bytes(1000))
        if k % 20 == 0:
            assert sum(file.size for file in upkeep.entries(store)) < 1.1 * store.limit
    assert len(upkeep.entries(store)) > 150


def test_pruning_removes_only_abandoned_temporary_files(cache):
    store = Store()
    [key] = fill(store, 1)
    old, new = (Path(f"{store.path(key)}.{digit * 16}.tmp") for digit in "01")
    old.touch(), new.touch()
    os.utime(old, (0, 0))
    upkeep.prune(store)
    assert new.exists() and not old.exists() and store.read(key)


def test_verifying_removes_damaged_entries(cache):
    store = Store()
    keys = fill(store, 3)
    Path(store.path(keys[1])).write_text("junk")
    assert upkeep.verify(store) == (2, 1)
    assert upkeep.verify(store) == (2, 0)


def test_clearing_and_pruning_a_home_folder_remove_only_our_files(tmp_path):
    store = Store(tmp_path)
    [key, *_] = fill(store, 5)
    theirs = [tmp_path / "thesis.tex", tmp_path / key[:2] / key, tmp_path / "elsewhere" / key]
    theirs += [Path(store.home, "notes.txt"), Path(store.path(key) + ".bak")]
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    Path(store.home, "00").symlink_to(tmp_path / "elsewhere")
    store.limit = 3000
    assert len(upkeep.prune(store)) + len(upkeep.clear(store)) == 5
    assert all(path.read_text() == "mine" for path in theirs)

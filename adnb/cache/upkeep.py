"""Walks the whole cache, to list, verify, prune or clear it. Files that adnb did not name are left alone."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from adnb.cache.claims import LOCK_FILE
from adnb.cache.store import KEY_LENGTH, Store

_SHARD = re.compile("[0-9a-f]{2}")
_FILE = re.compile(rf"([0-9a-f]{{{KEY_LENGTH}}})(\.[0-9a-f]{{16}}\.tmp)?")
# Pruning stops below the limit, which leaves room for what is written before the next measurement.
_PRUNED_FRACTION = 0.9
_ABANDONED_SECONDS = 3600


class File(NamedTuple):
    used: float
    size: int
    path: str
    key: str
    temporary: bool


def entries(store: Store) -> list[File]:
    """The published entries, most recently used first."""
    return sorted((file for file in _files(store) if not file.temporary), reverse=True)


def verify(store: Store) -> tuple[int, int]:
    """Removes the entries that could not be loaded. Returns how many were sound, and how many were not."""
    found = entries(store)
    bad = [file for file in found if store.read(file.key, touch=False) is None]
    _remove(bad)
    return len(found) - len(bad), len(bad)


def prune(store: Store) -> list[File]:
    """Removes what killed writers left, then the least recently used entries while the cache is over its limit."""
    files = sorted(_files(store))
    evicted = [file for file in files if file.temporary and file.used < time.time() - _ABANDONED_SECONDS]
    published = [file for file in files if not file.temporary]
    size = sum(file.size for file in published)
    if size > store.limit:
        for file in published:
            if size <= store.limit * _PRUNED_FRACTION:
                break
            evicted.append(file)
            size -= file.size
    return _remove(evicted)


def clear(store: Store) -> list[File]:
    removed = _remove(_files(store))
    with suppress(OSError):
        os.unlink(os.path.join(store.home, LOCK_FILE))
    for folder in [*_shards(store), store.home]:
        with suppress(OSError):
            os.rmdir(folder)
    return removed


def _remove(files: Iterable[File]) -> list[File]:
    removed = []
    for file in files:
        with suppress(OSError):
            os.unlink(file.path)
            removed.append(file)
    return removed


def _children(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as children:
            return list(children)
    except OSError:
        return []


def _shards(store: Store) -> list[str]:
    return [child.path for child in _children(store.home) if _SHARD.fullmatch(child.name) and not child.is_symlink()]


def _files(store: Store) -> Iterator[File]:
    for shard in _shards(store):
        for child in _children(shard):
            if match := _FILE.fullmatch(child.name):
                with suppress(OSError):
                    status = child.stat(follow_symlinks=False)
                    yield File(status.st_mtime, status.st_size, child.path, match[1], bool(match[2]))

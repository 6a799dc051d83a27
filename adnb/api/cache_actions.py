"""The actions of `adnb cache` and `%loma_cache`. Each returns the text to show."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from adnb.cache import upkeep
from adnb.cache.settings import format_size
from adnb.cache.store import Store
from adnb.incremental.report import text_table


def _info(store: Store) -> str:
    rows = [
        ("folder", store.folder),
        ("holds", _amount(upkeep.entries(store))),
        ("limit", format_size(store.limit)),
    ]
    if place := store.unsafe_place():
        rows.append(("not in use", f"another user can write {place}"))
    return text_table(rows)


def _list(store: Store) -> str:
    rows = [("last used", "size", "file", "contents")]
    for file in upkeep.entries(store):
        entry = store.read(file.key, touch=False)
        used = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(file.used))
        rows.append((used, format_size(file.size), file.key[:8], entry.label if entry else "(damaged)"))
    return text_table(rows) if len(rows) > 1 else "the cache is empty"


def _verify(store: Store) -> str:
    if place := store.unsafe_place():
        return f"nothing can be verified, because another user can write {place}"
    sound, bad = upkeep.verify(store)
    return f"{sound:,} sound, {bad:,} damaged"


def _prune(store: Store) -> str:
    return f"removed {_amount(upkeep.prune(store))}"


def _clear(store: Store) -> str:
    return f"removed {_amount(upkeep.clear(store))}"


def _amount(files: Sequence[upkeep.File]) -> str:
    return f"{len(files):,} {'entry' if len(files) == 1 else 'entries'}, {format_size(sum(f.size for f in files))}"


ACTIONS: dict[str, Callable[[Store], str]] = {
    "info": _info,
    "list": _list,
    "verify": _verify,
    "prune": _prune,
    "clear": _clear,
}

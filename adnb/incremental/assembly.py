"""Puts one artefact together: it takes from the cache the pieces that are there, and has the others compiled.

Starting a C compiler takes as long as compiling a small piece, so several go into one object file, a *bundle*. The
cache has an entry for each bundle, and one for each piece that names its bundle. The loss of either is a miss.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from adnb.cache.store import Store, digest
from adnb.incremental.report import Effort
from adnb.language.target import Piece, Translation, constants_symbol
from adnb.toolchain.jobs import Jobs

_SHARE_CHARACTERS = 12_000
"""The least C that is worth a compiler of its own."""


class _Contents(NamedTuple):
    """Of a bundle."""

    symbols: list[str]
    libraries: list[str]


class Assembly:
    def __init__(self, name: str, store: Store, jobs: Jobs, toolchain_key: str) -> None:
        """`toolchain_key` covers all that decides a piece's machine code, apart from its text."""
        self._store, self._jobs, self._toolchain_key = store, jobs, toolchain_key
        self._job = jobs.open(name)
        self._started = time.perf_counter()
        self._skipped_passes = False
        self._symbols: set[str] = set()
        self._reused: list[_Contents] = []
        self._in_reused: set[str] = set()
        self._compiled: dict[str, _Contents] = {}
        """By the path of the object file."""
        self._hot: list[Piece] = []
        self._cold: list[Piece] = []

    def take(self, piece: Piece) -> None:
        self._symbols.add(piece.symbol)
        if self._reuse(piece.symbol):
            return
        (self._cold if piece.is_cold else self._hot).append(piece)
        # One core is ours, to write the next piece.
        if _length(self._hot) >= _SHARE_CHARACTERS and self._jobs.busy < self._jobs.cores - 1:
            self._compile(self._hot)
            self._hot = []

    def take_cached(self, symbols: Sequence[str]) -> bool:
        """Takes pieces that were not written again, if the cache has them all."""
        self._skipped_passes = all(map(self._reuse, symbols))
        if self._skipped_passes:
            self._symbols.update(symbols)
        return self._skipped_passes

    def finish(self, translation: Translation, then: Callable[[bytes, Effort], None]) -> None:
        """Starts what is left. `then` is given the shared library, from a later call of `Jobs.open` or `Jobs.wait`."""
        translated, jobs = time.perf_counter(), self._jobs
        count = min(jobs.cores, len(self._hot), max(1, _length(self._hot) // _SHARE_CHARACTERS))
        # The linker may ask for the constants of the pieces that it drops.
        spare = [f"const char {constants_symbol(each)} = 0;" for each in sorted(self._in_reused - self._symbols)]
        for share in filter(None, [*_partition(self._hot, count), self._cold]):
            self._compile(share)
        jobs.compile(self._job, "\n".join([translation.ties, *spare]))
        libraries = [name for each in (*self._reused, *self._compiled.values()) for name in each.libraries]

        def linked(code: bytes) -> None:
            linking = self._job.link_started
            seconds = translated - self._started, linking - translated, time.perf_counter() - linking
            self._publish()
            compiled = sum(len(each.symbols) for each in self._compiled.values())
            then(code, Effort(len(self._symbols), len(self._symbols) - compiled, self._skipped_passes, *seconds))

        jobs.link(self._job, list(dict.fromkeys([*libraries, *translation.libraries])), linked)

    def _key(self, *symbols: str) -> str:
        return digest(repr((self._toolchain_key, *symbols)))

    def _reuse(self, symbol: str) -> bool:
        if symbol in self._in_reused:
            return True
        pointer = self._store.read(self._key(symbol))
        bundle = pointer and self._store.read(pointer.data.decode())
        if not bundle:
            return False
        line, _, code = bundle.data.partition(b"\n")
        self._reused.append(contents := _Contents(*json.loads(line)))
        self._in_reused.update(contents.symbols)
        self._jobs.add_object(self._job, code)
        return True

    def _compile(self, pieces: Sequence[Piece]) -> None:
        preamble = dict.fromkeys(text for piece in pieces for text in piece.preamble)
        text = "\n".join([*preamble, *(piece.text for piece in pieces)])
        path = self._jobs.compile(self._job, text, optimise=not pieces[0].is_cold)
        libraries = dict.fromkeys(name for piece in pieces for name in piece.libraries)
        self._compiled[path] = _Contents([piece.symbol for piece in pieces], list(libraries))

    def _publish(self) -> None:
        """Only after linking, which shows that the object files are sound."""
        name = self._job.name
        for path, contents in self._compiled.items():
            key = self._key("bundle", *contents.symbols)
            data = json.dumps(contents).encode() + b"\n" + Path(path).read_bytes()
            if self._store.write(key, f"bundle of {name}", data):
                for symbol in contents.symbols:
                    self._store.write(self._key(symbol), f"piece of {name}", key.encode())


def _length(pieces: Sequence[Piece]) -> int:
    return sum(len(piece.text) for piece in pieces)


def _partition(pieces: Sequence[Piece], count: int) -> list[list[Piece]]:
    """Splits `pieces` into `count` groups of about the same total length."""
    shares: list[list[Piece]] = [[] for _ in range(count)]
    for piece in sorted(pieces, key=lambda piece: -len(piece.text)):
        min(shares, key=_length).append(piece)
    return shares

"""The C extension, whose source is in native/."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from adnb.runtime.reports import Reporter
from adnb.runtime.shortcuts import LeafDescription, Shortcut

ffi: Any
lib: Any

class Entry:
    """The function at `address`, which stays loaded as long as `library` lives."""

    def __new__(
        cls,
        library: object,
        address: int,
        recursive: bool,
        capped: bool,
        speculative: bool,
        reporter: Reporter,
        parameters: tuple[LeafDescription, ...],
        results: tuple[LeafDescription, ...],
        /,
    ) -> Entry: ...
    def run(self, *leaves: object) -> tuple[Any, ...]:
        """Takes and gives a number or an array for each leaf. It trusts their shapes, strides and alignment."""

class Dispatcher:
    """When called, it tries `_shortcut`, `_shortcuts`, and then `self._call_in_full(arguments, keywords or None)`."""

    _guards: tuple[tuple[Any, ...], ...]
    """Unless these hold, no shortcut is tried."""
    @property
    def _shortcut(self) -> Shortcut | None:
        """The one that was taken last."""

    @property
    def _shortcuts(self) -> tuple[Shortcut, ...]: ...
    @property
    def _epoch(self) -> int:
        """Read it before looking for a shortcut, so that one which another thread has made stale is not kept."""

    def _keep_shortcuts(self, epoch: int, latest: Shortcut | None, all: tuple[Shortcut, ...] = ..., /) -> None:
        """Does nothing if the shortcuts have been dropped since `epoch`."""

    def _drop_shortcuts(self) -> None: ...
    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any: ...

class Stretched(Exception):
    """A call broke the assumption of `Written.unstretched`. Users never see it."""

class Bufferless:
    """A base class that hides the buffer protocol of the bases after it."""

class Member:
    """An attribute that holds any object, and mirrors a number at `offset` in the memory of its `structure`.

    A number that something else has written there replaces the object. For a struct or an array, that raises.
    """

    def __new__(cls, structure: type, name: str, dtype: np.dtype[Any], offset: int, /) -> Member: ...

def guards_hold(guards: tuple[tuple[Any, ...], ...], /) -> bool:
    """Whether Python's objects are as they were: see guards.py."""

def extent(array: NDArray[Any], /) -> tuple[int, int]:
    """The addresses [low, high) between which the cells lie."""

def describe(array: NDArray[Any], /) -> bytes:
    """The words of a buffer that has no owner."""

def adopt(words: bytes, dtype: np.dtype[Any], share: bool, /) -> NDArray[Any]:
    """An array on a buffer's block, or a copy if it has none. It adds a reference if `share`, and else takes one."""

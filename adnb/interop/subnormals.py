"""XLA's threads flush tiny numbers to zero. So would a function called there, and any worker that it starts."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

_PROCESS = ctypes.PyDLL(None)
# Larger than any platform's `fenv_t`.
_Environment = ctypes.c_uint64 * 32


def _current() -> object:
    _PROCESS.fegetenv(environment := _Environment())
    return environment


_DEFAULT = _current()


@contextmanager
def default_float_environment() -> Iterator[None]:
    """The floating-point settings of the thread that imported this."""
    theirs = _current()
    _PROCESS.fesetenv(_DEFAULT)
    try:
        yield
    finally:
        _PROCESS.fesetenv(theirs)

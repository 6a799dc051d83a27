"""XLA's threads flush subnormals to zero, which a call made there, and the threads that it starts, would inherit."""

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
    """Switches to the floating-point environment of the thread that imported this module."""
    theirs = _current()
    _PROCESS.fesetenv(_DEFAULT)
    try:
        yield
    finally:
        _PROCESS.fesetenv(theirs)

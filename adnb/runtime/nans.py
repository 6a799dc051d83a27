"""Follows the tag of a NaN or an infinity back to the event that made it: see native/nans.c."""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from adnb.language.source import Site
from adnb.runtime._native import ffi, lib
from adnb.runtime.tracebacks import site_of

# As in abi.h.
_MARK_SHIFT, _DIGIT_BITS = 47, 18
_MARKED = {0xFFF9: math.nan, 0xFFFA: math.inf, 0xFFFB: -math.inf}


class Scope(NamedTuple):
    """A loop or a call that was running."""

    site: Site | None
    is_call: bool
    iteration: int
    variables: dict[str, int]
    """The first int that the loop's body assigns, if there is one."""


class Event(NamedTuple):
    step: Literal["operation", "routine", "read", "constant"]
    """A "routine" is linear algebra or a Python function. A "read" is of a number that came from outside."""
    name: str
    """That of the primitive, the routine, or what was read."""
    site: Site | None
    is_derivative: bool
    is_narrow: bool
    result: float
    operands: list[float]
    """With their tags. For a read they are its indices, and for a routine the first NaN and infinity given to it."""
    scopes: list[Scope]
    number: int


def _bits(x: float) -> int:
    return int.from_bytes(struct.pack("<d", x), "little")


def is_tagged(x: float) -> bool:
    return _bits(x) >> _MARK_SHIFT & 0xFFFF in _MARKED


def untagged(x: float) -> float:
    return _MARKED.get(_bits(x) >> _MARK_SHIFT & 0xFFFF, x)


def first_of_each_kind(array: NDArray[Any], only_tagged: bool) -> list[tuple[Any, ...]]:
    """The indices of the first NaN and the first infinity, for each mark."""
    places = np.flatnonzero(~np.isfinite(array))
    marks = np.ravel(array)[places].astype(np.float64).view(np.uint64) >> _MARK_SHIFT & 0xFFFF
    kinds, firsts = np.unique(marks, return_index=True)
    firsts = firsts[np.isin(kinds, list(_MARKED)) | (not only_tagged)]
    return [np.unravel_index(place, array.shape) for place in places[np.sort(firsts)]]


class Tracer:
    """`call` runs a build for `find_nan`, and has to do just the same each time."""

    def __init__(self, call: Callable[[], Any]) -> None:
        self._call = call

    def run(self, shift: int = 0) -> Any:
        lib.adnb_watch_events(shift, -1)
        return self._call()

    def origin(self, tagged: float, again: Callable[[int], float]) -> Event:
        """`tagged` is from the latest run. `again(shift)` gives the same number from another."""
        number = _digit(tagged)
        for shift in range(_DIGIT_BITS, (lib.adnb_event_count() - 1).bit_length(), _DIGIT_BITS):
            number |= _digit(again(shift)) << shift
        return self._event(number, 0)

    def origin_of_operand(self, event: Event, position: int) -> Event:
        again = partial(self._event, event.number)
        return self.origin(event.operands[position], lambda shift: again(shift).operands[position])

    def last_before(self, error: type[Exception]) -> Event | None:
        """For a run that has ended in an error, which such a number may have caused."""
        count = lib.adnb_event_count()
        return self._event(count - 1, 0, error) if count else None

    def _event(self, number: int, shift: int, *expected: type[Exception]) -> Event:
        found = lib.adnb_watch_events(shift, number)
        with suppress(*expected):
            self._call()
        if not found.site:
            raise RuntimeError("find_nan calls the function several times, and it did not do the same each time")
        fields = json.loads(ffi.string(found.site))
        return Event(
            fields["step"],
            fields["name"],
            site_of(fields),
            fields["is_derivative"],
            "f" in fields["values"],
            untagged(found.result),
            list(found.operands[0 : found.count]),
            [_scope(each) for each in found.scopes[0 : found.depth]],
            number,
        )


def _digit(tagged: float) -> int:
    return _bits(tagged) >> (_MARK_SHIFT - _DIGIT_BITS) & ((1 << _DIGIT_BITS) - 1)


def _scope(scope: Any) -> Scope:
    fields = json.loads(ffi.string(scope.site))
    variables = {fields["variable"]: scope.variable} if fields["variable"] else {}
    return Scope(site_of(fields), fields["step"] == "call", scope.index, variables)

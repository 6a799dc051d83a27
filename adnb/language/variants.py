"""Which artefact of a function serves a call, and which lengths of the arguments are constants of it.

A length from 1 to `SHORT` is a constant if it is a later axis of an array that has a longer one, as the 3 of an
`(n, 3)`, or if it sizes an array that a loop allocates. So the choice depends on the shapes alone.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from adnb.language.layout import Buffer, Leaf, arrays_around
from adnb.language.recipes import Axis, FixedLength
from adnb.language.signatures import Signature
from adnb.language.types import Scalar

SHORT = 8
SMALL = 128
"""A call with no longer axis may be a trial run, which has to fill the cache for larger ones."""

Shape = tuple[int, ...]
_ANY, _SHORT, _LONG = (0, sys.maxsize), (1, SHORT), (SHORT + 1, sys.maxsize)


class Variant(NamedTuple):
    """All that tells the artefacts of one handle apart: see docs/cache.md."""

    ragged: tuple[int, ...] = ()
    """The `origin`s of the parameters that are given unequal rows."""
    lengths: tuple[FixedLength, ...] = ()
    aliased: bool = False
    guarded: bool = False
    stretched: bool = False
    recomputing: bool = False


class Choice(NamedTuple):
    lengths: tuple[FixedLength, ...]
    bounds: tuple[int, ...]
    """A lowest and a highest length for each axis of each leaf. Any call within them gets the same `lengths`."""


class _ArrayLeaf(NamedTuple):
    place: int
    """Among the leaves of all the parameters."""
    declared: tuple[int | None, ...]
    source: tuple[int, int] | None
    """The parameter of the source function, and the leaf of that, which has this one's shape."""
    batch_axes: tuple[int, ...]
    """Those that it has besides, under `vmap`."""


class LengthChooser:
    """`scratch_axes` may have to analyse the function, so it is called only once a call needs it."""

    def __init__(self, signature: Signature, source: Signature, scratch_axes: Callable[[], Collection[Axis]]) -> None:
        self._arrays = list(_array_leaves(signature, source))
        self._find_scratch = scratch_axes
        self._scratch: Collection[Axis] | None = None

    def choose(self, shapes: Sequence[Shape]) -> Choice:
        """`shapes` has one for each leaf of the parameters."""
        fixed: list[FixedLength] = []
        bounds: list[int] = []
        for place, declared, source, batch_axes in self._arrays:
            shape = shapes[place]
            for axis, known in enumerate(declared):
                own = axis - sum(each < axis for each in batch_axes)
                if known is not None:
                    bounds += known, known
                elif source is None or len(shape) != len(declared):
                    bounds += _ANY
                elif axis in batch_axes:
                    bounds += _LONG if shape[axis] > SHORT else (0, SHORT)
                elif 1 <= (n := shape[axis]) <= SHORT and (
                    ((axis or batch_axes) and max(shape) > SHORT) or self._is_scratch((*source, own))
                ):
                    fixed.append((*source, own, n))
                    bounds += n, n
                elif len(shape) == 1 and self._scratch is not None and (*source, 0) not in self._scratch:
                    bounds += _ANY
                else:
                    bounds += _LONG if n > SHORT else _SHORT if n else (0, 0)
        return Choice(tuple(sorted(fixed)), tuple(bounds))

    def _is_scratch(self, axis: Axis) -> bool:
        if self._scratch is None:
            self._scratch = self._find_scratch()
        return axis in self._scratch


def is_small(shapes: Sequence[Shape]) -> bool:
    return all(length <= SMALL for shape in shapes for length in shape)


def _array_leaves(signature: Signature, source: Signature) -> Iterator[_ArrayLeaf]:
    """Of the parameters with one origin, the first is the input itself, and the rest are tangents and adjoints."""
    place, taken = 0, set[tuple[int, int]]()
    for parameter in signature.parameters:
        origin = parameter.origin
        originals = [] if origin is None else source.parameters[origin].leaves
        by_path = {leaf.path: (origin, k) for k, leaf in enumerate(originals) if origin is not None and _is_dense(leaf)}
        for k, leaf in enumerate(parameter.leaves):
            if isinstance(leaf.type, Buffer) and leaf.type.rank:
                path, batch_axes = leaf.path, parameter.batch_axes[k] if parameter.batch_axes else ()
                item = Buffer(leaf.type.element, leaf.type.rank - len(batch_axes))
                while path not in by_path and path[-1:] == ("val",):  # `fwd_diff` makes each float a pair.
                    path = path[:-1]
                match = by_path.get(path)
                if match and match not in taken and originals[match[1]].type == item:
                    taken.add(match)
                else:
                    match = None
                declared = tuple(array.length for array in arrays_around(parameter.type, leaf))
                yield _ArrayLeaf(place, declared, match, batch_axes)
            place += 1


def _is_dense(leaf: Leaf) -> bool:
    return isinstance(leaf.type, Buffer) and isinstance(leaf.type.element, Scalar)

"""The shapes of a flat function's outputs, for when a library wants them without a call."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from adnb.interop.flat import FlatFunction, Shape, batch_shape, item_shapes
from adnb.runtime.shapes import Number

ADVICE = (
    "for `jax.jit`, pass any number that decides a shape as a static argument, or say what the result looks like, "
    "as in `to_jax(f, result_like=lambda a, b: b)`"
)


def fixed_shapes(flat: FlatFunction) -> tuple[Shape, ...] | None:
    shapes = tuple(tuple(length for length in port.lengths if length is not None) for port in flat.results)
    return shapes if all(None not in port.lengths for port in flat.results) else None


def output_shapes(
    flat: FlatFunction,
    inputs: Sequence[Any],
    depth: int,
    results: Sequence[Shape] | None,
    known: tuple[Number | None, ...],
) -> list[Shape]:
    """If the shapes of the `results` are None, they are inferred. `known` has the scalar inputs that are not traced."""
    shapes, batch = item_shapes(inputs, depth), batch_shape(inputs, depth)
    outs = (shape for shape, port in zip(shapes, flat.inputs, strict=True) if port.is_out)
    return [batch + shape for shape in (*(_inferred(flat, shapes, known) if results is None else results), *outs)]


@lru_cache(maxsize=256)
def _inferred(flat: FlatFunction, shapes: tuple[Shape, ...], known: tuple[Number | None, ...]) -> tuple[Shape, ...]:
    found = []
    for port, lengths in zip(flat.results, flat.function.result_shapes(shapes, known), strict=True):
        shape = [length if fixed is None else fixed for fixed, length in zip(port.lengths, lengths, strict=True)]
        if None in shape:
            raise ValueError(f"{flat.name}(): the shape of {port.name} is not known before the call; {ADVICE}")
        found.append(tuple(length for length in shape if length is not None))
    return tuple(found)

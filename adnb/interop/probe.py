"""Finds the shapes of a function's results where its types do not fix them, by running it on made-up numbers."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import lru_cache
from typing import Any

import numpy as np

from adnb.interop.flat import Flat, Port, Shape, batch_shape, item_shapes
from adnb.runtime.shapes import Cells, Number

ADVICE = (
    "pass any number that decides a shape as a static argument, or say what the result looks like, as in "
    "`to_jax(f, result_like=lambda a, b: b)`"
)


def fixed_shapes(flat: Flat) -> tuple[Shape, ...] | None:
    shapes = tuple(tuple(length for length in port.lengths if length is not None) for port in flat.results)
    return shapes if all(None not in port.lengths for port in flat.results) else None


def output_shapes(
    flat: Flat, inputs: Sequence[Any], depth: int, results: Sequence[Shape] | None, known: tuple[Number | None, ...]
) -> list[Shape]:
    """If the shapes of the `results` are None, they are probed. `known` has the scalar inputs that are not traced."""
    shapes, batch = item_shapes(inputs, depth), batch_shape(inputs, depth)
    outs = (shape for shape, port in zip(shapes, flat.inputs, strict=True) if port.is_out)
    return [batch + shape for shape in (*(_probed(flat, shapes, known) if results is None else results), *outs)]


@lru_cache(maxsize=256)
def _probed(flat: Flat, shapes: tuple[Shape, ...], known: tuple[Number | None, ...]) -> tuple[Shape, ...]:
    arrays = [
        _stand_in(port, shape) if value is None else np.array(value)
        for port, shape, value in zip(flat.inputs, shapes, known, strict=True)
    ]
    flat.build()
    try:
        with redirect_stdout(io.StringIO()):
            outputs = flat.run(arrays)
    except Exception as error:
        raise ValueError(
            f"`{flat.name}` was run on made-up numbers to find the shape of its result, and raised "
            f"{type(error).__name__}: {error}. If the shapes of its arguments are right, {ADVICE}"
        ) from error
    return tuple(output.shape for output in outputs[: len(flat.results)])


def _stand_in(port: Port, shape: Shape) -> Cells:
    """Numbers that most functions accept: valid indices and counts, distinct fractions, positive definite matrices."""
    if not port.is_float:
        return np.full(shape, 0 if shape else 1, port.dtype)
    if len(shape) > 1 and shape[-1] == shape[-2]:
        return np.broadcast_to(np.eye(shape[-1]) / 2 + 0.25, shape)
    return np.linspace(0.25, 0.75, math.prod(shape)).reshape(shape)

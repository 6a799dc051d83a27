"""Finds the shapes of a function's results where its types do not fix them, by running it on made-up numbers."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from contextlib import redirect_stdout

import numpy as np

from adnb.interop.flat import Flat, Port, Shape
from adnb.runtime.shapes import Cells, Number

ADVICE = (
    "pass any number that decides a shape as a static argument, or say what the result looks like, as in "
    "`to_jax(f, result_like=lambda a, b: b)`"
)


def fixed_shapes(flat: Flat) -> tuple[Shape, ...] | None:
    shapes = tuple(tuple(length for length in port.lengths if length is not None) for port in flat.results)
    return shapes if all(None not in port.lengths for port in flat.results) else None


def probed_shapes(flat: Flat, shapes: Sequence[Shape], known: Sequence[Number | None]) -> tuple[Shape, ...]:
    """`known` has the value of each scalar input that is not being traced."""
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

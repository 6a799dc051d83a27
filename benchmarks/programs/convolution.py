"""The squared misfit of an image under a square filter, where the filter lies wholly inside the image."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

SIDE = 512


def arguments(random: np.random.Generator, taps: int) -> Arguments:
    return tuple(random.normal(size=(side, side)) for side in (SIDE, taps, SIDE - taps + 1))


def in_jax(image: Any, weights: Any, target: Any) -> Any:
    from jax.scipy.signal import correlate

    return ((correlate(image, weights, mode="valid") - target) ** 2).sum()


PROGRAM = Program("convolution", 5, f"taps a side, on {SIDE} × {SIDE}", arguments, (in_jax,), wrt=(0, 1))

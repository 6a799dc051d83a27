"""Blind deconvolution in float32: the misfit of a blurred image, by the image and by the blur."""

from math import isqrt
from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

TAPS = 5


def arguments(random: np.random.Generator, pixels: int) -> Arguments:
    sides = isqrt(pixels) + TAPS - 1, TAPS, isqrt(pixels)
    return tuple(random.standard_normal((side, side), np.float32) for side in sides)


def by_correlation(image: Any, kernel: Any, seen: Any) -> Any:
    from jax.scipy.signal import correlate

    return ((correlate(image, kernel, mode="valid") - seen) ** 2).sum()


def by_shifts(image: Any, kernel: Any, seen: Any) -> Any:
    side = len(seen)
    blurred = sum(kernel[a, b] * image[a : a + side, b : b + side] for a, b in np.ndindex(kernel.shape))
    return ((blurred - seen) ** 2).sum()


PROGRAM = Program("deblur", 500_000, "pixels", arguments, (by_correlation, by_shifts), wrt=(0, 1), small=1_600)

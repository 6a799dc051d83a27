"""The squared error of one rectified convolutional layer on a signal of several channels."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

OUTPUTS, CHANNELS, TAPS = 8, 4, 9


def arguments(random: np.random.Generator, samples: int) -> Arguments:
    parameters = random.normal(scale=0.2, size=(OUTPUTS, CHANNELS, TAPS)), random.normal(size=OUTPUTS)
    return *parameters, random.normal(size=(CHANNELS, samples + TAPS - 1)), random.uniform(size=(OUTPUTS, samples))


def misfit(filtered: Any, b: Any, target: Any) -> Any:
    import jax

    return ((jax.nn.relu(filtered + b[:, None]) - target) ** 2).sum()


def by_convolution(w: Any, b: Any, signal: Any, target: Any) -> Any:
    import jax

    return misfit(jax.lax.conv(signal[None], w, (1,), "VALID")[0], b, target)


def by_windows(w: Any, b: Any, signal: Any, target: Any) -> Any:
    import jax.numpy as jnp

    windows = jnp.stack([signal[:, k : k + target.shape[1]] for k in range(TAPS)], axis=1)
    return misfit(jnp.tensordot(w, windows), b, target)


PROGRAM = Program("filter_bank", 40_000, "samples", arguments, (by_convolution, by_windows), wrt=(0, 1), small=100)

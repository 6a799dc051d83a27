"""The contrast of independent component analysis, with a penalty that keeps the rows orthonormal, in float32."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

SOURCES, ELECTRODES = 14, 21


def arguments(random: np.random.Generator, samples: int) -> Arguments:
    w = random.normal(scale=ELECTRODES**-0.5, size=(SOURCES, ELECTRODES))
    return w.astype(np.float32), random.laplace(size=(samples, ELECTRODES)).astype(np.float32)


def in_jax(w: Any, recording: Any) -> Any:
    import jax.numpy as jnp

    penalty = ((w @ w.T - jnp.eye(len(w), dtype=w.dtype)) ** 2).sum()
    return jnp.log(jnp.cosh(recording @ w.T)).sum() / len(recording) + 0.1 * penalty


PROGRAM = Program("unmixing", 25_000, f"samples of {ELECTRODES}", arguments, (in_jax,), small=16)

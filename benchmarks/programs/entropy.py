"""Shannon's entropy, in bits, of the part of a power spectrum that stands above the noise."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, bins: int) -> Arguments:
    return random.exponential(size=bins), 0.1


def in_jax(spectrum: Any, noise: Any) -> Any:
    import jax.numpy as jnp

    kept = jnp.where(spectrum > noise, spectrum, 0.0)
    return (jnp.log(kept.sum()) - kept @ jnp.log(spectrum) / kept.sum()) / np.log(2.0)


PROGRAM = Program("entropy", 800_000, "bins", arguments, (in_jax,), small=1_000)

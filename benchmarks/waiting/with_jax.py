from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np


def start(cache: str) -> None:
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_compilation_cache_dir", cache)
    # By default it keeps only what took a second to compile.
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def define(x: np.ndarray) -> tuple[np.ndarray, Callable[[], object]]:
    def loss(x: jax.Array) -> jax.Array:
        y = jnp.where(x > 0.0, x * jnp.sin(x), jnp.exp(x) - 1.0)
        return jnp.sum(1.25 * y * y)

    gradient, placed = jax.jit(jax.grad(loss)), jax.device_put(x)
    return np.asarray(gradient(placed)), lambda: gradient(placed).block_until_ready()

import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "arrays", "pixels"


def inputs(scale=1.0):
    g = np.random.default_rng(306)
    n, k = max(2, round(128 * scale**0.5)), np.arange(-3.0, 4)
    x = np.linspace(0, 12, 2 * n + 6)
    log_image = 2 + np.outer(np.sin(x), np.cos(1.3 * x)) + 0.1 * g.standard_normal((len(x), len(x)))
    return (
        log_image,
        -(k[:, None] ** 2 + k**2) / 5 + 0.1 * g.standard_normal((7, 7)),
        g.poisson(35, (n, n)).astype(float),
        0.5,
        0.02,
    )


def in_jax(log_image, log_kernel, counts, dark, smoothing):
    image, kernel = jnp.exp(log_image), jnp.pad(jax.nn.softmax(log_kernel, axis=None), 1)
    kernel = (
        kernel[1:, 1:] + kernel[1:, :-1] + kernel[:-1, 1:] + kernel[:-1, :-1]
    )  # the binning, folded into the kernel
    expected = jax.lax.conv(image[None, None], kernel[None, None], (2, 2), "VALID")[0, 0] + dark
    variation = jnp.sqrt(jnp.diff(image[:-1]) ** 2 + jnp.diff(image[:, :-1], axis=0) ** 2 + 1e-2).sum()
    return (expected - counts * jnp.log(expected)).sum() + smoothing * variation

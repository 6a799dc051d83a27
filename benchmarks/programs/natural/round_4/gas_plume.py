import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "arrays", "a grid of 32 x 32 x 12"


def inputs(scale=1.0):
    g = np.random.default_rng(406)
    n = round(32 * scale**0.5)
    wind = np.stack([np.linspace(0.3, 1.0, 12), np.linspace(-0.3, 0.4, 12)])
    return (
        g.random((n, n)) ** 4,
        g.normal(-1.0, 0.2, 13),
        wind,
        np.linspace(0.6, 1.0, 12),
        g.random((n, n)),
        0.1,
        0.25,
        20,
    )


def in_jax(emission, log_kz, wind, kernel, columns, kh, dt, steps):
    u, v = wind[:, :, None, None]  # height is the first axis
    kz = jnp.exp(log_kz[1:-1])[:, None, None]
    source = jnp.zeros((len(kernel), *emission.shape)).at[0].set(emission)

    @jax.checkpoint
    def step(c, _):
        west, east = jnp.pad(c[:, :-1], ((0, 0), (1, 0), (0, 0))), jnp.concatenate([c[:, 1:], c[:, -1:]], axis=1)
        south, north = jnp.roll(c, 1, 2), jnp.roll(c, -1, 2)
        advection = u * (c - west) + v * jnp.where(v > 0, c - south, north - c)
        flux = jnp.pad(kz * jnp.diff(c, axis=0), ((1, 1), (0, 0), (0, 0)))
        return c + dt * (
            kh * (west + east + south + north - 4 * c) + jnp.diff(flux, axis=0) - advection - 0.02 * c**2 + source
        ), None

    c = jax.lax.scan(step, jnp.zeros_like(source), length=steps)[0]
    return jnp.mean((jnp.tensordot(kernel, c, 1) - columns) ** 2) + 0.01 * jnp.sum(jnp.diff(log_kz) ** 2)

import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE = 2, "loops"
UNIT = "2,000 particles through 32 magnets"


def inputs(scale=1.0):
    g = np.random.default_rng(61)
    strength = np.tile([1.6, -1.6], 16) * (1 + 0.03 * g.standard_normal(32))
    bunch = g.standard_normal((round(2000 * scale), 5)) * [1e-3, 2e-4, 1e-3, 2e-4, 5e-3]
    return strength, g.standard_normal(32), g.uniform(0.29, 0.31, 32), g.uniform(1.9, 2.1, 32), bunch, 3e-3


def in_jax(strength, sextupole, lengths, gaps, bunch, aperture):
    inverse = 1.0 / (1.0 + bunch[:, 4])

    def magnet(state, element):
        x, px, y, py = state
        k, s, length, gap = element
        w = jnp.sqrt(jnp.abs(k) * inverse)
        e = jnp.exp(w * length)
        cos, sin, cosh, sinh = jnp.cos(w * length), jnp.sin(w * length), 0.5 * (e + 1 / e), 0.5 * (e - 1 / e)

        def through(u, p, focusing):
            c, t = jnp.where(focusing, cos, cosh), jnp.where(focusing, sin, sinh)
            return c * u + t / w * p, jnp.where(focusing, -w, w) * t * u + c * p

        (x, px), (y, py) = through(x, px, k > 0), through(y, py, k < 0)
        px, py = px - 0.5 * s * inverse * (x * x - y * y), py + s * inverse * x * y
        x, y = x + gap * px, y + gap * py
        return (x, px, y, py), (jnp.maximum(jnp.sqrt(x * x + y * y) - aperture, 0.0) ** 2).sum()

    (x, _, y, _), halo = jax.lax.scan(magnet, tuple(bunch.T[:4]), (strength, sextupole, lengths, gaps))
    return 1e6 * ((x * x + y * y).sum() + 10.0 * halo.sum()) / len(bunch)

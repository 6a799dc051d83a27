import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "wavelengths"


def inputs(scale=1.0):
    g = np.random.default_rng(202)
    wavelengths = np.linspace(0.4, 0.8, max(2, round(500 * scale)))
    materials = np.tile([[2.25, 0.03], [1.45, 0.004]], (15, 1))
    thickness = 0.55 / 4 / materials[:, 0] * g.uniform(0.8, 1.2, 30)
    return (
        thickness,
        materials,
        wavelengths,
        (abs(wavelengths - 0.55) < 0.06).astype(float),
        np.linspace(0, 0.6, 6),
        1.52,
    )


def in_jax(thickness, materials, wavelengths, target, angles, substrate):
    sin2 = jnp.sin(angles)[:, None] ** 2
    y = jnp.sqrt((materials[:, :1] + materials[:, 1:] / wavelengths**2)[:, None] ** 2 - sin2)
    phase = 2 * jnp.pi * y * thickness[:, None, None] / wavelengths

    @jax.checkpoint
    def layer(field, row):  # carry the field (B, C) up from the substrate, in real and imaginary parts
        (br, bi, cr, ci), (co, si, y) = field, row
        return (co * br - si / y * ci, co * bi + si / y * cr, co * cr - si * y * bi, co * ci + si * y * br), None

    one, y0 = jnp.ones(y.shape[1:]), jnp.cos(angles)[:, None]
    start = (one, 0 * one, one * jnp.sqrt(substrate**2 - sin2), 0 * one)
    br, bi, cr, ci = jax.lax.scan(layer, start, (jnp.cos(phase), jnp.sin(phase), y), reverse=True)[0]
    R = ((y0 * br - cr) ** 2 + (y0 * bi - ci) ** 2) / ((y0 * br + cr) ** 2 + (y0 * bi + ci) ** 2)
    return jnp.sqrt(jnp.mean((R - target) ** 2))

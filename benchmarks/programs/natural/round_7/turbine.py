import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "loops", "50 wind speeds, 20 blade elements, 15 iterations"
EDITS = {
    "objective": ["total += omega * torque - 0.05 * bending", "total += omega * torque - 0.08 * bending"],
    "helper": [
        "drag = 0.008 + 1.6 * (1.0 - attached) * np.sin(alpha) ** 2",
        "drag = 0.008 + 0.006 * lift ** 2 + 1.6 * (1.0 - attached) * np.sin(alpha) ** 2",
    ],
}


def inputs(scale=1.0):
    rng = np.random.default_rng(4)
    r = np.linspace(10.0, 60.0, 20)
    return (
        4.8 - 0.055 * r + rng.normal(0, 0.03, 20),
        np.arctan(5.5 / r) - 0.1,
        1.1,
        r,
        rng.uniform(6, 13, max(1, round(50 * scale))),
        63.0,
    )


def in_jax(chord, twist, omega, radius, winds, tip):
    r, wind = radius, winds[:, None]
    solidity = 3 * chord / (2 * jnp.pi * r)

    def step(state, _):
        a, swirl, _, _ = state
        phi = jnp.arctan2(wind * (1 - a), omega * r * (1 + swirl))
        s, c, alpha = jnp.sin(phi), jnp.cos(phi), phi - twist
        attached = jax.nn.sigmoid((0.25 - alpha) / 0.04)
        lift = attached * (0.3 + 5.7 * alpha) + (1 - attached) * jnp.sin(2 * alpha)
        drag = 0.008 + 1.6 * (1 - attached) * jnp.sin(alpha) ** 2
        cn, ct = lift * c + drag * s, lift * s - drag * c
        loss = 2 / jnp.pi * jnp.arccos(jnp.exp(-1.5 * (tip - r) / (r * s)))
        k, kt = solidity * cn / (4 * loss * s * s), solidity * ct / (4 * loss * s * c)
        return (0.5 * a + 0.5 * jnp.minimum(k / (1 + k), 0.45), 0.5 * swirl + 0.5 * kt / (1 - kt), cn, ct), None

    zero = jnp.zeros((len(winds), len(r)))
    (a, swirl, cn, ct), _ = jax.lax.scan(step, (zero + 0.2, zero, zero, zero), length=15)
    pressure = 0.5 * 1.225 * ((wind * (1 - a)) ** 2 + (omega * r * (1 + swirl)) ** 2)
    total = jnp.sum(pressure * chord * (3 * omega * ct - 0.05 * cn) * r) * (r[1] - r[0])
    return -1e-6 * total / len(winds)

import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "loops", "60 operating points of 30 sections"
# The loop stops at 1e-6. The peers differentiate its steps, and adnb its limit.
TOLERANCE = 1e-4


def inputs(scale=1.0):
    g = np.random.default_rng(405)
    n = max(1, round(60 * scale))
    radius, wind = np.linspace(10.0, 58.0, 30), g.uniform(5, 14, n)
    conditions = np.stack([wind, wind * g.uniform(5, 7.5, n) / 60, g.uniform(0, 0.04, n)], axis=1)
    return (
        np.linspace(4.2, 1.3, 30),
        np.arctan(6.0 / radius) - 0.1,
        np.array([1.4, 4.5, 0.2, 0.008, 0.4]),
        radius,
        conditions,
        60.0,
    )


def in_jax(chord, twist, polar, radius, conditions, tip):
    wind, omega, pitch = conditions.T[:, :, None]
    solidity = 3 * chord / (2 * np.pi * radius)

    @jax.checkpoint
    def iterate(state, _):
        a, b, _, going = state
        phi = jnp.arctan2(wind * (1 - a), omega * radius * (1 + b))
        s, c, alpha = jnp.sin(phi), jnp.cos(phi), phi - twist - pitch
        lift, drag = polar[0] * jnp.tanh(polar[1] * alpha + polar[2]), polar[3] + polar[4] * alpha**2
        cn, ct = lift * c + drag * s, lift * s - drag * c
        loss = 2 / np.pi * jnp.arccos(jnp.exp(-1.5 * (tip - radius) / (radius * s)))
        k = solidity * cn / (4 * loss * s**2)
        new = jnp.minimum(k / (1 + k), 0.4), solidity * ct / (4 * loss * s * c - solidity * ct), ct
        return (*(jnp.where(going, x, y) for x, y in zip(new, state)), going & (jnp.abs(new[0] - a) > 1e-6)), None

    zero = jnp.zeros((len(conditions), len(radius)))
    a, b, ct, _ = jax.lax.scan(iterate, (zero + 0.2, zero, zero, zero == 0), length=20)[0]
    speed2 = (wind * (1 - a)) ** 2 + (omega * radius * (1 + b)) ** 2
    return (
        -3e-6 * jnp.sum(omega * 0.5 * 1.225 * speed2 * chord * ct * radius) * (radius[1] - radius[0]) / len(conditions)
    )

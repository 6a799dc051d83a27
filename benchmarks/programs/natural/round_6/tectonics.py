import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE = 2, "loops"
UNIT = "30,000 picks on 12 plates with 10 stages"


def inputs(scale=1.0):
    g = np.random.default_rng(64)
    n = round(30000 * scale)
    poles = 1e-3 * (g.standard_normal((12, 1, 3)) + 0.3 * g.standard_normal((12, 10, 3)))
    ridges, durations, segment = g.standard_normal((60, 3)), g.uniform(3.0, 8.0, 10), g.integers(0, 60, n)
    picks = np.cross(ridges[segment], g.standard_normal((n, 3))) + 0.01 * g.standard_normal((n, 3))
    picks /= np.linalg.norm(picks, axis=1, keepdims=True)
    return poles, ridges, durations, picks, g.uniform(0.0, 0.999 * durations.sum(), n), segment // 5, segment, 100.0


def in_jax(poles, ridges, durations, picks, ages, plate, segment, sigma):
    rate = jnp.linalg.norm(poles, axis=-1)
    axes = poles / rate[..., None]

    def rotate(p, axis, angle):  # components along the first axis
        cos, sin = jnp.cos(angle), jnp.sin(angle)
        along = sum(a * x for a, x in zip(axis, p)) * (1 - cos)
        return [
            along * axis[i] + cos * p[i] + sin * (axis[i - 2] * p[i - 1] - axis[i - 1] * p[i - 2]) for i in range(3)
        ]

    def compose(frame, stage):
        return jnp.stack(rotate(frame, *stage)), frame

    # Whole stages are composed once for each plate, so that a pick needs one matrix and one partial rotation.
    identity = jnp.broadcast_to(jnp.eye(3)[:, :, None], (3, 3, len(poles)))
    frames = jax.lax.scan(compose, identity, (axes.transpose(1, 2, 0), -(rate * durations).T))[1]
    table = jnp.concatenate([frames.transpose(3, 0, 1, 2).reshape(*rate.shape, 9), axes, rate[..., None]], axis=-1)
    ends = jnp.cumsum(durations)
    stage = (ages[:, None] > ends).sum(1)
    row = table.reshape(-1, 13)[plate * len(durations) + stage].T
    point = [sum(row[3 * i + j] * picks[:, j] for j in range(3)) for i in range(3)]
    point = rotate(point, row[9:12], row[12] * ((ends - durations)[stage] - ages))
    normal = (ridges / jnp.linalg.norm(ridges, axis=1, keepdims=True))[segment].T
    z = jnp.abs(6371.0 / sigma * jnp.arcsin(sum(a * x for a, x in zip(normal, point))))
    return jnp.where(z < 1.5, 0.5 * z**2, 1.5 * (z - 0.75)).sum() + 1e5 * (jnp.diff(poles, axis=1) ** 2).sum()

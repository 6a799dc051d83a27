import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "arrays", "20,000 buses, 40,000 lines"
EDITS = {
    "objective": [
        "penalty = 10.0 * np.sum(overload ** 2)",
        "penalty = 10.0 * np.sum(overload ** 2) + 100.0 * np.sum((volts - 1.0) ** 2)",
    ],
    "helper": ["cut = 1.5", "cut = 1.345"],
}


def inputs(scale=1.0):
    rng = np.random.default_rng(8)
    n = max(60, round(20000 * scale))
    src = np.tile(np.arange(n), 2)
    dst = (src + np.concatenate([np.ones(n, dtype=np.int64), rng.integers(2, 50, n)])) % n
    return (
        rng.normal(1, 0.015, n),
        rng.normal(0, 0.03, n),
        src,
        dst,
        rng.uniform(0.01, 0.04, 2 * n),
        rng.uniform(0.08, 0.25, 2 * n),
        rng.uniform(0.3, 0.8, 2 * n),
        rng.normal(0, 0.5, n),
        rng.normal(0, 0.2, n),
    )


def in_jax(volts, angle, src, dst, r, x, rating, p_meter, q_meter):
    n = len(volts)
    g, b = r / (r**2 + x**2), -x / (r**2 + x**2)
    delta, vs, vd = angle[src] - angle[dst], volts[src], volts[dst]
    c, s = jnp.cos(delta), jnp.sin(delta)

    def flow(v, s):
        return g * v**2 - vs * vd * (g * c + b * s), -b * v**2 - vs * vd * (g * s - b * c)

    def bus(out, back):
        return jnp.zeros(n).at[src].add(out).at[dst].add(back)

    def huber(z):
        return jnp.sum(jnp.where(jnp.abs(z) < 1.5, 0.5 * z**2, 1.5 * (jnp.abs(z) - 0.75)))

    (p, q), (p_back, q_back) = flow(vs, s), flow(vd, -s)
    misfit = huber((bus(p, p_back) - p_meter) / 0.2) + huber((bus(q, q_back) - q_meter) / 0.3)
    overload = jnp.maximum(jnp.sqrt(p**2 + q**2) - rating, 0.0)
    return (misfit + 10 * jnp.sum(overload**2)) / n + angle[0] ** 2

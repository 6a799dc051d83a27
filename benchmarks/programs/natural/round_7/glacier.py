import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "arrays", "a 64 x 64 grid, 40 steps"
EDITS = {
    "objective": ["return misfit + 0.002 * rough", "return misfit + 0.005 * rough"],
    "helper": [
        "return np.minimum(0.006 * (surface - snowline), 1.2)",
        "return 1.2 * np.tanh(0.005 * (surface - snowline))",
    ],
}


def inputs(scale=1.0):
    rng = np.random.default_rng(10)
    n = max(6, round(64 * scale**0.5))
    x, y = np.meshgrid(np.linspace(-1, 1, n), np.linspace(-1, 1, n), indexing="ij")
    dome = np.exp(-2.5 * (x**2 + y**2))
    bed = 1000 + 300 * dome + 30 * np.sin(5 * x) * np.cos(4 * y) + rng.normal(0, 1, (n, n))
    first = bed + 20 + 280 * dome + rng.normal(0, 0.5, (n, n))
    return bed, -10.5, 1250.0, first, first + rng.normal(-1, 1, (n, n)), 500.0, 0.02, 40


def in_jax(bed, log_softness, snowline, first_survey, second_survey, dx, dt, steps):
    softness = jnp.exp(log_softness)

    def step(h, _):
        surface = bed + h
        sx, sy = jnp.diff(surface, axis=0) / dx, jnp.diff(surface, axis=1) / dx
        slope2 = (0.5 * (sx[:, 1:] + sx[:, :-1])) ** 2 + (0.5 * (sy[1:] + sy[:-1])) ** 2
        d = softness * (0.25 * (h[:-1, :-1] + h[1:, :-1] + h[:-1, 1:] + h[1:, 1:])) ** 5 * slope2
        qx, qy = 0.5 * (d[:, 1:] + d[:, :-1]) * sx[:, 1:-1], 0.5 * (d[1:] + d[:-1]) * sy[1:-1]
        rate = (jnp.diff(qx, axis=0) + jnp.diff(qy, axis=1)) / dx + jnp.minimum(
            0.006 * (surface[1:-1, 1:-1] - snowline), 1.2
        )
        return h.at[1:-1, 1:-1].set(jnp.maximum(h[1:-1, 1:-1] + dt * rate, 0.0)), None

    h, _ = jax.lax.scan(step, jnp.maximum(first_survey - bed, 0.0), length=steps)
    rough = jnp.mean(jnp.diff(bed, axis=0) ** 2) + jnp.mean(jnp.diff(bed, axis=1) ** 2)
    return jnp.mean((bed + h - second_survey) ** 2) + 0.002 * rough

import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "arrays", "grid cells"


def inputs(scale=1.0):
    g = np.random.default_rng(309)
    n = max(6, round(70 * scale**0.5))
    y, x = np.meshgrid(*[np.linspace(-1, 1, n)] * 2, indexing="ij")
    bed = 2500 + 2.0 * n * (y**2 - 2 * x) + 2 * g.standard_normal((n, n))
    surface0 = bed + 160 * (1 - (x / 0.85) ** 2 - (y / 0.701) ** 2)
    observed = np.maximum(surface0 - 3, bed) + g.standard_normal((n, n))
    return (
        bed,
        np.log(2e-5) + 0.2 * g.standard_normal((n - 1, n - 1)),
        np.array([2550.0, 0.007, 1.0]),
        surface0,
        observed,
        100.0,
        0.02,
        60,
    )


def in_jax(bed, log_softness, climate, surface0, observed, dx, dt, steps):
    (snowline, lapse, most_snow), softness = climate, jnp.exp(log_softness)
    interior = np.pad(np.ones((bed.shape[0] - 2, bed.shape[1] - 2)), 1)

    @jax.checkpoint
    def step(H, _):
        surface = bed + H
        sx, sy = jnp.diff(surface, axis=1) / dx, jnp.diff(surface, axis=0) / dx
        slope2 = 0.25 * ((sx[:-1] + sx[1:]) ** 2 + (sy[:, :-1] + sy[:, 1:]) ** 2)
        D = softness * (0.25 * (H[:-1, :-1] + H[1:, :-1] + H[:-1, 1:] + H[1:, 1:])) ** 5 * slope2
        flow = (
            0.5
            / dx
            * (jnp.diff((D[:-1] + D[1:]) * sx[1:-1], axis=1) + jnp.diff((D[:, :-1] + D[:, 1:]) * sy[:, 1:-1], axis=0))
        )
        H = H + dt * (jnp.pad(flow, 1) + interior * jnp.minimum(lapse * (surface - snowline), most_snow))
        return jnp.where(H >= 0, H, 0.0), None

    H = jax.lax.scan(step, jnp.maximum(surface0 - bed, 0.0), length=steps)[0]
    return jnp.mean((bed + H - observed) ** 2) + log_softness.var()

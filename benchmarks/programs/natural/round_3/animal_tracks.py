import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "loops", "fixes on each track"


def inputs(scale=1.0):
    g = np.random.default_rng(303)
    shape = 25, max(3, round(1000 * scale))
    emission = np.array([[0.9, 0.1, 3.0, 0.3], [1.3, 0.6, 0.2, 0.2], [2.0, 2.0, 0.05, 0.7]])
    steps = np.where(g.random(shape) < 0.05, -1.0, g.weibull(1.1, shape) + 1e-3)
    return (
        2 * np.eye(3) + 0.3 * g.standard_normal((3, 3)),
        0.3 * g.standard_normal((3, 3)),
        emission,
        steps,
        g.vonmises(0, 0.7, shape),
        g.standard_normal(shape),
    )


def in_jax(base, effect, emission, steps, turns, covariate):
    shape, scale, mean, rho = emission.T[:, :, None]

    @jax.checkpoint
    def forward(alpha, fix):  # alpha is state x animal
        x, log_x, cos, sin, c = fix
        z = jnp.exp(shape * (log_x - jnp.log(scale)))
        cosine = cos * jnp.cos(mean) + sin * jnp.sin(mean)
        density = jnp.where(
            x > 0, shape / x * z * jnp.exp(-z) * (1 - rho**2) / (2 * jnp.pi * (1 + rho**2 - 2 * rho * cosine)), 1.0
        )
        weights = jnp.exp(base[:, :, None] + effect[:, :, None] * c)
        alpha = ((alpha / weights.sum(1))[:, None] * weights).sum(0) * density
        total = alpha.sum(0)
        return alpha / total, total

    fixes = steps.T, jnp.log(abs(steps.T)), jnp.cos(turns.T), jnp.sin(turns.T), covariate.T
    return -jnp.log(jax.lax.scan(forward, jnp.full((len(base), len(steps)), 1 / len(base)), fixes)[1]).sum()

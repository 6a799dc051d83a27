import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 5, "arrays", "50 blocks of 40 boreholes"
EDITS = {
    "objective": ["prior = 0.5 * np.sum(log_ranges ** 2)", "prior = 2.0 * np.sum(log_ranges ** 2)"],
    "helper": ["return sill * (1.0 + u) * np.exp(-u)", "return sill * (1.0 + u + u ** 2 / 3.0) * np.exp(-u)"],
}


def inputs(scale=1.0):
    rng = np.random.default_rng(6)
    blocks = max(1, round(50 * scale))
    xy = rng.uniform(0, 3, (blocks, 40, 2)) + rng.uniform(0, 20, (blocks, 1, 2))
    grade = np.exp(0.6 * np.sin(xy[..., 0]) * np.cos(2 * xy[..., 1]) + rng.normal(0, 0.3, (blocks, 40)))
    return np.array([0.3, -0.4]), 0.5, -0.8, -2.2, np.array([0.1, 0.01, -0.02]), xy, grade


def in_jax(log_ranges, strike, log_sill, log_nugget, trend, xy, grade):
    c, s = jnp.cos(strike), jnp.sin(strike)
    scaled = xy @ jnp.array([[c, -s], [s, c]]) / jnp.exp(log_ranges)

    def block(p, residual):
        u = jnp.sqrt(3.0) * jnp.sqrt(jnp.sum((p[:, None] - p[None]) ** 2, axis=-1) + 1e-12)
        chol = jnp.linalg.cholesky(jnp.exp(log_sill) * (1 + u) * jnp.exp(-u) + jnp.exp(log_nugget) * jnp.eye(len(p)))
        white = jax.scipy.linalg.solve_triangular(chol, residual, lower=True)
        return 0.5 * white @ white + jnp.sum(jnp.log(jnp.diag(chol)))

    residual = jnp.log(grade) - trend[0] - xy @ trend[1:]
    return jnp.sum(jax.vmap(block)(scaled, residual)) + 0.5 * jnp.sum(log_ranges**2)

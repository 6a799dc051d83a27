import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "arrays", "observations"


def inputs(scale=1.0):
    g = np.random.default_rng(206)
    X = g.uniform(-2, 2, (max(2, round(3000 * scale)), 4))
    y = np.sin(X[:, 0] * X[:, 1]) + 0.3 * X[:, 2] + 0.1 * g.standard_normal(len(X))
    return g.uniform(-2, 2, (50, 4)), np.log([1.2, 1.4, 2.0, 2.5]), np.log([1.0, 0.1]), X, y


def in_jax(Z, log_lengths, log_scales, X, y):
    solve, (variance, noise), eye = jax.scipy.linalg.solve_triangular, jnp.exp(log_scales), jnp.eye(len(Z))
    Z, X = Z * jnp.exp(-log_lengths), X * jnp.exp(-log_lengths)

    def matern(r2):
        r = jnp.sqrt(5.0 * r2 + 1e-12)
        return variance * (1 + r + r**2 / 3) * jnp.exp(-r)

    L = jnp.linalg.cholesky(matern(((Z[:, None] - Z) ** 2).sum(-1)) + 1e-6 * eye)
    Kuf = matern(jnp.maximum((Z**2).sum(1)[:, None] + (X**2).sum(1) - 2 * Z @ X.T, 0.0))
    AAT = solve(L, solve(L, Kuf @ Kuf.T, lower=True).T, lower=True) / noise
    LB = jnp.linalg.cholesky(AAT + eye)
    c = solve(LB, solve(L, Kuf @ y, lower=True), lower=True) / noise
    rest = y @ y / noise - c @ c + len(X) * (jnp.log(2 * jnp.pi * noise) + variance / noise) - jnp.trace(AAT)
    return jnp.log(jnp.diag(LB)).sum() + 0.5 * rest

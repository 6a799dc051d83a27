import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "100 experiments"


def inputs(scale=1.0):
    g = np.random.default_rng(503)
    n = max(1, round(100 * scale))
    charge = g.uniform(0.5, 1.5, (n, 5)) * [1.0, 1.5, 0.05, 0.01, 0.01]
    return (
        np.array([3.0, 2.0, -0.5, -1.0, 4.0, 6.0, 5.0, 7.0]),
        charge,
        g.uniform(325, 375, n),
        0.6 * g.random((n, 12, 5)),
        0.02,
        10,
    )


def in_jax(theta, charge, temperature, samples, h, substeps):
    k = jnp.exp(
        theta[:4, None] - 1000 * theta[4:, None] * (1 / temperature - 1 / 350)
    )  # experiments lie along the last axis

    def net(r0, r1, r2, r3):
        return [r1 - r0, r1 - r0 - r2, r0 - r1 - r2 - 2 * r3, r2, r3]

    @jax.checkpoint
    def step(c, _):
        f = net(k[0] * c[0] * c[1], k[1] * c[2], k[2] * c[2] * c[1], k[3] * c[2] ** 2)
        columns = (
            net(k[0] * c[1], 0, 0, 0),
            net(k[0] * c[0], 0, k[2] * c[2], 0),
            net(0, k[1], k[2] * c[1], 2 * k[3] * c[2]),
        )
        A = [
            [(i == j) - h * columns[j][i] for j in range(3)] for i in range(5)
        ]  # the last two columns are the identity's
        for p in range(3):
            for i in range(p + 1, 5):
                factor = A[i][p] / A[p][p]
                A[i], f[i] = [a - factor * b for a, b in zip(A[i], A[p])], f[i] - factor * f[p]
        for i in (2, 1, 0):
            f[i] = (f[i] - sum(A[i][j] * f[j] for j in range(i + 1, 3))) / A[i][i]
        return c + h * jnp.stack(f), None

    def interval(c, _):
        c = jax.lax.scan(step, c, length=substeps)[0]
        return c, c

    return ((jax.lax.scan(interval, charge.T, length=samples.shape[1])[1] - samples.transpose(1, 2, 0)) ** 2).sum()

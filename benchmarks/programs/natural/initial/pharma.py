import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 4, "loops", "400 subjects"


def inputs(scale=1.0):
    subjects = max(1, round(400 * scale))
    g = np.random.default_rng(7)
    times = (1.0 + 2.0 * g.random((subjects, 12))).cumsum(axis=1)
    doses = np.where(np.arange(12) % 4 == 0, g.choice([100.0, 200.0, 400.0], (subjects, 1)), 0.0)
    theta = np.log([1.0, 30.0, 4.0, 30.0, 6.0, 50.0])
    eta, observed = g.standard_normal((subjects, 6)), 1 + 6 * g.random((subjects, 12))
    return theta, eta, np.full(6, 0.25), np.array([0.3, 0.15]), times, doses, observed, 12


def in_jax(theta, eta, omega, error, times, doses, observed, substeps):
    ka, vmax, km, v1, q, v2 = jnp.exp(theta + omega * eta).T  # subjects lie along the last axis

    def rates(y):
        c1, c2 = y[1] / v1, y[2] / v2
        exchange = q * (c1 - c2)
        return jnp.stack([-ka * y[0], ka * y[0] - vmax * c1 / (km + c1) - exchange, exchange])

    def visit(y, event):
        dose, h = event

        @jax.checkpoint
        def rk4(y, _):
            k1 = rates(y)
            k2 = rates(y + 0.5 * h * k1)
            k3 = rates(y + 0.5 * h * k2)
            k4 = rates(y + h * k3)
            return y + h / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4), None

        y = jax.lax.scan(rk4, y.at[0].add(dose), length=substeps)[0]
        return y, y[1] / v1

    events = doses.T, jnp.diff(times, prepend=0.0).T / substeps
    predicted = jax.lax.scan(visit, jnp.zeros((3, len(eta))), events)[1].T
    variance = error[0] ** 2 + (error[1] * predicted) ** 2
    return 0.5 * (((observed - predicted) ** 2 / variance + jnp.log(variance)).sum() + (eta**2).sum())

import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "loops", "observations"


def inputs(scale=1.0):
    g = np.random.default_rng(302)
    n = max(4, round(6000 * scale))
    orbits = np.array(
        [
            [4.23, 12.0, 0.05, 0.4, 1.0],
            [17.9, 6.0, 0.2, 2.1, 5.0],
            [88.0, 4.0, 0.35, 4.0, 30.0],
            [610.0, 20.0, 0.55, 5.2, 200.0],
        ]
    )
    return (
        orbits,
        np.array([1.0, -2.0, 0.5]),
        np.array([1.5, 2.0, 3.0]),
        np.sort(g.uniform(0, 3000, n)),
        15 * g.standard_normal(n),
        g.uniform(0.8, 2.5, n),
        g.integers(0, 3, n),
    )


def in_jax(orbits, offset, jitter, times, velocity, error, instrument):
    period, amplitude, e, omega, periastron = orbits.T[:, :, None]
    M = 2 * jnp.pi * (((times - periastron) / period) % 1.0)
    M0, e0 = jax.lax.stop_gradient((M, e))

    def newton(state):
        E, _, count = state
        step = (E - e0 * jnp.sin(E) - M0) / (1 - e0 * jnp.cos(E))
        return E - step, abs(step).max(), count + 1

    E = jax.lax.while_loop(lambda s: (s[1] >= 1e-10) & (s[2] < 50), newton, (M0 + e0 * jnp.sin(M0), 1.0, 0))[0]
    s, c = jnp.sin(E), jnp.cos(E)
    dE = (M - M0 + (e - e0) * s) / (1 - e0 * c)  # zero, with the implicit derivative
    s, c = s + c * dE, c - s * dE
    cosine = ((c - e) * jnp.cos(omega) - jnp.sqrt(1 - e**2) * s * jnp.sin(omega)) / (1 - e * c)
    model = offset[instrument] + (amplitude * (cosine + e * jnp.cos(omega))).sum(0)
    variance = error**2 + jitter[instrument] ** 2
    return 0.5 * ((velocity - model) ** 2 / variance + jnp.log(2 * jnp.pi * variance)).sum()

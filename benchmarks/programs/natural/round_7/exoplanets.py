import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "loops", "2,500 observations, 4 planets, 3 instruments"
EDITS = {
    "objective": [
        "nll += 0.5 * z2 + 0.5 * np.log(2.0 * np.pi * variance)",
        "nll += 2.5 * np.log1p(z2 / 4.0) + 0.5 * np.log(2.0 * np.pi * variance)",
    ],
    "helper": ["if abs(step) < 1e-12:", "if abs(step) < 1e-10:"],
}


def inputs(scale=1.0):
    rng = np.random.default_rng(5)
    n = max(3, round(2500 * scale))
    orbits = np.array(
        [
            [4.23, 5.5, 0.05, 0.4, 1.1],
            [37.9, 3.2, 0.21, 2.0, 12.3],
            [241.3, 8.1, 0.43, 4.1, 88.0],
            [1290.0, 12.4, 0.6, 5.3, 410.0],
        ]
    )
    return (
        orbits,
        rng.normal(0, 2, 3),
        rng.uniform(1, 3, 3),
        np.sort(rng.uniform(0, 5000, n)),
        rng.normal(0, 10, n),
        rng.uniform(0.8, 2.5, n),
        rng.integers(0, 3, n),
    )


def in_jax(orbits, offset, jitter, times, velocity, sigma, instrument):
    period, amplitude, ecc, omega, t_peri = orbits.T
    mean = 2 * jnp.pi * (((times[:, None] - t_peri) / period) % 1.0)

    def newton(x, m, e):
        return x - (x - e * jnp.sin(x) - m) / (1 - e * jnp.cos(x))

    # Converge without a tape; one more Newton step carries the implicit derivative.
    m, e = jax.lax.stop_gradient((mean, ecc))

    def body(state):
        i, x, _ = state
        new = newton(x, m, e)
        return i + 1, new, jnp.max(jnp.abs(new - x))

    _, x, _ = jax.lax.while_loop(lambda s: (s[0] < 30) & (s[2] >= 1e-12), body, (0, m + e * jnp.sin(m), 1.0))
    x = newton(x, mean, ecc)
    true = 2 * jnp.arctan2(jnp.sqrt(1 + ecc) * jnp.sin(x / 2), jnp.sqrt(1 - ecc) * jnp.cos(x / 2))
    model = offset[instrument] + (jnp.cos(true + omega) + ecc * jnp.cos(omega)) @ amplitude
    variance = sigma**2 + jitter[instrument] ** 2
    return 0.5 * jnp.sum((velocity - model) ** 2 / variance + jnp.log(2 * jnp.pi * variance))

import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 1, "loops", "1,000 steps of 18 species"


def inputs(scale=1.0):
    g = np.random.default_rng(505)
    typical = np.repeat([0.5, 1.0, 0.15, 0.8, 0.3, 0.5, 0.2], [18, 12, 6, 12, 6, 6, 72])
    return (
        np.log(typical) + 0.3 * g.standard_normal(len(typical)),
        g.lognormal(-0.7, 0.5, (round(1000 * scale), 18)),
        12,
        0.2,
    )


def in_jax(log_p, counts, algae, dt):
    steps, n = counts.shape
    x, r, crowding, handling, attack = jnp.split(jnp.exp(log_p), [n, 2 * n, 3 * n, 4 * n - algae])
    attack = attack.reshape(-1, algae)

    def growth(light, x):
        a, z = x[:algae], x[algae:]
        food = (attack * a).sum(1)
        saturation = 1 / (1 + handling * food)
        grazed = (attack * (z * saturation)[:, None]).sum(0)
        return (
            x * (jnp.concatenate([light * r[:algae] - grazed, 0.4 * saturation * food - r[algae:]]) - crowding * x)
            + 1e-3
        )

    @jax.checkpoint
    def step(x, light):
        k1 = growth(light[0], x)
        k2 = growth(light[1], x + dt / 2 * k1)
        k3 = growth(light[1], x + dt / 2 * k2)
        k4 = growth(light[2], x + dt * k3)
        x = x + dt * (k1 + 2 * k2 + 2 * k3 + k4) / 6
        return x, x

    t = dt * (jnp.arange(steps)[:, None] + jnp.array([0.0, 0.5, 1.0]))
    path = jax.lax.scan(step, x, 1 + 0.4 * jnp.sin(2 * np.pi * t / 36.5))[1]
    return jnp.mean((jnp.sqrt(path) - jnp.sqrt(counts)) ** 2)

import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 4, "loops", "40 disturbances of 10 generators"


def inputs(scale=1.0):
    g = np.random.default_rng(402)
    n = max(1, round(40 * scale))
    b = g.random((10, 10))
    return (
        1 + g.random(10),
        0.3 + g.random(10),
        0.5 * (b + b.T),
        0.5 * g.standard_normal(10),
        0.3 * g.standard_normal((n, 20)),
        0.3 * g.standard_normal((n, 10)),
        0.05,
        80,
    )


def in_jax(inertia, damping, coupling, dispatch, starts, shocks, dt, steps):
    n = len(inertia)
    power, links = dispatch + shocks, (coupling * (1 - jnp.eye(n))).T

    def accelerate(angle, speed):
        s, c = jnp.sin(angle), jnp.cos(angle)
        return (power - s * (c @ links) + c * (s @ links) - damping * speed) / inertia

    def step(state, _):
        angle, speed = state
        a1 = accelerate(angle, speed)
        a2 = accelerate(angle + dt * speed, speed + dt * a1)
        angle, speed = angle + dt * (speed + 0.5 * dt * a1), speed + 0.5 * dt * (a1 + a2)
        centre = angle @ inertia / inertia.sum()
        return (angle, speed), jnp.sum(speed**2 + 0.1 * (angle - centre[:, None]) ** 2)

    return dt * jax.lax.scan(step, (starts[:, :n], starts[:, n:]), length=steps)[1].sum() / len(starts)

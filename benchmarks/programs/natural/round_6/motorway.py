import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE = 2, "arrays"
UNIT = "600 segments for 60 control periods of 6 steps"


def inputs(scale=1.0):
    g = np.random.default_rng(69)
    n = round(600 * scale)
    controls = g.uniform(0.4, 1.0, (60, n)), g.uniform(70.0, 120.0, (60, n))
    road = g.uniform(0.06, 0.1, n), g.uniform(0.8, 1.2, n), g.uniform(14.0, 30.0, n)
    return *controls, g.uniform(200.0, 600.0, (60, n)), *road, 6


def in_jax(metering, limits, demand, exits, length, initial, hold):
    dt, tau, lanes = 10.0 / 3600.0, 18.0 / 3600.0, 3.0
    over = 1 / length

    def desired(density, limit):
        return jnp.minimum(110.0 * jnp.exp(-0.5 * (density / 33.5) ** 2), limit)

    def period(state, controls):
        rate, limit, arriving = controls

        @jax.checkpoint
        def step(state, _):
            density, speed, queue, spent = state
            flow = lanes * density * speed
            room = jnp.clip((180.0 - density) / (180.0 - 33.5), 0.0, 1.0)
            ramp = rate * jnp.minimum(arriving + queue / dt, 600.0 * room)
            inflow = (1.0 - exits) * jnp.pad(flow[:-1], (1, 0), constant_values=4500.0) + ramp
            convection = speed * jnp.pad(speed[:-1] - speed[1:], (1, 0)) * over
            anticipation = 60.0 / tau * over * jnp.pad(density[1:] - density[:-1], (0, 1)) / (density + 40.0)
            speed = jnp.maximum(speed + dt * ((desired(density, limit) - speed) / tau + convection - anticipation), 5.0)
            density, queue = density + dt / lanes * over * (inflow - flow), queue + dt * (arriving - ramp)
            return (density, speed, queue, spent + lanes * length * density + queue), None

        return jax.lax.scan(step, state, length=hold)[0], None

    start = initial, desired(initial, limits[0]), jnp.zeros_like(initial), jnp.zeros_like(initial)
    spent = jax.lax.scan(period, start, (metering, limits, demand))[0][3]
    return dt * spent.sum() + 0.4 * (jnp.diff(metering, axis=0) ** 2).sum()

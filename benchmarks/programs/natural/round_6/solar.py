import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE = 2, "loops"
UNIT = "200 modules with 400 readings each"


def inputs(scale=1.0):
    g = np.random.default_rng(63)
    n = round(200 * scale)
    log_cells = np.log([9.0, 2e-10, 1.6, 0.3, 400.0]) + 0.03 * g.standard_normal((n, 5))
    mounting = [0.6, np.pi] + 0.2 * g.standard_normal((n, 2))
    zenith, azimuth = g.uniform(0.4, 1.5, 400), g.uniform(1.0, 5.3, 400)
    sun = np.stack([np.sin(zenith) * np.sin(azimuth), np.sin(zenith) * np.cos(azimuth), np.cos(zenith)], axis=1)
    weather = g.uniform([100.0, 60.0, 275.0], [850.0, 200.0, 303.0], (400, 3))
    return log_cells, mounting, sun, weather, g.uniform(22.0, 33.0, (n, 400)), g.uniform(1.0, 7.0, (n, 400))


def in_jax(log_cells, mounting, sun, weather, volts, measured):
    photo, dark, ideality, series, shunt = jnp.exp(log_cells).T[:, :, None]
    tilt, azimuth = mounting.T
    normal = jnp.stack([jnp.sin(tilt) * jnp.sin(azimuth), jnp.sin(tilt) * jnp.cos(azimuth), jnp.cos(tilt)], axis=1)
    direct, diffuse, air = weather.T
    light = 0.5 * diffuse * (1.0 + normal[:, 2:]) + direct * jnp.maximum(normal @ sun.T, 0.0)
    warmth = (air + 0.03 * light) / 298.15
    dark = dark * warmth**3 * jnp.exp(43.6 * (1.0 - 1.0 / warmth))
    model = photo * light / 1000.0, dark, 1 / (ideality * warmth), series, 1 / shunt

    def newton(amps, photo, dark, cold, series, leak):
        junction = volts + amps * series
        diode = dark * jnp.exp(junction * cold)
        slope = jax.lax.stop_gradient(1.0 + series * (diode * cold + leak))
        return (photo - diode + dark - junction * leak - amps) / slope

    # A while loop has no reverse mode: converge on constants, then differentiate one step at the root.
    fixed = jax.lax.stop_gradient(model)

    def improve(state):
        step = newton(state[0], *fixed)
        return state[0] + step, jnp.abs(step).max()

    amps = jax.lax.while_loop(lambda state: state[1] > 1e-9, improve, (fixed[0], 1.0))[0]
    return ((amps + newton(amps, *model) - measured) ** 2).sum()

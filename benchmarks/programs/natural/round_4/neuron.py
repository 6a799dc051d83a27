import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 1, "loops", "4,000 time steps"


def inputs(scale=1.0):
    g = np.random.default_rng(401)
    n = round(4000 * scale)
    kinetics = [[-40.0, 9.0, 0.05, 0.45], [-62.0, -7.0, 1.0, 7.5], [-53.0, 16.0, 1.1, 4.7], [-35.0, 10.0, 10.0, 40.0]]
    params = np.concatenate([np.log([120.0, 36.0, 0.5, 0.3]), [50.0, -77.0, -54.4], np.ravel(kinetics)])
    current = 15.0 * (np.arange(n) % 1000 < 150) + g.standard_normal(n)
    return params, current, -60 + 5 * g.standard_normal(n), 0.04


def in_jax(params, current, recorded, dt):
    g_na, g_k, g_m, g_leak = jnp.exp(params[:4])
    e_na, e_k, e_leak = params[4:7]
    half, slope, tau0, tau1 = params[7:].reshape(4, 4).T

    @jax.checkpoint
    def step(state, injected):
        v, gates = state
        u = (v - half) / slope
        steady = jax.nn.sigmoid(u)
        m, h, n, w = gates = steady + (gates - steady) * jnp.exp(-dt / (tau0 + tau1 / (1 + u * u)))
        sodium, potassium = g_na * m**3 * h, g_k * n**4 + g_m * w
        total = sodium + potassium + g_leak
        v_inf = (sodium * e_na + potassium * e_k + g_leak * e_leak + injected) / total
        v = v_inf + (v - v_inf) * jnp.exp(-dt * total)
        return (v, gates), v

    trace = jax.lax.scan(step, (jnp.float64(-65.0), jnp.array([0.05, 0.6, 0.3, 0.05])), current)[1]
    return jnp.mean((trace - recorded) ** 2)

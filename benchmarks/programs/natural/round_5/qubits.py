import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "arrays", "400 time slices of 16 levels"


def inputs(scale=1.0):
    g = np.random.default_rng(508)
    n = round(400 * scale)
    a = g.standard_normal((5, 16, 16))
    a = 0.1 * (a + a.transpose(0, 2, 1))
    gate = np.linalg.qr(g.standard_normal((4, 4)) + 1j * g.standard_normal((4, 4)))[0]
    target = np.pad(np.stack([gate.real, gate.imag]), ((0, 0), (0, 12), (0, 0)))
    return g.standard_normal(4 * n), a[0] + np.diag(np.linspace(-1, 1, 16)), a[1:], target, 0.8, 0.05 * n


def in_jax(x, drift, controls, target, limit, duration):
    pulses = limit * jnp.tanh(x.reshape(len(controls), -1))
    slices, (_, levels, states) = pulses.shape[1], target.shape
    steps = duration / slices * (drift + jnp.tensordot(pulses, controls, (0, 0)))

    def propagate(psi, H):  # the real parts, then the imaginary ones, side by side
        powers = [psi]
        for order in range(1, 6):
            powers.append(H @ powers[-1] / order)
        odd = powers[1] - powers[3] + powers[5]
        psi = psi - powers[2] + powers[4] + jnp.concatenate([odd[:, states:], -odd[:, :states]], axis=1)
        return psi, psi[states:]

    psi, leaked = jax.lax.scan(propagate, jnp.pad(jnp.eye(levels, states), ((0, 0), (0, states))), steps)
    re, im = psi[:, :states], psi[:, states:]
    fidelity = ((target[0] * re + target[1] * im).sum() ** 2 + (target[0] * im - target[1] * re).sum() ** 2) / states**2
    return 1 - fidelity + 0.1 * (leaked**2).sum() / slices + 1e-3 * (jnp.diff(pulses) ** 2).sum()

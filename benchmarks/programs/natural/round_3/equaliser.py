import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "samples"


def inputs(scale=1.0):
    g = np.random.default_rng(305)
    dry = 0.3 * g.standard_normal((2, max(8, round(16000 * scale))))
    bands = np.column_stack([np.geomspace(150, 9000, 6), g.uniform(-6, 6, 6), g.uniform(0.7, 2, 6)])
    return bands, np.array([1.8, 0.9]), dry, np.tanh(dry + 0.4 * np.roll(dry, 1, axis=1)), 44100.0


def in_jax(bands, clipper, dry, wet, rate):
    amplitude, w = 10.0 ** (bands[:, 1] / 40), 2 * jnp.pi * bands[:, 0] / rate
    alpha, middle = jnp.sin(w) / (2 * bands[:, 2]), -2 * jnp.cos(w)
    sections = jnp.stack([1 + alpha * amplitude, middle, 1 - alpha * amplitude, 1 - alpha / amplitude]) / (
        1 + alpha / amplitude
    )

    def section(signal, c):
        def sample(z, x):
            y = c[0] * x + z[0]
            return (c[1] * (x - y) + z[1], c[2] * x - c[3] * y), y

        return jax.lax.scan(sample, (jnp.zeros(len(dry)),) * 2, signal)[1], None

    driven = clipper[0] * jax.lax.scan(section, dry.T, sections.T)[0]
    return jnp.mean((clipper[1] * driven / (1 + abs(driven)) - wet.T) ** 2)

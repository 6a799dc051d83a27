import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "arrays", "spectral channels"


def inputs(scale=1.0):
    g = np.random.default_rng(308)
    shift = np.linspace(400, 1000, max(8, round(1200 * scale)))
    peaks = g.uniform([430, -0.03, 15, 5e-4, 0.2], [970, -0.005, 35, 2e-3, 0.8], (12, 5))
    baseline = [40.0, -8, 5, 2] + g.standard_normal((30, 4))
    return (
        peaks,
        g.uniform(50, 200, 12) * g.uniform(0.9, 1.1, (30, 12)),
        baseline,
        shift,
        np.linspace(200, 500, 30),
        g.poisson(150, (30, len(shift))).astype(float),
    )


def in_jax(peaks, heights, baseline, shift, temperature, spectra):
    position, drift, width0, broadening, mixing = peaks.T
    warming = temperature[:, None] - 295.0

    @jax.checkpoint
    def spectrum(centre, sharpness, lorentzian, gaussian):
        u2 = ((shift - centre[:, None]) * sharpness[:, None]) ** 2
        return lorentzian @ (1 / (1 + u2)) + gaussian @ jnp.exp(-np.log(2.0) * u2)

    rows = (
        position + drift * warming,
        1 / (width0 * (1 + broadening * warming)),
        heights * mixing,
        heights * (1 - mixing),
    )
    signal = jax.lax.map(lambda row: spectrum(*row), rows)
    x = 2 * (shift - shift.min()) / (shift.max() - shift.min()) - 1
    residual = signal + baseline @ jnp.stack([x**k for k in range(baseline.shape[1])]) - spectra
    return (residual**2 / (spectra + 1.0)).sum() + 0.01 * (jnp.diff(heights, axis=0) ** 2).sum()

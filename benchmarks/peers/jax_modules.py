"""The raced modules, rewritten for speed in JAX. Where there are several forms, the fastest counts.

Each form computes what its module does, from the same arguments and in the same call. It may reorder the work, but it
keeps the method: nothing is sorted or factorised beforehand, and a matrix exponential stays a general one.
"""

from collections.abc import Callable
from functools import partial, reduce
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.linalg import expm, solve_triangular
from jax.scipy.special import gammaln, logsumexp
from scipy.fft import next_fast_len

from benchmarks.programs.modules import LAYERS, RACED


def age_structured_sir(x, contacts, population, reported):
    settings, susceptibility = RACED["age_structured_sir"].module().SETTINGS, jnp.exp(x)

    def day(state, _):
        susceptible, infected = state
        new = susceptible * (1 - jnp.exp(-susceptibility * (contacts @ (infected / population))))
        return (susceptible - new, infected + new - settings["recovery"] * infected), new

    seed = jnp.full(len(population), settings["seed"])
    _, incidence = lax.scan(day, (population - seed, seed), length=7 * settings["weeks"])
    weekly = settings["reporting"] * incidence.reshape(-1, 7, len(population)).sum(axis=1)
    return jnp.mean((jnp.log1p(weekly) - jnp.log1p(reported)) ** 2)


def cox_partial(beta, covariates, time, event, penalty=0.1):
    # Positive floats are in the order of their bits, and XLA sorts ints faster.
    order = jnp.argsort(lax.bitcast_convert_type(time, jnp.int64), stable=False)
    score = (covariates @ beta).at[order].get(unique_indices=True, mode="promise_in_bounds")
    at_risk = lax.cumsum(jnp.exp(score), reverse=True)
    return -jnp.sum(event[order] * (score - jnp.log(at_risk))) + 0.5 * penalty * beta @ beta


def mlp_classifier(w, h, labels, _sizes, decay=1e-3):
    """JAX must know the sizes when it compiles, so it takes them from `LAYERS`."""
    start, squares = 0, 0.0
    for m, n in pairwise(LAYERS):
        weights, bias = w[start : start + m * n].reshape(m, n), w[start + m * n : start + (m + 1) * n]
        h = (jnp.tanh(h) if start else h) @ weights + bias
        start, squares = start + (m + 1) * n, squares + jnp.sum(weights**2)
    chosen = jnp.take_along_axis(jax.nn.softmax(h), labels[:, None], axis=1)
    return -jnp.mean(jnp.log(chosen + 1e-12)) + decay * squares


def neo_hookean_mesh(u, rest, triangles, forces, material):
    """The 2 × 2 algebra is written out, which spares a call of LAPACK for each triangle."""

    def edges(points):
        first, second, third = (points[corner] for corner in triangles.T)
        return *(second - first).T, *(third - first).T

    young, poisson = material["E"], material["nu"]
    mu, lam = young / (2 * (1 + poisson)), young * poisson / ((1 + poisson) * (1 - 2 * poisson))
    a, c, b, d = edges(rest)
    p, r, q, s = edges(rest + u.reshape(rest.shape))
    det = a * d - b * c
    log_j = jnp.log((p * s - q * r) / det)
    stretch = ((p * d - q * c) ** 2 + (q * a - p * b) ** 2 + (r * d - s * c) ** 2 + (s * a - r * b) ** 2) / det**2
    energy = 0.5 * mu * (stretch - 2) - mu * log_j + 0.5 * lam * log_j**2
    return 0.5 * jnp.abs(det) @ energy - forces.ravel() @ u


def normal_mixture(theta, data, k=3, *, stacked):
    log_weights = jax.nn.log_softmax(jnp.append(theta[: k - 1], 0.0))
    means, log_sds = theta[k - 1 : 2 * k - 1], theta[2 * k - 1 :]
    offsets, precisions = log_weights - log_sds - 0.5 * np.log(2 * np.pi), jnp.exp(-log_sds)
    if stacked:
        terms = offsets[:, None] - 0.5 * ((data - means[:, None]) * precisions[:, None]) ** 2
        return -jnp.sum(logsumexp(terms, axis=0))
    terms = [offsets[j] - 0.5 * ((data - means[j]) * precisions[j]) ** 2 for j in range(k)]
    top = lax.stop_gradient(reduce(jnp.maximum, terms))
    return -jnp.sum(top + jnp.log(sum(jnp.exp(term - top) for term in terms)))


def phase_retrieval(coefficients, measured):
    module = RACED["phase_retrieval"].module()
    phase = jnp.tensordot(coefficients, module.MODES, axes=1)
    field = jnp.fft.fft2(lax.complex(module.PUPIL * jnp.cos(phase), module.PUPIL * jnp.sin(phase)))
    intensity = field.real**2 + field.imag**2
    return jnp.sum((intensity / intensity.sum() - jnp.fft.ifftshift(measured)) ** 2) / jnp.sum(measured**2)


def qubit_pulse(controls, target, dt=0.2, detuning=0.3, *, batched):
    module = RACED["qubit_pulse"].module()
    ux, uy = controls.reshape(-1, 2).T[:, :, None, None]
    generators = -0.5j * dt * (detuning * module.sz + ux * module.sx + uy * module.sy)
    # The steps are short, and JAX pays for every squaring that it is allowed.
    exponential = partial(expm, max_squarings=1)

    def step(product, matrix):
        return (matrix if batched else exponential(matrix)) @ product, None

    product, _ = lax.scan(step, jnp.eye(2, dtype=complex), jax.vmap(exponential)(generators) if batched else generators)
    return 1 - jnp.abs(jnp.vdot(target, product)) ** 2 / 4 + 1e-3 * jnp.sum(controls**2)


def seir_rk4(parameters, times, observed, *, recompute):
    (beta, sigma, gamma), people = parameters, RACED["seir_rk4"].module().N

    def slope(y):
        infections = beta * y[0] * y[2] / people
        return jnp.array([-infections, infections - sigma * y[1], sigma * y[1] - gamma * y[2], gamma * y[2]])

    def step(y, h):
        k1 = slope(y)
        k2 = slope(y + h / 2 * k1)
        k3 = slope(y + h / 2 * k2)
        k4 = slope(y + h * k3)
        return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4), y[2]

    start = jnp.array([people - 10.0, 0.0, 10.0, 0.0])
    last, infected = lax.scan(jax.checkpoint(step, prevent_cse=False) if recompute else step, start, jnp.diff(times))
    return jnp.sqrt(jnp.mean((jnp.append(infected, last[2]) - observed) ** 2))


def garch_volatility(parameters, returns):
    mu, omega, alpha, gamma, beta, nu = parameters
    eps = returns - mu
    drive = omega + (alpha + gamma * (eps < 0)) * eps**2
    _, variance = lax.scan(lambda before, pushed: (pushed + beta * before, before), jnp.var(eps), drive)
    constant = gammaln((nu + 1) / 2) - gammaln(nu / 2) - 0.5 * jnp.log(np.pi * (nu - 2))
    terms = constant - 0.5 * jnp.log(variance) - (nu + 1) / 2 * jnp.log1p(eps**2 / (variance * (nu - 2)))
    return jnp.where((omega <= 0) | (nu <= 2) | (alpha + gamma / 2 + beta >= 1), 1e10, -jnp.sum(terms))


def gp_hyperparameters(log_theta, x, y, jitter=1e-8):
    theta = jnp.exp(log_theta)
    scaled = x / theta[2:]
    squares = jnp.sum(scaled**2, axis=1)
    kernel = theta[0] * jnp.exp(scaled @ scaled.T - 0.5 * (squares[:, None] + squares))
    factor = lax.linalg.cholesky(kernel + (theta[1] + jitter) * jnp.eye(len(y)), symmetrize_input=False)
    z = solve_triangular(factor, y, lower=True)
    return 0.5 * z @ z + jnp.log(jnp.diag(factor)).sum() + 0.5 * len(y) * np.log(2 * np.pi)


def _filter_directly(signal, taps):
    return jnp.convolve(signal, taps)[: len(signal)]


def _filter_by_shifts(signal, taps):
    padded = jnp.pad(signal, (len(taps), 0))
    return sum(taps[lag] * padded[len(taps) - lag : len(padded) - lag] for lag in range(len(taps)))


def _filter_by_fft(signal, taps):
    length = next_fast_len(len(signal) + len(taps), real=True)
    return jnp.fft.irfft(jnp.fft.rfft(signal, length) * jnp.fft.rfft(taps, length), length)[: len(signal)]


def spike_train_glm(w, stimulus, spikes, basis, dt=0.01, ridge=0.5, *, filtered):
    bias, k, h = jnp.split(w, [1, w.size - basis.shape[1]])
    spikes = spikes.astype(float)
    rate = 20 * jax.nn.softplus(bias + filtered(stimulus, k) + filtered(spikes, jnp.pad(basis @ h, (1, 0))))
    return dt * rate.sum() - spikes @ jnp.log(rate * dt) + ridge * jnp.sum(jnp.diff(k, 2) ** 2)


def _blur_directly(padded, blur):
    return jax.scipy.signal.convolve2d(padded, blur, mode="valid")


def _blur_by_shifts(padded, blur):
    rows, columns = np.subtract(padded.shape, blur.shape) + 1
    return sum(blur[-1 - i, -1 - j] * padded[i : i + rows, j : j + columns] for i, j in np.ndindex(blur.shape))


def _blur_by_fft(padded, blur):
    shape = [next_fast_len(length, real=True) for length in padded.shape]
    whole = jnp.fft.irfft2(jnp.fft.rfft2(padded, shape) * jnp.fft.rfft2(blur, shape), shape)
    return whole[blur.shape[0] - 1 : padded.shape[0], blur.shape[1] - 1 : padded.shape[1]]


def tv_deblurring(x, observed, blur, weight=0.02, eps=1e-2, *, blurred):
    image = x.reshape(observed.shape)
    misfit = blurred(jnp.pad(image, len(blur) // 2, mode="symmetric"), blur) - observed
    across, down = (
        jnp.pad(jnp.diff(image, axis=1), ((0, 0), (0, 1))),
        jnp.pad(jnp.diff(image, axis=0), ((0, 1), (0, 0))),
    )
    return 0.5 * jnp.sum(misfit**2) + weight * jnp.sqrt(across**2 + down**2 + eps**2).sum()


FORMS: dict[str, dict[str, Callable[..., jax.Array]]] = {
    "age_structured_sir": {"scan": age_structured_sir},
    "cox_partial": {"arrays": cox_partial},
    "mlp_classifier": {"arrays": mlp_classifier},
    "neo_hookean_mesh": {"written out": neo_hookean_mesh},
    "normal_mixture": {
        "stacked": partial(normal_mixture, stacked=True),
        "unrolled": partial(normal_mixture, stacked=False),
    },
    "phase_retrieval": {"arrays": phase_retrieval},
    "qubit_pulse": {"vmap": partial(qubit_pulse, batched=True), "scan": partial(qubit_pulse, batched=False)},
    "seir_rk4": {"scan": partial(seir_rk4, recompute=False), "checkpoint": partial(seir_rk4, recompute=True)},
    "garch_volatility": {"scan": garch_volatility},
    "gp_hyperparameters": {"arrays": gp_hyperparameters},
    "spike_train_glm": {
        "convolve": partial(spike_train_glm, filtered=_filter_directly),
        "shifts": partial(spike_train_glm, filtered=_filter_by_shifts),
        "FFT": partial(spike_train_glm, filtered=_filter_by_fft),
    },
    "tv_deblurring": {
        "convolve": partial(tv_deblurring, blurred=_blur_directly),
        "shifts": partial(tv_deblurring, blurred=_blur_by_shifts),
        "FFT": partial(tv_deblurring, blurred=_blur_by_fft),
    },
}

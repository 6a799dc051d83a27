"""Two-site chemical exchange lineshape fit through the Bloch-McConnell equations."""
import numpy as np
from numpy.fft import fft, fftfreq, fftshift
from scipy.linalg import expm

SW = 800.0  # spectral width, Hz
TD = 64
LB = 6.0  # line broadening, Hz


def simulate_fid(nu_a, nu_b, r2, kex, pb):
    pa = 1 - pb
    K = kex * np.array([[-pb, pa], [pb, -pa]])
    L = np.diag([2j * np.pi * nu_a - r2, 2j * np.pi * nu_b - r2]) + K
    propagator = expm(L / SW)
    m = np.array([pa, pb], dtype=complex)
    fid = []
    for _ in range(TD):
        fid.append(m.sum())
        m = propagator @ m
    return np.array(fid)


def process(fid, ph0, ph1):
    """Apodise, zero-fill, transform and phase (angles in degrees)."""
    fid = fid * np.exp(-np.pi * LB * np.arange(TD) / SW)
    fid[0] *= 0.5
    spec = fftshift(fft(fid, n=2 * TD))
    freq = fftshift(fftfreq(2 * TD, 1 / SW))
    return freq, np.real(spec * np.exp(1j * np.radians(ph0 + ph1 * freq / SW)))


def objective(x, measured_fid, noise):
    nu_a, nu_b, r2, log_kex, pb, ph0, ph1 = x
    freq, observed = process(measured_fid, ph0, ph1)
    _, model = process(simulate_fid(nu_a, nu_b, r2, np.exp(log_kex), pb), 0.0, 0.0)

    # amplitude and a linear baseline are projected out
    roi = np.abs(freq) < 300
    design = np.column_stack([model[roi], np.ones(roi.sum()), freq[roi] / SW])
    coef, *_ = np.linalg.lstsq(design, observed[roi], rcond=None)
    resid = observed[roi] - design @ coef
    return float(resid @ resid) / noise**2


def inputs():
    rng = np.random.default_rng(600)
    fid = 3.0 * simulate_fid(-80.0, 110.0, 18.0, 160.0, 0.3) * np.exp(-0.2j)
    fid += 0.02 * (rng.standard_normal(TD) + 1j * rng.standard_normal(TD))
    return np.array([-77.0, 104.0, 21.0, 4.9, 0.27, 9.0, 2.0]), fid, 0.1

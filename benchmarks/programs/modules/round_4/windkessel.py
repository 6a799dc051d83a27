"""Four-element Windkessel fit to an aortic pressure beat and its cuff readings."""
import numpy as np
from scipy import fft


def input_impedance(omega, Rp, C, Zc, L):
    s = 1j * omega
    return Rp / (1 + s * Rp * C) + s * L * Zc / (Zc + s * L)


def aortic_pressure(x, flow, period, venous=5.0):
    Rp, C, Zc, L = np.exp(x[:4])
    delay = x[4]  # catheter lag, s
    n = flow.shape[-1]
    omega = 2 * np.pi * fft.rfftfreq(n, d=period / n)
    P = fft.rfft(flow) * input_impedance(omega, Rp, C, Zc, L) * np.exp(-1j * omega * delay)
    P[13:] = 0  # harmonics beyond the catheter's bandwidth
    return venous + fft.irfft(P, n)


def objective(x, flow, pressure, period, cuff):
    model = aortic_pressure(x, flow, period)
    systolic, diastolic = model.max(), model.min()
    waveform = np.mean((model - pressure) ** 2)
    upstroke = np.mean(np.ediff1d(model - pressure) ** 2)
    return waveform + 2 * upstroke + 0.1 * ((systolic - cuff[0]) ** 2 + (diastolic - cuff[1]) ** 2)


def inputs():
    rng = np.random.default_rng(414)
    period, ejection = 0.85, 0.3
    t = np.linspace(0, period, 64, endpoint=False)
    flow = np.where(t < ejection, 400 * np.sin(np.pi * t / ejection), 0.0)
    truth = np.append(np.log([1.0, 1.4, 0.06, 0.006]), 0.012)
    pressure = aortic_pressure(truth, flow, period) + rng.normal(0, 1.0, t.size)
    return np.append(np.log([1.08, 1.2, 0.05, 0.008]), 0.008), flow, pressure, period, (121.0, 78.0)

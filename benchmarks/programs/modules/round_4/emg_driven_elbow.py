"""Calibrate an EMG-driven Hill-type elbow model against inverse-dynamics torque."""
import numpy as np
from scipy import signal

FS = 50.0
# musculotendon length (m) as a polynomial in the flexion angle
PATHS = {
    "biceps": np.poly1d([-0.006, -0.022, 0.40]),
    "brachialis": np.poly1d([-0.004, -0.010, 0.16]),
    "triceps": np.poly1d([-0.001, 0.023, 0.26]),
}


def activation(emg, tau, shape):
    pole = np.exp(-1 / (FS * tau))
    u = signal.lfilter([1 - pole], [1, -pole], emg)
    return (np.exp(shape * u) - 1) / (np.exp(shape) - 1)


def muscle_force(a, length, f_max, l_opt, l_slack, pennation=0.1):
    fibre = np.sqrt((length - l_slack) ** 2 + (l_opt * np.sin(pennation)) ** 2)
    l = fibre / l_opt
    v = np.gradient(l, 1 / FS) / 10
    active = np.exp(-((l - 1) ** 2) / 0.45)
    velocity = 0.886 - 0.318 * np.arcsinh(-8.149 * v - 0.374)
    passive = np.exp(4 * (l - 1) / 0.6) / np.expm1(4)
    return f_max * (a * active * velocity + passive) * (length - l_slack) / fibre


def objective(params, angle, emg, torque):
    total = np.zeros_like(angle)
    for name, path in PATHS.items():
        a = activation(emg[name], params["tau"], params["shape"])
        total -= path.deriv()(angle) * muscle_force(a, path(angle), *params[name])
    rmse = np.sqrt(np.mean((total - torque) ** 2))
    return rmse / np.ptp(torque) + 0.5 * (1 - np.corrcoef(total, torque)[0, 1])


def inputs():
    rng = np.random.default_rng(413)
    t = np.arange(60) / FS
    angle = 1.1 - 0.7 * np.cos(2 * np.pi * t / 1.2)
    b, a = signal.butter(2, 4, fs=FS)
    emg = {name: signal.filtfilt(b, a, np.abs(rng.normal(0, 0.25 + 0.15 * np.sin(5 * t + phase))))
           for name, phase in zip(PATHS, (0.0, 0.3, 3.0))}
    params = {"tau": 0.05, "shape": -1.2, "biceps": np.array([620.0, 0.116, 0.26]),
              "brachialis": np.array([990.0, 0.086, 0.06]), "triceps": np.array([800.0, 0.134, 0.15])}
    return params, angle, emg, 6 + 7 * np.sin(5 * t) + rng.normal(0, 0.5, t.size)

"""Two-pool variable-volume urea kinetics over a haemodialysis session and rebound."""
import numpy as np


def clearance(koa, qb, qd, quf):
    """Michaels' counter-current equation with a convective correction (L/min)."""
    e = np.exp(koa / qb * (1 - qb / qd))
    diffusive = qb * (e - 1) / (e - qb / qd)
    return diffusive + quf * (1 - diffusive / qb)


def make_rhs(kc, generation, v_intra, kd, quf):
    def rhs(y):
        ce, ci, ve = y
        transfer = kc * (ci - ce)
        return np.array([(transfer + generation - (kd - quf) * ce) / ve,
                         -transfer / v_intra,
                         -quf])
    return rhs


def rk4(f, y, h):
    k1 = f(y)
    k2 = f(y + h / 2 * k1)
    k3 = f(y + h / 2 * k2)
    k4 = f(y + h * k3)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def objective(x, rx, sample_times, urea):
    volume, kc, koa, generation = x.tolist()
    quf = rx["uf_litres"] / rx["minutes"]
    on = make_rhs(kc, generation, 2 * volume / 3, clearance(koa, rx["qb"], rx["qd"], quf), quf)
    off = make_rhs(kc, generation, 2 * volume / 3, 0.0, 0.0)

    t = np.arange(0, rx["minutes"] + 61, 10.0)
    y = np.zeros((t.size, 3))
    y[0] = rx["pre_urea"], rx["pre_urea"], volume / 3 + rx["uf_litres"]
    for n in range(t.size - 1):
        y[n + 1] = rk4(on if t[n] < rx["minutes"] else off, y[n], 10.0)
    return np.mean((np.interp(sample_times, t, y[:, 0]) / urea - 1) ** 2)


def inputs():
    rng = np.random.default_rng(12)
    rx = {"qb": 0.3, "qd": 0.5, "minutes": 240, "uf_litres": 2.4, "pre_urea": 24.0}
    times = np.array([30, 65, 120, 185, 240, 270, 300])
    urea = np.array([17.8, 14.9, 11.2, 8.1, 6.2, 7.4, 7.8]) * rng.lognormal(0, 0.03, 7)
    return np.array([36.0, 0.65, 0.8, 0.2]), rx, times, urea

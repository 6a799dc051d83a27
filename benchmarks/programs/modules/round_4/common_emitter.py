"""Size a common-emitter amplifier by nodal analysis for a target gain curve and low power."""
import numpy as np

VT, IS, BETA, VA, VCC = 0.02585, 1e-14, 150.0, 80.0, 12.0
PARTS = ["R1", "R2", "RC", "RE", "CE", "CIN"]
GND, SRC, BASE, EMIT, COLL = range(5)


def bias_current(v):
    vth = VCC * v["R2"] / (v["R1"] + v["R2"])
    r_loop = 1 / (1 / v["R1"] + 1 / v["R2"]) / BETA + v["RE"] * (1 + 1 / BETA)
    vbe = 0.68
    for _ in range(12):
        ic = IS * np.exp(vbe / VT)
        vbe -= (vbe + ic * r_loop - vth) / (1 + ic * r_loop / VT)
    return IS * np.exp(vbe / VT)


def stamp(Y, a, b, y):
    Y[np.ix_([a, b], [a, b])] += y * np.array([[1, -1], [-1, 1]])


def gain(v, ic, f, r_source=600.0, r_load=1e4):
    s = 2j * np.pi * f
    gm = ic / VT
    Y = np.zeros((5, 5), dtype=np.complex128)
    for a, b, y in [
        (SRC, GND, 1 / r_source),
        (SRC, BASE, s * v["CIN"]),
        (BASE, GND, 1 / v["R1"] + 1 / v["R2"]),
        (BASE, EMIT, gm / BETA + s * (2e-11 + 4e-10 * gm)),
        (BASE, COLL, s * 4e-12),
        (EMIT, GND, 1 / v["RE"] + s * v["CE"]),
        (COLL, EMIT, ic / VA),
        (COLL, GND, 1 / v["RC"] + 1 / r_load),
    ]:
        stamp(Y, a, b, y)
    Y[COLL, BASE] += gm
    Y[COLL, EMIT] -= gm
    Y[EMIT, BASE] -= gm
    Y[EMIT, EMIT] += gm
    return np.linalg.solve(Y[1:, 1:], [1 / r_source, 0, 0, 0])[COLL - 1]


def objective(log_values, freqs, target_db):
    v = dict(zip(PARTS, np.exp(log_values)))
    ic = bias_current(v)
    db = 20 * np.log10(np.abs([gain(v, ic, f) for f in freqs]))
    return np.mean((db - target_db) ** 2) + 100 * VCC * ic + (ic * v["RC"] - 0.4 * VCC) ** 2


def inputs():
    rng = np.random.default_rng(409)
    values = np.array([47e3, 10e3, 3.9e3, 1e3, 47e-6, 1e-6]) * rng.uniform(0.95, 1.05, 6)
    freqs = np.logspace(1.5, 6, 8)
    return np.log(values), freqs, 40 - 10 * np.log10((1 + (100 / freqs) ** 2) * (1 + (freqs / 5e5) ** 2))

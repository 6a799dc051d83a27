"""Dispatch cost of a five-bus network, with the AC power flow solved by Newton-Raphson."""
import numpy as np

BASE_MVA = 100.0
# from, to, r, x, line charging
BRANCHES = [
    (0, 1, 0.02, 0.06, 0.06), (0, 2, 0.08, 0.24, 0.05), (1, 2, 0.06, 0.18, 0.04),
    (1, 3, 0.06, 0.18, 0.04), (1, 4, 0.04, 0.12, 0.03), (2, 3, 0.01, 0.03, 0.02),
    (3, 4, 0.08, 0.24, 0.05),
]
PV, PQ = [1], [2, 3, 4]
COST = np.array([[0.043, 20.0, 100.0], [0.11, 17.0, 80.0]])


def make_ybus(n, tap, shunt):
    Y = np.zeros((n, n), dtype=np.complex128)
    for f, t, r, x, b in BRANCHES:
        y = 1 / complex(r, x)
        a = tap if (f, t) == (1, 4) else 1.0
        Y[f, f] += (y + 0.5j * b) / a**2
        Y[t, t] += y + 0.5j * b
        Y[f, t] -= y / a
        Y[t, f] -= y / a
    Y[3, 3] += 1j * shunt
    return Y


def newton_pf(Y, S, Vm, tol=1e-11, max_it=15):
    Va = np.zeros(len(S))
    pvpq = PV + PQ
    for _ in range(max_it):
        V = Vm * np.exp(1j * Va)
        Ibus = Y @ V
        mis = V * np.conj(Ibus) - S
        f = np.r_[mis[pvpq].real, mis[PQ].imag]
        if np.linalg.norm(f, np.inf) < tol:
            return V
        dV, dI, dE = np.diag(V), np.diag(Ibus), np.diag(V / abs(V))
        dS_dVm = dV @ np.conj(Y @ dE) + np.conj(dI) @ dE
        dS_dVa = 1j * dV @ np.conj(dI - Y @ dV)
        J = np.block([[dS_dVa[np.ix_(pvpq, pvpq)].real, dS_dVm[np.ix_(pvpq, PQ)].real],
                      [dS_dVa[np.ix_(PQ, pvpq)].imag, dS_dVm[np.ix_(PQ, PQ)].imag]])
        dx = np.linalg.solve(J, -f)
        Va[pvpq] += dx[:len(pvpq)]
        Vm[PQ] += dx[len(pvpq):]
    raise RuntimeError("power flow did not converge")


def objective(x, load):
    pg, v_slack, v_gen, tap, shunt = x
    Y = make_ybus(len(load), tap, shunt)
    S = -load / BASE_MVA
    S[1] += pg
    Vm = np.ones(len(load))
    Vm[:2] = v_slack, v_gen
    V = newton_pf(Y, S, Vm)
    p_slack = (V[0] * np.conj(Y[0] @ V)).real
    fuel = sum(np.polyval(c, p * BASE_MVA) for c, p in zip(COST, (p_slack, pg)))
    return fuel + 2e4 * np.sum((np.abs(V[PQ]) - 1.0) ** 2)


def inputs():
    rng = np.random.default_rng(9)
    load = np.array([0, 20 + 10j, 45 + 15j, 40 + 5j, 60 + 10j]) * rng.uniform(0.9, 1.1, 5)
    return np.array([0.45, 1.05, 1.03, 0.985, 0.06]), load

"""Bogoliubov-de Gennes free energy of a disordered s-wave superconducting ring threaded by flux."""
import numpy as np
from numpy.linalg import eigvalsh


def hopping_matrix(onsite, mu, flux, t=1.0):
    n = len(onsite)
    h = np.zeros((n, n), dtype=complex)
    peierls = np.exp(2j * np.pi * flux / n)
    for i in range(n):
        j = (i + 1) % n
        h[i, i] = onsite[i] - mu
        h[i, j] = -t * peierls
        h[j, i] = np.conj(h[i, j])
    return h


def bdg_hamiltonian(h, gap):
    D = np.diag(gap)
    return np.block([[h, D], [D.conj().T, -h.conj()]])


def objective(order, onsite, U=2.2, mu=-0.4, T=0.08):
    """Mean-field grand potential per site; order = (amplitude, phase, flux)."""
    amplitude, phase, flux = order
    gap = amplitude * np.exp(1j * phase)
    h = hopping_matrix(onsite, mu, flux)
    E = eigvalsh(bdg_hamiltonian(h, gap))
    E = E[E > 0]
    quasiparticles = -np.sum(E + 2 * T * np.log1p(np.exp(-E / T)))
    condensate = np.vdot(gap, gap).real / U
    inductive = 0.5 * (flux - 0.1) ** 2 / 0.8
    return (quasiparticles + condensate + np.trace(h).real + inductive) / len(onsite)


def inputs():
    rng = np.random.default_rng(1957)
    n = 8
    order = (rng.uniform(0.3, 0.5, n), rng.normal(0, 0.3, n), 0.14)
    return order, rng.uniform(-0.6, 0.6, n)

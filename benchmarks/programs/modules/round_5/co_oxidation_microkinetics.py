"""Mean-field microkinetics of CO oxidation on a metal, fitted to turnover frequencies."""
import numpy as np

KB = 8.617333e-5  # eV/K
H = 4.135668e-15  # eV s


def rate_constants(energies, T):
    E_co, E_o, Ea_diss, Ea_rxn = energies
    kT = KB * T
    nu = kT / H
    return {
        "ads": 1e5,
        "des": 1e5 * np.exp((E_co + 1.5e-3 * T) / kT),
        "diss": 1e5 * np.exp(-Ea_diss / kT),
        "rec": 1e5 * np.exp((2 * E_o - Ea_diss + 1.6e-3 * T) / kT),
        "rxn": nu * np.exp(-Ea_rxn / kT),
    }


def steady_state(k, p_co, p_o2):
    A, B = k["ads"] * p_co, 2 * k["diss"] * p_o2
    theta = np.array([A / (A + k["des"]), 1e-3])
    for _ in range(60):
        co, o = theta
        free = 1 - co - o
        r = k["rxn"] * co * o
        f = np.array([A * free - k["des"] * co - r, B * free**2 - 2 * k["rec"] * o**2 - r])
        J = np.array([[-A - k["des"] - k["rxn"] * o, -A - k["rxn"] * co],
                      [-2 * B * free - k["rxn"] * o, -2 * B * free - 4 * k["rec"] * o - k["rxn"] * co]])
        step = np.linalg.solve(J, -f)
        theta += step
        if np.linalg.norm(step) < 1e-13:
            return theta
    raise RuntimeError("coverages did not converge")


def objective(energies, experiments, dft, dft_sigma=0.2):
    residuals = []
    for T, p_co, p_o2, tof in experiments:
        k = rate_constants(energies, T)
        residuals.append(np.log10(k["rxn"] * np.prod(steady_state(k, p_co, p_o2)) / tof))
    return np.dot(residuals, residuals) + 0.5 * np.sum(((energies - dft) / dft_sigma) ** 2)


def inputs():
    rng = np.random.default_rng(9)
    dft = np.array([-1.1, -1.0, 0.25, 0.95])
    experiments = [(T, p, 0.1, 2e2 * np.exp(-1.2e4 * (1 / T - 1 / 560)) * 0.02 / p * rng.lognormal(0, 0.2))
                   for T in (500.0, 530.0, 560.0) for p in (0.02, 0.05)]
    return dft + rng.normal(0, 0.02, 4), experiments, dft

"""Single-particle lithium-ion cell with lumped heating, fitted to a pulse discharge."""
from dataclasses import dataclass

import numpy as np
from scipy.constants import R, physical_constants
from scipy.interpolate import PchipInterpolator

F = physical_constants["Faraday constant"][0]
T_REF = 298.15

ocp_positive = PchipInterpolator([0.2, 0.3, 0.45, 0.6, 0.75, 0.9, 1.0],
                                 [4.40, 4.22, 4.03, 3.84, 3.71, 3.57, 3.30])


def ocp_negative(sto):
    return (1.9793 * np.exp(-39.3631 * sto) + 0.2482
            - 0.0909 * np.tanh(29.8538 * (sto - 0.1234))
            - 0.04478 * np.tanh(14.9159 * (sto - 0.2769))
            - 0.0205 * np.tanh(30.4444 * (sto - 0.6103)))


@dataclass
class CellParameters:
    diffusion_rate: np.ndarray  # D / r^2 for (negative, positive), 1/h
    exchange_current: np.ndarray  # A
    resistance: float  # ohm
    activation_energy: float  # kJ/mol
    cooling: float  # W/K

    def arrhenius(self, temp: float) -> float:
        return np.exp(1e3 * self.activation_energy / R * (1 / T_REF - 1 / temp))


def simulate(p: CellParameters, current: np.ndarray, dt: float, shells: int = 6) -> np.ndarray:
    edges = np.linspace(0, 1, shells + 1)
    volume = np.diff(edges**3) / 3
    capacity = np.array([-5.8, 8.7]) * 3600
    sto = np.tile([[0.8], [0.33]], (1, shells))
    temp = T_REF
    voltage = np.zeros_like(current)
    for k, amps in enumerate(current):
        flux = np.zeros((2, shells + 1))
        flux[:, 1:-1] = -p.diffusion_rate[:, None] / 3600 * np.diff(sto, axis=1) * shells
        flux[:, -1] = -amps / (3 * capacity)
        sto = sto - dt * np.diff(flux * edges**2, axis=1) / volume
        surf = 1.5 * sto[:, -1] - 0.5 * sto[:, -2]
        i0 = p.exchange_current * p.arrhenius(temp) * np.sqrt(surf * (1 - surf))
        loss = 2 * R * temp / F * np.arcsinh(amps / (2 * i0)).sum() + amps * p.resistance
        voltage[k] = ocp_positive(surf[1]) - ocp_negative(surf[0]) - loss
        temp += dt * (amps * loss - p.cooling * (temp - T_REF)) / 70.0
    return voltage


def objective(p: CellParameters, current: np.ndarray, measured: np.ndarray, dt: float) -> float:
    return 1e3 * np.sqrt(np.mean(np.square(simulate(p, current, dt) - measured)))


def inputs():
    rng = np.random.default_rng(21700)
    current = np.repeat([5.0, 0.0, 10.0, 2.5], 10)
    true = CellParameters(np.array([2.0, 0.9]), np.array([3.0, 12.0]), 0.015, 35.0, 0.1)
    measured = simulate(true, current, 10.0) + rng.normal(0, 2e-3, current.size)
    guess = CellParameters(np.array([1.6, 1.2]), np.array([3.6, 10.0]), 0.018, 30.0, 0.14)
    return guess, current, measured, 10.0

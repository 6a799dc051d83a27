"""MAP estimate of a patient's propofol PK/PD parameters from BIS readings."""
from dataclasses import astuple, dataclass

import numpy as np
from scipy.linalg import expm


@dataclass
class Patient:
    v1: float = 4.27
    cl: float = 1.89
    q2: float = 1.29
    q3: float = 0.836
    ke0: float = 0.456
    ce50: float = 3.1
    gamma: float = 1.9

    @property
    def system(self) -> np.ndarray:
        k10, k12, k13 = self.cl / self.v1, self.q2 / self.v1, self.q3 / self.v1
        k21, k31 = self.q2 / 18.9, self.q3 / 238.0
        return np.array([
            [-(k10 + k12 + k13), k21, k31, 0],
            [k12, -k21, 0, 0],
            [k13, 0, -k31, 0],
            [self.ke0 / self.v1, 0, 0, -self.ke0],
        ])

    def bis(self, ce):
        return 93.0 / (1 + (ce / self.ce50) ** self.gamma)


def effect_site(patient: Patient, infusion: np.ndarray, dt: float) -> np.ndarray:
    M = np.zeros((5, 5))
    M[:4, :4] = patient.system
    M[0, 4] = 1.0
    E = expm(M * dt)
    state = np.zeros(4)
    ce = np.empty(len(infusion))
    for k, rate in enumerate(infusion):
        state = E[:4, :4] @ state + E[:4, 4] * rate
        ce[k] = state[3]
    return ce


def objective(patient: Patient, infusion: np.ndarray, bis: np.ndarray, dt: float) -> float:
    residual = (patient.bis(effect_site(patient, infusion, dt)) - bis) / 5.0
    eta = np.log(np.array(astuple(patient)) / np.array(astuple(Patient())))
    return float(residual @ residual + np.sum((eta / 0.3) ** 2))


def inputs():
    rng = np.random.default_rng(11)
    infusion = np.r_[np.full(2, 110.0), np.full(22, 11.0), np.zeros(8)]
    true = Patient(cl=1.6, ce50=2.7)
    bis = true.bis(effect_site(true, infusion, 0.5)) + rng.normal(0, 4, 32)
    return Patient(4.5, 1.75, 1.2, 0.9, 0.42, 2.9, 2.0), infusion, bis, 0.5

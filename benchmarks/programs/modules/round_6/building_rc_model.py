"""Grey-box RC model of a heated room, identified by the Kalman filter's prediction errors."""
import numpy as np
import scipy.linalg as sla


class Zone:
    """States: indoor air and envelope. Inputs: outdoor temperature, heating, irradiance."""

    def __init__(self, envelope, gains):
        Ri, Ro, Rw = (envelope[k] for k in ("R_in", "R_out", "R_window"))
        conductance = np.array([[-1 / Ri - 1 / Rw, 1 / Ri], [1 / Ri, -1 / Ri - 1 / Ro]])
        forcing = np.array([[1 / Rw, gains["efficiency"], gains["aperture"]], [1 / Ro, 0, 0.2 * gains["aperture"]]])
        inv_c = np.diag(np.reciprocal(envelope["capacity"]))
        self.A, self.B = inv_c @ conductance, inv_c @ forcing

    def discretise(self, dt):
        n, m = self.B.shape
        M = sla.expm(np.vstack([np.hstack([self.A, self.B]), np.zeros((m, n + m))]) * dt)
        return M[:n, :n], M[:n, n:]


def objective(params, u, indoor, dt=1.0):
    Ad, Bd = Zone(params["envelope"], params["gains"]).discretise(dt)
    Q = sla.block_diag(*np.exp(2 * params["noise"][:2])) * dt
    R = np.exp(2 * params["noise"][2])
    C = np.array([[1.0, 0.0]])
    state = np.array([[indoor[0]], [indoor[0] - 4.0]])
    P = sla.solve_discrete_lyapunov(Ad, Q)
    nll = 0.0
    for uk, yk in zip(u, indoor):
        if np.isfinite(yk):
            innovation = yk - (C @ state).item()
            S = (C @ P @ C.T).item() + R
            gain = P @ C.T / S
            state = state + gain * innovation
            P = (np.eye(2) - gain @ C) @ P
            nll += 0.5 * (np.log(2 * np.pi * S) + innovation**2 / S)
        state = Ad @ state + Bd @ uk[:, None]
        P = Ad @ P @ Ad.T + Q
    return nll


def inputs():
    rng = np.random.default_rng(52)
    hour = np.arange(36)
    wave = np.sin(2 * np.pi * (hour - 8) / 24)
    u = np.column_stack([4 + 4 * wave, 2.0 * (hour % 24 > 5), 0.35 * wave.clip(0)])
    indoor = 19.5 + 1.4 * wave + rng.normal(0, 0.15, 36)
    indoor[[11, 12, 29]] = np.nan
    params = {"envelope": {"R_in": 2.5, "R_out": 9.0, "R_window": 28.0, "capacity": np.array([2.2, 14.0])},
              "gains": {"efficiency": 0.92, "aperture": 2.1}, "noise": np.array([-1.4, -1.8, -1.9])}
    return params, u, indoor

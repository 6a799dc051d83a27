"""Shallow-ice flowline model: invert surface observations for sliding and mass balance."""
import numpy as np

RHO_ICE = 917.0
GRAV = 9.81
N_GLEN = 3


class Flowline:
    def __init__(self, dist, bed, thickness):
        self.dist = dist
        self.dx = dist[1] - dist[0]
        self.bed = bed
        self.H = np.array(thickness, dtype=float)

    @property
    def surface(self):
        return self.bed + self.H

    def velocity(self, A, slip):
        """Depth-averaged velocity (m/yr) and thickness on the staggered grid."""
        slope = np.diff(self.surface) / self.dx
        Hm = 0.5 * (self.H[1:] + self.H[:-1])
        taud = -RHO_ICE * GRAV * Hm * slope
        creep = 2 * A / (N_GLEN + 2) * np.abs(taud) ** (N_GLEN - 1) * taud * Hm
        return creep + slip * taud, Hm

    def step(self, A, slip, smb, dt):
        u, Hm = self.velocity(A, slip)
        flux = np.pad(u * Hm, 1)
        flux[-1] = flux[-2]
        self.H += dt * (smb - np.diff(flux) / self.dx)
        np.maximum(self.H, 0.0, out=self.H)


def objective(params, dist, bed, H0, u_obs, dhdt_obs, years=2.0, nsteps=40):
    glacier = Flowline(dist, bed, H0)
    mid = dist[:-1] + glacier.dx / 2
    knots = np.linspace(dist[0], dist[-1], len(params["log_slip"]))
    slip = np.exp(np.interp(mid, knots, params["log_slip"]))
    A = 7.5e-17 * params["enhancement"]

    for _ in range(nsteps):
        smb = np.clip(params["gradient"] * (glacier.surface - params["ela"]), -8.0, 2.0)
        glacier.step(A, slip, smb, years / nsteps)

    u, _ = glacier.velocity(A, slip)
    misfit = np.nansum(((u - u_obs) / 5.0) ** 2)
    misfit += np.sum((((glacier.H - H0) / years - dhdt_obs) / 0.5) ** 2)
    return 0.5 * misfit + 3.0 * np.sum(np.diff(params["log_slip"]) ** 2)


def inputs():
    rng = np.random.default_rng(5)
    dist = np.linspace(0.0, 9500.0, 20)
    bed = 3100.0 - 0.09 * dist + 12.0 * np.sin(dist / 900.0)
    H0 = 60.0 + 90.0 * np.sin(np.pi * dist / 9500.0)
    u_obs = 0.2 * H0[1:] + rng.normal(0, 2, 19)
    u_obs[[3, 12]] = np.nan  # decorrelated pixels
    params = {"log_slip": rng.normal(-9.2, 0.2, 5), "enhancement": 1.1,
              "ela": 2820.0, "gradient": 0.007}
    return params, dist, bed, H0, u_obs, rng.normal(-0.6, 0.3, 20)

"""Induced drag of a tapered, twisted wing from Prandtl lifting-line theory."""
import numpy as np

N = 12  # odd Fourier modes


def objective(x, span, area, CL_target, a0=2*np.pi):
    taper = x[0]
    twist = np.radians(x[1:])

    theta = np.linspace(np.pi/(2*N), np.pi/2, N)
    eta = np.cos(theta)
    c_root = 2*area/(span*(1 + taper))
    chord = c_root*(1 - (1 - taper)*eta)
    alpha = np.interp(eta, np.linspace(0, 1, len(twist)), twist)

    n = np.arange(1, 2*N, 2)
    mu = chord*a0/(4*span)
    lhs = np.sin(np.outer(theta, n))*(1 + np.outer(mu/np.sin(theta), n))
    A = np.linalg.solve(lhs, mu*alpha)

    AR = span**2/area
    CL = np.pi*AR*A[0]
    CDi = np.pi*AR*np.sum(n*A**2)
    return 1e4*CDi + 5e4*(CL - CL_target)**2


def inputs():
    return np.array([0.55, 6.5, 6.0, 5.2, 3.9]), 11.0, 16.2, 0.5

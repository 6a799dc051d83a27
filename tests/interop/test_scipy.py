"""SciPy's solvers take the functions as they are."""

import pickle

import numpy as np
import pytest
from scipy import integrate, optimize

import adnb

SOURCE = """
def misfit(w: Array[float], target: Array[float], weight: float = 1.0) -> float:
    return sum(weight * (w - target) ** 2 + (w - target) ** 4)

def bowl(w: Array[float]) -> float:
    return sum(cosh(w - 1))

def decay(t: Array[float], height: float, rate: float) -> Array[float]:
    return height * exp(-rate * t)

def residuals(p: Array[float], t: Array[float], y: Array[float]) -> Array[float]:
    return decay(t, p[0], p[1]) - y

def spring(t: float, y: Array[float], k: float) -> Array[float]:
    return array([y[1], -k * y[0]])

def crossing(t: float, y: Array[float], k: float) -> float:
    return y[0]
"""
TARGET = np.array([1.0, -2.0, 0.5])


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


@pytest.mark.parametrize(
    ("method", "second"),
    [
        ("L-BFGS-B", None),
        ("SLSQP", None),
        ("trust-exact", "hess"),
        ("Newton-CG", "hess"),
        ("Newton-CG", "hessp"),
        ("trust-krylov", "hessp"),
        ("trust-constr", "hessp"),
    ],
)
def test_minimize(m, method, second):
    curvature = {second: {"hess": adnb.hessian, "hessp": adnb.hessp}[second](m.misfit)} if second else {}
    f = adnb.value_and_grad(m.misfit)
    found = optimize.minimize(f, np.zeros(3), args=(TARGET,), jac=True, method=method, tol=1e-9, **curvature)
    np.testing.assert_allclose(found.x, TARGET, atol=1e-4)


def test_hessp_takes_the_vector_second(m):
    hessp, w, vector = pickle.loads(pickle.dumps(adnb.hessp(m.misfit))), np.zeros(3), np.array([1.0, 2.0, 3.0])
    np.testing.assert_allclose(hessp(w, vector, TARGET), (2 + 12 * TARGET**2) * vector)
    np.testing.assert_allclose(hessp(w, vector, TARGET, 5.0), (10 + 12 * TARGET**2) * vector)


def test_hvp_serves_where_there_are_no_other_arguments(m):
    found = optimize.minimize(m.bowl, np.zeros(2), jac=adnb.grad(m.bowl), hessp=adnb.hvp(m.bowl), method="trust-ncg")
    np.testing.assert_allclose(found.x, 1, atol=1e-4)


@pytest.mark.parametrize("method", ["trf", "lm"])
def test_least_squares(m, method):
    t = np.linspace(0, 2, 20)
    y = 3 * np.exp(-0.7 * t)
    found = optimize.least_squares(m.residuals, [1, 1], adnb.jacobian(m.residuals), method=method, args=(t, y))
    np.testing.assert_allclose(found.x, [3, 0.7])
    # It counts the parameters in the signature.
    np.testing.assert_allclose(optimize.curve_fit(m.decay, t, y, method=method)[0], [3, 0.7])


@pytest.mark.parametrize("method", ["RK45", "Radau", "BDF", "LSODA"])
def test_solve_ivp(m, method):
    implicit = {} if method == "RK45" else {"jac": adnb.jacobian(m.spring, wrt="y")}
    options = {"args": (4.0,), "events": m.crossing, "rtol": 1e-8, "atol": 1e-10, **implicit}
    found = integrate.solve_ivp(m.spring, (0, 1), [1, 0], method, **options)
    np.testing.assert_allclose([found.y[0, -1], *found.t_events[0]], [np.cos(2), np.pi / 4], atol=1e-6)

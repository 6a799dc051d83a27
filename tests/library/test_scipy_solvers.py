"""SciPy's root finders and ODE solvers against the originals. tests/solvers has their derivatives and hard cases."""

import numpy as np
from scipy import integrate, optimize

from tests.library.against_originals import case, long_test_of

TIMES, TIGHT = np.linspace(0, 2, 4), {"rtol": 1e-12, "atol": 1e-13}


def cubic(x, a):
    return x**3 + x - a


def system(x, p):
    return [x[0] ** 2 + x[1] - p[0], x[0] - p[1] * x[1] ** 3]


def swing(y, t, k):
    return y[1], np.cos(t) - k * np.sin(y[0])


def solved(k, times):
    found = integrate.solve_ivp(lambda t, y, k: swing(y, t, k), (0, 3), [1, 0], t_eval=times, args=(k,), **TIGHT)
    return found.t, found.y, found.success


def near(function, *arguments, **options):
    return case(function, *arguments, rtol=1e-7, **options)


CASES = {
    "scipy.optimize.brentq": near(lambda a: optimize.brentq(cubic, 0, 5, args=(a,)), 3.0, edges=[(0.0,), (-1.0,)]),
    "scipy.optimize.bisect": near(lambda a: optimize.bisect(cubic, 5, 0, a), 3.0, edges=[(130.0,)], smooth=False),
    "scipy.optimize.newton": near(lambda a: optimize.newton(cubic, 1, args=(a,), tol=1e-14), 3.0),
    "scipy.optimize.newton of many": near(
        lambda a: optimize.newton(cubic, np.ones(4), lambda x, a: 3 * x**2 + 1, (a,), tol=1e-14), TIMES + 1
    ),
    "scipy.optimize.fsolve": near(lambda p: optimize.fsolve(system, [1, 1], (p,), xtol=1e-12), np.array([3.0, 2.0])),
    "scipy.optimize.fsolve of a number": near(lambda a: optimize.fsolve(cubic, 1.0, a, xtol=1e-12), 3.0),
    "scipy.optimize.root": near(lambda p: optimize.root(system, [1, 1], (p,), tol=1e-12).x, np.array([3.0, 2.0])),
    "scipy.optimize.root_scalar": near(lambda a: optimize.root_scalar(cubic, (a,), bracket=[0, 5]).root, 3.0),
    "scipy.optimize.root_scalar with its slope": near(
        lambda a: optimize.root_scalar(lambda x: (cubic(x, a), 3 * x * x + 1), x0=1.0, fprime=True).root, 3.0
    ),
    "scipy.optimize.fixed_point": near(lambda a: optimize.fixed_point(lambda x: a * np.cos(x), 1.0, xtol=1e-13), 2.0),
    "scipy.optimize.fixed_point by iteration": near(
        lambda a: optimize.fixed_point(lambda x, a: a * np.cos(x), 1.0, (a,), 1e-14, method="iteration"), 0.9
    ),
    "scipy.integrate.odeint": near(
        lambda k, times: integrate.odeint(swing, [1, 0], times, (k,), **TIGHT),
        2.0,
        TIMES,
        edges=[(2.0, -TIMES), (2.0, np.array([0, 0, 1, 1.0])), (2.0, np.array([0, 2, 1, 3.0]))],
    ),
    "scipy.integrate.odeint of a number": near(
        lambda k: integrate.odeint(lambda t, y: -k * y * t, 1, [0, 1, 2], tfirst=True, tcrit=[2], hmax=0.5, **TIGHT),
        2.0,
    ),
    "scipy.integrate.solve_ivp": near(solved, 2.0, TIMES + 0.5, edges=[(2.0, TIMES + 2)]),
}

test_against_originals = long_test_of(CASES)

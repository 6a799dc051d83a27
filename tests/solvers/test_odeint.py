"""`odeint` on stiff problems, and its derivatives where the solution's own steps would not do for them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import odeint, solve_ivp

import adnb
from adnb import grad, hessian, jacobian, jit, jvp
from tests.library.against_originals import array, assert_derivatives
from tests.sizes import size

long = pytest.mark.skipif(size(True, False), reason="takes long to compile")


def robertson(y, t, k):
    slow, fast, back = k[0] * y[0], k[1] * y[1] ** 2, k[2] * y[1] * y[2]
    return [back - slow, slow - back - fast, fast]


def reaction(k, times, rtol=1e-8, atol=1e-14):
    return odeint(robertson, [1, 0, 0], times, args=(k,), rtol=rtol, atol=atol, mxstep=100_000)


RATES, AGES = np.array([0.04, 3e7, 1e4]), np.array([0, 0.4, 40, 4e4, 4e10])


@long
def test_robertson():
    assert_allclose(jit(reaction)(RATES, AGES), reaction(RATES, AGES, 1e-12, 1e-20), rtol=1e-6)


@long
def test_robertson_has_accurate_derivatives():
    def moved(shift):
        return reaction(RATES * np.exp(shift), AGES, 1e-13, 1e-22)

    expected = np.stack([(moved(1e-4 * e) - moved(-1e-4 * e)) / 2e-4 for e in np.eye(3)], -1)
    scale = moved(0)[..., None] + 1e-9
    assert_allclose(jacobian(reaction)(RATES, AGES) * RATES / scale, expected / scale, atol=1e-5)


@long
def test_van_der_pol():
    def position(mu, tol=1.49012e-8):
        def rates(y, t):
            return y[1], mu * (1 - y[0] ** 2) * y[1] - y[0]

        return odeint(rates, [2, 0], [0, 3000], rtol=tol, atol=tol, mxstep=10**6)[1, 0]

    assert_allclose(jit(position)(1000.0), position(1000.0, 1e-12), rtol=1e-6)
    assert_allclose(grad(position)(1000.0), (position(1000.1, 1e-12) - position(999.9, 1e-12)) / 0.2, rtol=1e-4)


def forced(p, times):
    """With a start of 1 and a push of 0 it never moves."""
    start, rate, push, frequency = p
    return odeint(lambda y, t: rate * (1 - y) + push * np.cos(frequency * t), start, times)[-1, 0]


def forced_exactly(p, times):
    start, rate, push, frequency = p

    def steady(t):
        return push * (rate * np.cos(frequency * t) + frequency * np.sin(frequency * t)) / (rate**2 + frequency**2)

    return 1 + steady(times[-1]) + (start - 1 - steady(times[0])) * np.exp(-rate * (times[-1] - times[0]))


FORCED = [
    ([1, 0.3, 0, 20], [0, 10]),
    ([1, 0.3, 1e-13, 20], [0, 10]),
    ([1, 1e6, 0, 5], [0, 1, 10]),
    ([2, 1e6, 1e6, 5], [0, 3]),
    ([2, 0.5, 1, 3], [1, 2, 2, 4]),
    ([2, 0.5, 1, 3], [1, -2]),
    ([2, 0.5, 1, 3], [1, 1]),
]
slopes = grad(forced, wrt=(0, 1))


@pytest.mark.parametrize(("p", "times"), FORCED)
def test_derivatives_by_the_start_the_parameters_and_the_times(p, times):
    p, times = np.array(p, float), np.array(times, float)
    for found, expected in zip(slopes(p, times), grad(forced_exactly, wrt=(0, 1))(p, times), strict=True):
        assert_allclose(found, expected, rtol=1e-6, atol=2e-7)


@long
@pytest.mark.parametrize(("p", "times"), FORCED)
def test_forward_mode_and_the_second_order(p, times):
    p, times = np.array(p, float), np.array(times, float)
    assert_allclose(jvp(forced)(p, times, np.ones(4)), jvp(forced_exactly)(p, times, np.ones(4)), rtol=1e-6, atol=2e-7)
    assert_allclose(hessian(forced)(p, times), hessian(forced_exactly)(p, times), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("p", [[2, np.nan, 0, 1], [2, -1e3, 0, 1]])
def test_a_solution_that_is_not_finite_raises(p):
    with pytest.raises(RuntimeError, match="the ODE solver stopped at t = "):
        slopes(np.array(p, float), np.array([0, 10.0]))


def infused(rate, stop):
    return odeint(lambda y, t: (rate if t < stop else 0.0) - y, 0.0, [0, 3], tcrit=[1.0])[-1, 0]


@long
@pytest.mark.filterwarnings("ignore:.*cannot influence")
def test_a_jump_may_not_move():
    for stop in (1.0, 1.7):
        assert_allclose(grad(infused)(2.0, stop), np.exp(stop - 3) - np.exp(-3), rtol=1e-5)
        with pytest.raises(ValueError, match="rates jump"):
            grad(infused, wrt="stop")(2.0, stop)
    with pytest.raises(ValueError, match="rates jump"):
        grad(lambda k: odeint(lambda y, t: -k if y[0] > 1 else -0.1, 2.0, [0, 3])[-1, 0])(1.3)


@long
def test_a_kink_or_a_steep_rise_may_move():
    def end(at):
        def rates(y, t):
            return np.maximum(t - at, 0) + np.tanh(1e4 * (t - 2 * at)) + 0 * y

        return odeint(rates, 0.0, [0, 3])[-1, 0]

    assert_allclose(grad(end)(1.1), -(3 - 1.1) - 4, rtol=1e-5)


def test_a_hessian_is_right_where_nothing_moves_and_raises_if_a_kink_does():
    def end(a, lag, speed):
        def rates(y, t):
            return a * a * np.cos(5 * t) + max(t - lag - speed * a, 0.0) - y

        return odeint(rates, 0.0, [0, 10])[-1, 0]

    curvature, expected = hessian(end), (np.cos(50) + 5 * np.sin(50) - np.exp(-10)) / 13
    for a, lag, speed in [(0.0, 20.0, 1.0), (1e-8, 20.0, 1.0), (0.0, 3.0, 0.0), (1.0, 3.0, 0.0)]:
        assert_allclose(curvature(a, lag, speed), expected, rtol=1e-6)
    with pytest.raises(ValueError, match="rates have a kink"):
        curvature(0.0, 3.0, 1.0)


@long
def test_a_hessian_raises_at_a_kink_in_the_state_unless_that_has_decayed():
    def end(k, level):
        def rates(y, t):
            flow = k * np.maximum(y[0] - level, 0)
            return [0.1 * level - flow, flow - 0.1 * y[1]]

        return odeint(rates, [1, 0], [0, 50])[-1, 1]

    exactly = hessian(lambda k: k / (0.1 - k) * (np.exp(-50 * k) - np.exp(-5)))
    for k in (1.0, 100.0, 1e8):
        assert_allclose(hessian(end)(k, 0.0), exactly(k), atol=1e-7)
    with pytest.raises(ValueError, match="rates have a kink"):
        hessian(end, wrt=(0, 1))(1.0, 2.0)


@long
def test_the_third_order():
    def end(a, lag):
        return odeint(lambda y, t: a**3 * np.cos(5 * t) + max(t - lag - a, 0.0) ** 2 - y, 0.0, [0, 10])[-1, 0]

    third = grad(grad(grad(end)))
    assert_allclose(third(0.0, 20.0), 3 * (np.cos(50) + 5 * np.sin(50) - np.exp(-10)) / 13, rtol=1e-6)
    with pytest.raises(ValueError, match="rates have a kink"):
        third(0.0, 3.0)


@long
def test_a_kink_may_move_under_the_gradient_of_a_shooting_method():
    def inflow(level):
        return adnb.root(lambda v: odeint(lambda y, t: v - np.maximum(y - level, 0), 0.0, [0, 2])[1, 0] - 1.5, 1.0)

    def exactly(level):
        return adnb.root(lambda v: level + v * (1 - np.exp(level / v - 2)) - 1.5, 1.0)

    assert_allclose(grad(inflow)(1.0), grad(exactly)(1.0), rtol=1e-4)


@long
def test_rates_that_come_from_data_and_objects():
    knots, levels = np.linspace(0, 2, 5), np.array([0.0, 1.0, 0.5, 2.0, 0.0])

    def end(p):
        model = {"decay": p[0], "power": p[1], "count": 2, "name": "hill"}

        def rates(y, t, model, scale):
            return (
                scale * np.interp(t, knots, levels)
                - model["decay"] * y ** model["count"]
                + 1 / (1 + abs(y) ** model["power"])
            )

        return odeint(rates, 0.0, [0, 1, 2], (model, p[2]), rtol=1e-12, atol=1e-13, mxstep=10_000)

    assert_derivatives(end, np.array([0.7, 2.5, 1.2]))


@long
def test_single_precision():
    m = adnb.compile(
        "def end(k):\n    return scipy.integrate.odeint(lambda y, t: k * (cos(t) - y), 1, [0, 2])[1, 0]",
        precision=32,
    )
    assert_allclose([m.end(1e4), grad(m.end)(0.0)], [np.cos(2) + np.sin(2) / 1e4, np.sin(2) - 2], rtol=1e-4)


def misfit(logs, times):
    total = 0.0
    for i in range(len(logs)):
        path = odeint(lambda y, t: [-np.exp(logs[i, 0]) * y[0], y[0] - np.exp(logs[i, 1]) * y[1]], [1, 0], times)  # noqa: B023
        total += np.sum(path[:, 1] ** 2)
    return total


@long
def test_subjects_run_on_lanes_though_only_some_are_stiff():
    def exactly(logs, times):
        a, b = np.exp(logs[:, :1]), np.exp(logs[:, 1:])
        return np.sum(((np.exp(-a * times) - np.exp(-b * times)) / (b - a)) ** 2)

    logs, times, slope = array(20_003, 2, high=9), np.linspace(0, 5, 20), grad(misfit)
    assert_allclose(slope(logs, times), grad(exactly)(logs, times), atol=1e-6)
    assert "lanes and on threads" in slope.show("loops").splitlines()[0]


@long
def test_a_large_stiff_system():
    def heat(conductivity):
        def rates(t, u):
            return 3000 * np.diff(conductivity * np.diff(np.concatenate(([1.0], u, [0.0])))) - u**3

        return solve_ivp(rates, (0, 1), np.zeros(39), "LSODA", [0.1, 1], rtol=1e-12, atol=1e-13).y

    assert_derivatives(heat, array(40, low=0.5))


@long
def test_a_shooting_method_is_a_root_of_an_ode():
    def launch(k):
        return adnb.root(lambda v: odeint(lambda y, t: [y[1], -k * k * y[0]], [0, v], [0, 1])[1, 0] - 1, 1.0)

    assert_allclose(grad(launch)(1.2), grad(lambda k: k / np.sin(k))(1.2), rtol=1e-6)


@long
def test_gradcheck_accepts_a_batch_that_starts_at_a_steady_state():
    def end(k):
        return odeint(lambda y, t: k * (1 - y) + (k - 2) * np.cos(9 * t), 1.0, [0, 3], rtol=1e-12, atol=1e-13)[1, 0]

    assert adnb.gradcheck(adnb.vmap(end), np.array([2.0, 3.0]))


def test_what_is_not_there_is_refused():
    with pytest.raises(adnb.CompileError, match="needs `t_eval`"):
        jit(lambda k: solve_ivp(lambda t, y: -k * y, (0, 1), [1.0]).y)(1.0)
    with pytest.raises(adnb.CompileError, match="from scipy.integrate import odeint"):
        adnb.compile("def f(k: float) -> float:\n    return odeint(lambda y, t: -k * y, 1.0, [0, 1])[1, 0]")

"""`root`, `fixed_point` and `implicit`: their values, their derivatives to the third order, and their errors."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose
from scipy import sparse, special
from scipy.sparse.linalg import spsolve

import adnb
from adnb import fixed_point, grad, hessian, implicit, jit, jvp, root, vjp
from tests.library.against_originals import array, assert_derivatives
from tests.sizes import size

long = pytest.mark.skipif(size(True, False), reason="takes long to compile")


def cubic(a, guess):
    return root(lambda x: x**3 + x - a, guess)


@pytest.mark.parametrize("guess", [1.0, 50.0, 0.0])
def test_a_root_has_exact_derivatives_from_any_guess(guess):
    orders = [jit(cubic), grad(cubic), grad(grad(cubic)), grad(grad(grad(cubic)))]
    assert_allclose([each(2.0, guess) for each in orders], [1, 1 / 4, -3 / 32, 21 / 256], rtol=1e-13)


def test_a_residual_may_read_a_small_array_that_nothing_else_does():
    def f(logs):
        k = np.exp(logs)
        return implicit(lambda x: k[0] * x - k[1], np.exp(logs[1] - logs[0]))

    assert_allclose(grad(f)(np.log([2.0, 6.0])), [-3, 3])


def test_the_names_are_bare_in_loma_and_a_loop_over_items_runs_on_lanes():
    m = adnb.compile("""
def total(a):
    s = 0.0
    for i in range(len(a)):
        s += root(lambda x: x**3 + x - a[i], 1)
    return s

def cosine(a):
    return fixed_point(lambda x: a * cos(x), 0.7390851332151607)
""")
    # A copy of `a` for each item would take minutes.
    x, slope = np.linspace(-2, 2, 1_000_001), grad(m.total)
    assert_allclose(slope(x**3 + x), 1 / (3 * x**2 + 1), rtol=1e-12)
    assert "lanes" in slope.show("loops").splitlines()[0]
    assert_allclose(grad(m.cosine)(1.0), 0.4416107917053284)


def test_python_can_call_them():
    assert_allclose(cubic(10.0, 1), 2)
    assert_allclose(fixed_point(lambda x: np.cos(x), np.zeros((2, 1))), np.full((2, 1), 0.7390851332151607), 1e-12)
    assert implicit(lambda x: x - 3, 3.0) == 3.0


def square_root(m):
    return root(lambda x: x @ x - m, np.eye(2))


def nested(a):
    return root(lambda x: cubic(a * x, 1.0) + special.erfcx(a) * x - 2, 1.0)


def of_structures(p):
    parts = {"rows": [p[: k + 1] * 2 for k in range(len(p))], "name": "text", "count": 2}
    return fixed_point(lambda x: np.cos(x * parts["rows"][1]) / parts["count"] + parts["rows"][2][2], np.zeros(2))


def overwritten(p):
    q = p.copy()
    x = root(lambda x: x**3 + q[0] * x - q[1], 1.0)
    q[:] = x * q
    return root(lambda y: y**3 + q[0] * y - q[1], x)


def writes_its_argument(p):
    def f(x):
        x *= x
        return x - p

    return root(f, [1, 1, 1])


def implicit_euler(p):
    y = np.ones(3)
    for _ in range(5):
        y = root(lambda z: z - y + 0.1 * p * z * z[::-1], y)  # noqa: B023
    return y


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (nested, 0.7),
        pytest.param(square_root, np.array([[2.0, 0.3], [0.1, 1.5]]), marks=long),
        *(
            pytest.param(each, np.array([0.5, 0.8, 0.3]), marks=long)
            for each in (of_structures, overwritten, writes_its_argument, implicit_euler)
        ),
    ],
)
def test_both_modes_and_the_second_order(function, x):
    assert_derivatives(function, x)


@adnb.extern(python="math.cbrt")
def cbrt(x: adnb.In[float]) -> float: ...


def test_the_solver_under_implicit_is_not_differentiated():
    def bisected(a):
        low, high = 0.0, a + 1
        while high - low > 1e-13:
            middle = (low + high) / 2
            low, high = (middle, high) if middle**3 < a else (low, middle)
        return implicit(lambda x: x**3 - a, low)

    def by_an_extern(a):
        return implicit(lambda x: x**3 - a, cbrt(a))

    for f in (bisected, by_an_extern):
        assert_allclose([grad(f)(8.0), jvp(f)(8.0, 1.0)[1], hessian(f)(8.0)], [1 / 12, 1 / 12, -1 / 144])


def quadratic(p, guess):
    return root(lambda x: p[0] * x * x + p[1] * x + p[2], guess)


@pytest.mark.parametrize(
    ("p", "guess", "expected"),
    [([1, 0, -1e-30], 1e-14, 1e-15), ([1, 0, -1e30], 1.0, 1e15), ([1, 1, 0], 0.3, 0), ([1e-40, 0, -4e-40], 1.0, 2)],
)
def test_units_do_not_matter(p, guess, expected):
    assert_allclose(jit(quadratic)(np.array(p, float), guess), expected, rtol=1e-13, atol=1e-40)


@pytest.mark.parametrize(
    ("p", "guess", "error"),
    [
        ([1, 0, 1], 0.7, RuntimeError),
        ([1, 0, 1e-30], 0.7, RuntimeError),
        ([1, 0, np.nan], 0.7, RuntimeError),
        ([1, 0, -1], 0.0, LinAlgError),
        ([1, 0, 0], 0.0, LinAlgError),
        ([1, -2, 1], 2.0, (LinAlgError, RuntimeError)),
    ],
)
def test_no_root_or_a_double_one_raises(p, guess, error):
    with pytest.raises(error, match="converge|singular"):
        grad(quadratic)(np.array(p, float), guess)


@long
def test_implicit_refuses_what_is_no_solution_or_a_singular_one():
    slope = grad(lambda a, m, x: np.sum(implicit(lambda x: m @ x - a, x)))
    assert_allclose(slope(1.0, np.diag([1e-20, 1e20]), np.array([1e20, 1e-20])), 1e20)
    with pytest.raises(ValueError, match="does not make the residual zero"):
        slope(1.0, np.eye(2), np.zeros(2))
    with pytest.raises(LinAlgError, match="singular"):
        slope(0.0, np.array([[0.1, 0.7], [0.3, 2.1]]), np.zeros(2))
    with pytest.raises(ValueError, match="2 unknowns, but the function gives 3"):
        slope(0.0, np.ones((3, 2)), np.zeros(2))


def test_a_literal_solution_has_a_derivative_unless_it_is_a_double_root():
    assert_allclose(grad(lambda a: implicit(lambda x: x * x - a, 2))(4.0), 0.25)
    slope = grad(lambda a: implicit(lambda x: x * x - a, 1e-4))
    for a in (0.0, 1e-10):
        with pytest.raises(ValueError, match="does not make the residual zero.*unless the root is a multiple one"):
            slope(a)


def test_a_double_root_raises_though_its_residual_rounds_to_zero():
    slope = grad(lambda a, x, at: implicit(lambda x: np.cos(x - at) - 1 + a, x))
    for x, at in [(1e-9, 0.0), (-1e-12, 0.0), (0.0, 1e-9), (1e-3 + 5e-9, 1e-3), (1 + 5e-9, 1.0)]:
        with pytest.raises(LinAlgError, match="singular.*normalise"):
            slope(0.0, x, at)
    assert_allclose(slope(1 - np.cos(1e-5), 1e-5, 0.0), 1e5)
    assert_allclose(grad(quadratic)(np.array([1, 0, -1e-30]), 1e-15)[2], -5e14)


def test_a_small_unknown_converges_beside_a_large_one():
    solve = jit(lambda a: root(lambda x: [x[0] ** 3 + x[0] - a, x[1] ** 2 - a * 1e-24], [1, 1e-9])[1])
    for a in (2.3, 3.7, 8.1, 27.3):
        assert_allclose(solve(a), np.sqrt(a) * 1e-12, rtol=1e-9)


def test_a_small_system():
    def crossing(a, b):
        x, y = root(lambda z: [z[0] ** 2 + z[1] ** 2 - a, z[1] - b], [1, 1])
        return x + y

    assert_allclose(grad(crossing, wrt=(0, 1))(25.0, 4.0), [1 / 6, 1 - 4 / 3])
    with pytest.raises(LinAlgError, match="singular"):
        grad(crossing, wrt=(0, 1))(16.0, 4.0)


def test_a_slow_iteration_is_accurate_and_one_that_diverges_raises():
    limit = jit(lambda rate, shift: fixed_point(lambda x: rate * x + shift, 1.0))
    assert_allclose(
        [limit(0.99, 1.0), limit(-0.99, 1.99), limit(0.5, 0.0), limit(0.0, 3.0)], [100, 1, 0, 3], 1e-11, 1e-25
    )
    for rate in (1.0, -1.0, 2.0):
        with pytest.raises(RuntimeError, match="did not converge"):
            limit(rate, 1.0)


def test_a_fixed_point_tests_each_unknown():
    limit = jit(lambda m, shift, guess: fixed_point(lambda x: m @ x + shift, guess))
    assert_allclose(limit(np.diag([0.5, 0.99]), np.array([1e9, 1e-6]), np.zeros(2)), [2e9, 1e-4], rtol=1e-11)
    turning = 0.99 * np.array([[0.6, -0.8], [0.8, 0.6]])
    assert_allclose(limit(turning, np.array([0, 1]) - turning[:, 1], np.zeros(2)), [0, 1], atol=1e-11)
    drifting, swinging = ([0.1, 1 - 1e-11], [1, 1.01e-11], 1.0), ([0.5, -1], [1e9, 1e-6], 0.0)
    for rates, shift, guess in (drifting, swinging):
        with pytest.raises(RuntimeError, match="did not converge"):
            limit(np.diag(rates), np.array(shift), np.full(2, guess))


def ring(source, wind, decay):
    """Diffusion, with a wind that makes the Jacobian unsymmetric."""

    def residual(u):
        return decay * (u + u**3) + (2 + wind) * u - (1 + wind) * np.roll(u, 1) - np.roll(u, -1) - source

    return root(residual, np.zeros(len(source)))


def ring_energy(source, wind, decay):
    return np.sum(ring(source, wind, decay) ** 2)


@pytest.mark.parametrize(
    ("n", "wind", "decay"), [(size(20_000, 200_000), 0.0, 0.1), (20_000, 0.5, 0.1), (2000, 0.0, 1e-6), (900, 9.0, 1e-4)]
)
def test_a_large_system_is_solved_without_its_jacobian(n, wind, decay):
    u = array(n)
    linear = sparse.diags_array(
        [-1.0, -1 - wind, 2 + wind, -1, -1 - wind], offsets=[1 - n, -1, 0, 1, n - 1], shape=(n, n)
    )
    expected = spsolve((linear + sparse.diags_array(decay * (1 + 3 * u**2))).T.tocsc(), 2 * u)
    found = grad(ring_energy)(linear @ u + decay * (u + u**3), wind, decay)
    assert_allclose(found, expected, atol=1e-7 * np.abs(expected).max())


def in_units(source, equations, unknowns, coupling):
    def residual(x):
        u = x / unknowns
        return equations * (3 * u - np.roll(u, 1) - np.roll(u, -1) + coupling * np.roll(u, 149) - source)

    return root(residual, np.zeros(len(source))) / unknowns


@long
@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_units_do_not_matter_in_a_large_system(mode):
    source, direction, eye = array(300, low=1, high=2), np.linspace(1, 2, 300), np.eye(300)
    for equations, unknowns, coupling in [(1e-15, 1, 0.0), (1, 1e-15, 0.3), (1, 1e-15, 0.0), (1e-12, 1e-12, 0.3)]:
        inverse = np.linalg.inv(3 * eye - np.roll(eye, 1, 0) - np.roll(eye, -1, 0) + coupling * np.roll(eye, 149, 0))
        args = source, np.repeat([1.0, equations], 150), np.repeat([1.0, unknowns], 150), coupling
        value, change = (jvp if mode == "forward" else vjp)(in_units)(*args, direction)
        assert_allclose(value, inverse @ source, rtol=1e-9)
        assert_allclose(change, (inverse if mode == "forward" else inverse.T) @ direction, rtol=1e-8)


@long
def test_implicit_refuses_what_is_no_solution_of_a_large_system():
    slope = grad(lambda a, x: np.sum(implicit(lambda x: x * x - a, x)))
    assert_allclose(slope(4.0, np.full(300, 2 + 1e-9)), 75)
    for a, x in [(8.0, 1.0), (1e-10, 1e-4)]:
        with pytest.raises(ValueError, match="does not make the residual zero"):
            slope(a, np.full(300, x))


def test_a_large_singular_system_raises():
    with pytest.raises(LinAlgError, match="singular"):
        grad(ring_energy)(np.ones(300), 0.0, 0.0)


@long
@pytest.mark.parametrize("wind", [0.0, 0.5])
def test_a_large_system_has_both_modes_and_the_second_order(wind):
    assert_derivatives(ring, array(500), wind, 0.3)


@long
def test_single_precision():
    found = grad(lambda a: np.sum(root(lambda x: x**3 + x - a, np.ones_like(a))))(np.full(2, 10, np.float32))
    assert found.dtype == np.float32
    assert_allclose(found, 1 / 13, rtol=1e-5)


@long
@pytest.mark.parametrize("n", [30, 1000])
def test_a_residual_may_hold_a_sparse_matrix(n):
    def matrix(d):
        return sparse.diags_array([-np.ones(n - 1), 2 + d * d, -np.ones(n - 1)], offsets=[-1, 0, 1]).tocsc()

    def solved(d):
        a = matrix(d)
        return implicit(lambda x: a @ x - d, spsolve(a, d))

    assert_derivatives(solved, array(n))

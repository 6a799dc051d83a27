"""`adnb.find_nan` names the operation that made the NaN or the infinity in a result."""

import numpy as np
import pytest

import adnb
from tests.diagnosis.test_tracebacks import frames

SOURCE = """\
def spread(x, scale):
    return sqrt(x * scale)
def loss(scale, xs):
    total = 0.0
    for i in range(len(xs)):
        total += spread(xs[i], scale)
    return total
def last_of_many(xs):
    discarded = where(xs > 0, xs, log(xs))
    return where(xs < 0, 0.0, discarded).sum() + 1 / xs[-1]
def down(x: float, n: int) -> float:
    return log(x) if n == 0 else down(x - 1.0, n - 1)
def poles(x: Array[float], y: Out[Array[float]]):
    for i in range(2, len(x)):
        k = 0
        while k < 3:
            y[i] += 1 / (x[i] - k)
            k += 1
def product(a, b):
    return (a @ b)[7, 3]
def rounded(x: float) -> int:
    return int(log(x))
"""
WITH_A_ZERO = np.array([1.0, 0.0, 9.0])


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


def found(f, *arguments):
    with pytest.raises(FloatingPointError) as caught:
        adnb.find_nan(f, *arguments)
    return caught.value


def test_a_finite_result_is_returned(m):
    assert adnb.find_nan(m.loss, 4.0, WITH_A_ZERO) == 8


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_value_has_its_operands_indices_and_callers(m, dtype):
    error = found(m.loss, dtype(2), np.array([1, 4, -9], dtype))
    assert str(error).splitlines()[:2] == [
        "nan was made at line 2 of `spread`, in the value of `sqrt(x * scale)`, by sqrt(-18.0)",
        "  in the loops: i = 2",
    ]
    assert frames(error) == [("loss", 6), ("spread", 2)]


@pytest.mark.parametrize(
    ("transform", "more"),
    [
        (adnb.grad, ()),
        (adnb.jvp, (np.ones(3),)),
        (adnb.hessian, ()),
        (lambda f, wrt: adnb.hessian(f, wrt, sparse=True), ()),
    ],
)
def test_a_derivative_is_told_from_its_value(m, transform, more):
    message = str(found(transform(m.loss, 1), 2.0, WITH_A_ZERO, *more))
    assert "line 2 of `spread`, in the derivative of `sqrt(x * scale)`, by 0.5 / 0.0" in message
    assert "i = 1" in message


def test_what_is_discarded_does_not_count_however_much_there_is(m):
    xs = np.append(-np.ones(300_000), -0.0)
    message = str(found(m.last_of_many, xs))
    assert message.startswith("-inf was made at line 9 of `last_of_many`, in the value of `log(xs)`, by log(-0.0)")
    assert "[300000] of" in message


def test_a_nan_in_an_argument_is_named(m):
    assert "was there before the call: `xs[1]` is nan" in str(found(m.loss, 2.0, np.array([1.0, np.nan, 9.0])))


def test_a_recursion_shows_each_call(m):
    assert frames(found(m.down, 1.0, 3)) == [("down", 12)] * 4


def test_an_out_is_followed_and_left_unchanged(m):
    y = np.zeros(4)
    message = str(found(m.poles, np.array([0.0, 0.0, 5.0, 2.0]), y))
    assert message.splitlines()[1:] == ["  in the loops: i = 3, iteration 2 of `while k < 3`", "  it reaches `y[3]`"]
    assert not y.any()


def test_an_overflow_in_blas_is_placed_at_its_call(m):
    a = np.full((200, 200), 1e200)
    assert str(found(m.product, a, a)).startswith("inf was made at line 20 of `product`, in the value of `a @ b`")


def test_an_error_gets_a_note_on_the_nan_before_it(m):
    with pytest.raises(ValueError, match="NaN") as caught:
        adnb.find_nan(m.rounded, -1.0)
    assert "by log(-1.0)" in caught.value.__notes__[0]


def misfit(w, x, y):
    p = 1 / (1 + np.exp(-x * w))
    return -np.sum(y * np.log(p) + (1 - y) * np.log(1 - p))


def test_a_nan_that_is_made_of_an_infinity_has_that_as_its_cause():
    error = found(misfit, 1.0, np.array([1.0, 700.0]), np.array([0.0, 1.0]))
    assert "in the value of `(1 - y) * np.log(1 - p)`, by 0.0 * -inf" in str(error)
    assert "in the value of `np.log(1 - p)`, by log(0.0)" in str(error.__cause__)


def test_gradcheck_points_to_it(m):
    with pytest.raises(AssertionError, match=r"adnb.find_nan\(adnb.grad\(loss, 'xs'\), \*args\)"):
        adnb.gradcheck(m.loss, 2.0, WITH_A_ZERO, wrt=1)

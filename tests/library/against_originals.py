"""Holds a function of the library against the NumPy or SciPy function that it stands for.

A test file has a dict of cases, each under the dotted path of what it tests, with any remark after a space:

    CASES = {"numpy.roll by rows": case(lambda a: np.roll(a, 1, axis=0), matrix(4, 3), edges=[(matrix(0, 3),)])}
    test_against_originals = test_of(CASES)

Python runs each lambda as it is, and adnb compiles it. The quick tests check the derivatives of every twelfth case,
and `ADNB_LONG_TESTS=1` those of all: both modes, and the second order.
"""

import copy
import warnings
import zlib
from typing import NamedTuple

import numpy as np
import pytest

import adnb
from tests.sizes import size

ERRORS = IndexError, KeyError, ValueError, ZeroDivisionError


class Case(NamedTuple):
    function: object
    arguments: tuple
    edges: list
    """More arguments of the same types, for which only the value or the error is compared."""
    smooth: bool
    """Whether its derivatives by the first argument are checked."""
    rtol: float


def case(function, *arguments, edges=(), smooth=True, rtol=1e-11):
    return Case(function, arguments, list(edges), smooth, rtol)


def array(*shape, low=-1.0, high=1.0, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape)


def complex_array(*shape, seed=0):
    return array(*shape, seed=seed + 100) + 1j * array(*shape, seed=seed + 200)


def assert_same(found, expected, rtol=1e-11):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, tuple | list):
        assert len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, rtol)
    elif expected is None or isinstance(expected, str):
        assert found == expected
    else:
        found, expected = np.asarray(found), np.asarray(expected)
        assert (found.shape, found.dtype.kind) == (expected.shape, expected.dtype.kind.replace("u", "i"))
        scale = np.max(np.abs(expected[np.isfinite(expected)].astype(complex)), initial=0)
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=1e-3 * rtol * min(scale, 1))


def assert_agrees(function, *arguments, rtol=1e-11, compiled=None):
    """The same result or the same kind of error, and the same writes to the arguments."""
    compiled, ours, theirs = compiled or adnb.jit(function), copy.deepcopy(arguments), copy.deepcopy(arguments)
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            expected = function(*theirs)
    except ERRORS as error:
        with pytest.raises(next(kind for kind in ERRORS if isinstance(error, kind))):
            compiled(*ours)
        return
    assert_same(compiled(*ours), expected, rtol)
    for pair in zip(ours, theirs, strict=True):
        if isinstance(pair[1], np.ndarray):
            assert_same(*pair, rtol)


def _weighted(value):
    """One real number that depends on each float in a result."""
    if isinstance(value, (tuple, list)):
        total = 0.0
        for k, item in enumerate(value):
            total = total + (k + 1) * _weighted(item)
        return total
    cells = np.ravel(np.asarray(value)[None]) * 1.0
    mixed = cells.real + 0.7 * cells.imag
    return np.sum(np.sin(0.3 * mixed + np.arange(len(cells))))


def assert_derivatives(function, x, *rest):
    """Both modes and the second order, along one direction, against differences of Python's own function."""

    def scalar(x, *rest):
        return _weighted(function(x, *rest))

    def shifted(f, step):
        return f(x + step * direction, *copy.deepcopy(rest))

    direction = (complex_array if np.iscomplexobj(x) else array)(*np.shape(x), seed=7)
    direction, step = direction if np.ndim(x) else direction.item(), 1e-6
    slope, gradient = (shifted(scalar, step) - shifted(scalar, -step)) / (2 * step), adnb.grad(scalar)
    close = {"rtol": 1e-5, "atol": 1e-7}
    np.testing.assert_allclose(np.sum(np.conj(gradient(x, *rest)) * direction).real, slope, **close)
    np.testing.assert_allclose(adnb.jvp(scalar)(x, *rest, direction)[1], slope, **close)
    curvature = (shifted(gradient, step) - shifted(gradient, -step)) / (2 * step)
    np.testing.assert_allclose(adnb.hvp(scalar)(x, *rest, direction), curvature, rtol=1e-4, atol=1e-6)


def test_of(cases):
    @pytest.mark.parametrize("name", cases)
    def test(name):
        function, arguments, edges, smooth, rtol = cases[name]
        compiled = adnb.jit(function)
        with warnings.catch_warnings(action="ignore"):
            function(*copy.deepcopy(arguments))  # Only an edge may raise, or the case would compare no numbers.
        for each in [arguments, *edges]:
            assert_agrees(function, *each, rtol=rtol, compiled=compiled)
        has_floats = (
            arguments
            and not isinstance(arguments[0], list | tuple | dict)
            and np.asarray(arguments[0]).dtype.kind in "fc"
        )
        is_slow = any(word in name for word in ("complex stack", "cdist", "numpy.split"))
        if smooth and has_floats and size(zlib.crc32(name.encode()) % 12 == 0 and not is_slow, True):
            assert_derivatives(function, *arguments)

    return test


def long_test_of(cases):
    """For cases that take long to compile. The quick tests check the values of every eighth."""
    names = list(cases)[:: size(8, 1)]
    return test_of({name: cases[name]._replace(smooth=size(False, cases[name].smooth)) for name in names})


def paths_in(module):
    return lambda names: " ".join(f"{module}.{name}" for name in names.split())


test_of.__test__ = False

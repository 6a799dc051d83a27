"""Built-ins on lanes are within 4 ulp, and treat special values as the C library does."""

import numpy as np
import pytest

import adnb

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, 1e-300, 19.9, 20.1, 709.7, 709.8, -708.5, -745.0, -745.3, 1e300]


@pytest.mark.parametrize("name", ["exp", "tanh", "log", "sin", "sqrt", "floor"])
@pytest.mark.parametrize(("given", "summed"), [("float64", "float64"), ("float32", "float32"), ("float32", "float64")])
def test_against_extended_precision(name, given, summed):
    source = f"""
def f(x: Array[{given}], y: Array[{given}], other: Array[{summed}]):
    for i in range(len(x)):
        y[i] = np.{name}(x[i])
        other[i] *= 2
"""
    random = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        spread = np.concatenate([random.normal(scale=scale, size=20_000) for scale in (1e-3, 0.3, 3.0, 300.0)])
        x = np.concatenate([np.repeat(SPECIAL, 32), spread]).astype(given)
        y = np.empty_like(x)
        adnb.compile(source).f(x, y, np.ones(len(x), summed))
        exact = getattr(np, name)(x.astype(np.longdouble))
        rounded = exact.astype(given)
    finite = np.isfinite(rounded)
    assert np.array_equal(y[~finite], rounded[~finite], equal_nan=True)
    assert (np.abs(y[finite] - exact[finite]) / np.spacing(np.abs(rounded[finite]))).max() <= 4

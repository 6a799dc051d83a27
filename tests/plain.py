"""Compares a compiled `f` with the same source run as Python, and its gradient with a complex step through that."""

import copy

import numpy as np
from numpy.testing import assert_allclose

import adnb


def as_python(source, dtype=float):
    names = {name: getattr(np, name) for name in ("exp", "log", "sin", "sqrt", "tanh")}
    names["zeros"] = lambda *shape: np.zeros(shape, dtype)
    exec(f"from __future__ import annotations\n{source}", names)
    return names["f"]


def with_precision(args, bits):
    return [x.astype(f"{x.dtype.kind}{bits // 8}") if isinstance(x, np.ndarray) else x for x in args]


class Plain:
    def __init__(self, source, precision=64):
        self.source, self.precision = source, precision
        self.f = adnb.compile(source, precision=precision).f
        self.gradient = adnb.grad(self.f)
        self.tolerance = 1e-10 if precision == 64 else 1e-3

    def _assert_close(self, actual, expected):
        assert_allclose(actual, expected, rtol=self.tolerance, atol=self.tolerance)

    def assert_value(self, *args):
        """The result, and what becomes of the arguments."""
        ours, theirs = with_precision(args, self.precision), copy.deepcopy(args)
        self._assert_close(self.f(*ours), as_python(self.source)(*theirs))
        for actual, expected in zip(ours, theirs, strict=True):
            self._assert_close(actual, expected)

    def assert_gradient(self, x, *rest):
        """By `x`, along a random direction. NumPy orders complex numbers by their real parts, so branches work."""
        direction = np.random.default_rng(0).normal(size=x.shape)
        result = as_python(self.source, complex)(x + 1e-30j * direction, *copy.deepcopy(rest))
        found = self.gradient(*with_precision([x, *rest], self.precision))
        self._assert_close((found * direction).sum(), np.imag(result) * 1e30)

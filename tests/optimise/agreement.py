"""Holds some code to NumPy in its value, writes and errors, and to the interpreter in both modes of derivative."""

import copy

import numpy as np
import pytest

import adnb
from tests.frontend.against_numpy import as_python, assert_close, outcome, source, used
from tests.passes import noting_passes
from tests.reference import interpreter


def wave(*shape):
    return np.random.default_rng(shape).uniform(-1.5, 1.5, shape)


def assert_agrees(body, *calls, helpers=""):
    """The last line of `body` is a float, and each call a dict of arguments. Gives the passes that changed the code."""
    calls = [used(body, call) for call in calls]
    text = helpers + source(body, calls[0], "float")
    wrt = tuple(name for name, value in calls[0].items() if np.asarray(value).dtype == np.float64)
    with noting_passes() as passes:
        python, f = as_python(text)["f"], adnb.compile(text).f
        reference, forward, reverse = (
            interpreter.jvp(interpreter.compile(text).f, wrt),
            adnb.jvp(f, wrt),
            adnb.grad(f, wrt),
        )
        for call in calls:
            expected, random = outcome(python, call), np.random.default_rng(0)
            assert_close(outcome(f, call), expected)
            along = tuple(random.normal(size=np.shape(call[name]))[()] for name in wrt)
            tangents, gradients = outcome(forward, call | {"along": along})[0], outcome(reverse, call)[0]
            if isinstance(error := expected[0], type):
                assert tangents is error and gradients is error
                continue
            slope = pytest.approx(reference(*copy.deepcopy(call).values(), along)[1], rel=1e-9, abs=1e-9)
            assert tangents[1] == slope
            assert sum(np.sum(part * step) for part, step in zip(gradients, along, strict=True)) == slope
    return passes

"""Ranges and slices at the ends of both widths of int, against Python's, whether the step is known early or late."""

import functools
import itertools

import numpy as np
import pytest

import adnb

ITEMS = 5
COLLECT = """
    k = 0
    for i in {}:
        if k == out.shape[1] - 1:
            break
        k += 1
        out[{row}, k], out[{row}, 0] = i, k"""


def extremes(bits):
    half = 2 ** (bits - 1)
    return [-half, 1 - half, -half // 2, -3, -1, 0, 1, 2, half // 2, half - 2, half - 1]


def collector(bits, forms):
    """A function that puts the count and the first items of each form in a row."""
    body = "".join(COLLECT.format(form, row=row) for row, form in enumerate(forms))
    source = f"def f(a: int, b: int, c: int, x: Array[int], out: Array[Array[int]]):{body}"
    return adnb.compile(source, precision=bits).f


def assert_like_python(bits, forms):
    f, x = collector(bits, forms), np.arange(4, dtype=f"int{bits}")
    for a, b, c in itertools.product(extremes(bits), extremes(bits), filter(None, extremes(bits))):
        out = np.zeros((len(forms), ITEMS + 1), x.dtype)
        f(a, b, c, x, out)
        for form, code, (count, *items) in zip(forms, map(compiled, forms), out.tolist(), strict=True):
            expected = itertools.islice(eval(code, {"a": a, "b": b, "c": c, "x": x.tolist()}), ITEMS)
            assert items[:count] == list(expected), (form, a, b, c)


@functools.cache
def compiled(form):
    return compile(form, "", "eval")


@pytest.mark.parametrize("bits", [64, 32])
def test_ranges(bits):
    smallest, largest = extremes(bits)[0], extremes(bits)[-1]
    steps = ["c", 1, -1, 2, -3, largest // 2, largest, smallest]
    ranges = [f"range(a, b, {step})" for step in steps]
    ranges += ["range(b)", "range(1, b)", "range(0, b, 2)", "range(a, 0, -2)", "range(a, len(x))", "range(len(x), b)"]
    assert_like_python(bits, ranges + [f"reversed({each})" for each in ranges])


@pytest.mark.parametrize("bits", [64, 32])
def test_slices(bits):
    smallest, largest = extremes(bits)[0], extremes(bits)[-1]
    slices = ["a:b:c", "a::c", ":b:c", "a:b", "a:b:-1", f"{smallest}:{largest}", f"a::{smallest}", f":b:{largest}"]
    assert_like_python(bits, [f"x[{each}]" for each in slices] + ["x[a::c][1:][::c]", "reversed(x[a:b:c])"])

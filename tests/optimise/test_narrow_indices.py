"""Under `precision=32`, loops are scheduled as at 64 bits, and indices still wrap."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import adnb
from tests.plain import Plain, with_precision
from tests.reference.generator.programs import generate
from tests.sizes import size

pytestmark = pytest.mark.usefixtures("threads")
SUM = """
def f(x: Array[float], n: int, r: int) -> float:
    total = 0.0
    for i in range(n):
        for j in range({}):
            total += sin(x[i] * x[{}])
    return total
"""


@pytest.mark.parametrize(
    ("span", "index"), [("max(0, i - r), min(n, i + r + 1)", "j"), ("i + 1, n", "j"), ("r", "(i + j * r) % n")]
)
def test_a_narrow_program_is_scheduled_like_a_wide_one(span, index):
    narrow, wide = (Plain(SUM.format(span, index), precision) for precision in (32, 64))
    verdicts = [["lanes and" in line for line in each.gradient.show("loops").splitlines()] for each in (narrow, wide)]
    assert verdicts[0] == verdicts[1] and any(verdicts[0])
    for n in (0, 1, 9, 70):
        x = np.random.default_rng(n).normal(size=n)
        narrow.assert_value(x, n, 3)
        narrow.assert_gradient(x, n, 3)


@pytest.mark.parametrize("classic", [False, True])
def test_large_arguments_wrap_only_in_a_classic_function(classic):
    source = SUM.format("2", "(i + j * r * r) % n")
    if classic:
        source = source.replace("Array[float], n: int, r: int", "In[Array[float]], n: In[int], r: In[int]")
    f = adnb.compile(source, precision=32).f
    x = np.random.default_rng(0).normal(size=70).astype(np.float32)
    for r in (3, 46340, 46341, 2**16, 2**31 - 1, -(2**31)):
        i, j = np.mgrid[:70, :2]
        partners = ((i + j * (r * r % 2**32)).astype(np.int32) if classic else i + j * r * r) % 70
        assert f(x, 70, r) == pytest.approx(np.sin(x[i] * x[partners]).sum(), rel=1e-4)


def test_a_long_count_on_float32_lanes():
    source = """
def f(x: Array[float]) -> float:
    total = 0.0
    for i in range(len(x)):
        y = x[i] * x[i] + 1.0
        while y > 0.5:
            y = y * 0.99
        total += y * x[i]
    return total
"""
    Plain(source, 32).assert_gradient(np.linspace(0.25, 3.0, 45))


@pytest.mark.parametrize("seed", range(size(2, 200)))
def test_random_programs_agree_at_both_precisions(seed):
    program = generate(seed, ("nests", "windows")[seed % 2 :][:1])
    names, outcomes = program.parameters, []
    with warnings.catch_warnings(action="ignore"):
        for precision in (64, 32):
            both = adnb.value_and_grad(adnb.compile(program.source, precision=precision).f, wrt=("x", "w"))
            outcomes.append([_outcome(both, program.arguments(n), names, precision) for n in program.lengths])
    for wide, narrow in zip(*outcomes, strict=True):
        if isinstance(wide, type):
            assert narrow is wide
        else:
            assert_allclose(narrow, wide, atol=2e-3 * max(1.0, np.abs(wide).max()))


def _outcome(both, arguments, names, precision):
    try:
        value, gradients = both(*with_precision([arguments[name] for name in names], precision))
    except (IndexError, ZeroDivisionError, ValueError) as error:
        return type(error)
    return np.concatenate([[value], *gradients])

"""`sparse=True` against the dense transforms on random programs, at one point after another."""

import copy
import warnings

import numpy as np
import pytest

import adnb
from tests.reference.generator.programs import generate
from tests.sizes import size

FEATURES = [("core",), ("core", "everyday", "derivatives"), ("core", "arrays"), ("nests",), ("windows",), ("natural",)]


def blocks(result):
    return [block for part in result for block in blocks(part)] if isinstance(result, tuple) else [result]


def points(program):
    """Arguments of the same sizes: all zero, as generated, and with other signs, indices and trip counts."""
    arguments, random = program.arguments(min(max(program.lengths), 24)), np.random.default_rng(program.seed)

    def changed(change):
        return {k: change(x) if isinstance(x, np.ndarray) else copy.deepcopy(x) for k, x in arguments.items()}

    yield changed(np.zeros_like)
    yield arguments
    yield changed(lambda x: x * (random.random(x.shape) < 0.5))
    yield changed(random.permutation) | ({"steps": 3} if "steps" in arguments else {})
    yield changed(lambda x: -x if x.dtype.kind == "f" else x)


@pytest.mark.skipif(not size(0, 1), reason="only with ADNB_LONG_TESTS=1")
@pytest.mark.parametrize("transform", [adnb.jacobian, adnb.hessian])
@pytest.mark.parametrize("number", range(30))
def test_agrees_with_the_dense_transform(number, transform):
    # Long programs take the C compiler many seconds.
    candidates = (generate(12 * number + k, FEATURES[number % len(FEATURES)]) for k in range(12))
    program = min(candidates, key=lambda each: len(each.source))
    warnings.simplefilter("ignore", adnb.DerivativeWarning)
    f = adnb.compile(program.source).f
    found, dense, compared = transform(f, program.wrt, sparse=True), transform(f, program.wrt), 0
    for arguments in points(program):
        try:
            expected = blocks(dense(*copy.deepcopy(arguments).values()))
        except (ArithmeticError, AssertionError, IndexError, ValueError) as error:
            with pytest.raises(type(error)):
                found(*copy.deepcopy(arguments).values())
            continue
        scale = max(np.abs(np.nan_to_num(block, posinf=0, neginf=0)).max(initial=0) for block in expected)
        tolerance = 1e-4 if "float32" in program.source else 1e-10
        for ours, theirs in zip(blocks(found(*copy.deepcopy(arguments).values())), expected, strict=True):
            theirs = np.reshape(theirs, ours.shape)
            finite = np.isfinite(theirs)
            np.testing.assert_allclose(ours.toarray()[finite], theirs[finite], rtol=0, atol=tolerance * scale)
        compared += 1
    if not compared:
        pytest.skip("it raises at every point")

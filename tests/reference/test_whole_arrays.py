"""The interpreter's views, whole arrays and linear algebra, held to NumPy: these programs are Python too."""

import random

import numpy
import pytest
import scipy.linalg
import scipy.special

from . import interpreter
from .generator.array_statements import SOURCES, array_block
from .generator.scope import Scope, Shaped, indented

NUMPY = vars(numpy) | vars(numpy.linalg) | {"outer": numpy.outer, "trace": numpy.trace, "erf": scipy.special.erf}
NUMPY |= {"solve_triangular": scipy.linalg.solve_triangular, "logdet": lambda a: numpy.log(numpy.linalg.det(a))}
NUMPY |= {"zeros": lambda *shape: numpy.zeros(shape)}
NUMPY |= {"min": lambda *items, **options: min(items) if items[1:] else numpy.min(*items, **options)}
NUMPY |= {"max": lambda *items, **options: max(items) if items[1:] else numpy.max(*items, **options)}


def random_source(seed):
    scope = Scope(random.Random(seed), {"core"})
    scope.add_array(Shaped("m", ("n", "d")))
    scope.add_array(Shaped("w", ("d",)))
    scope.add_float("k")
    lines = ["n, d = m.shape", *array_block(scope, 8)]
    terms = [*scope.floats, *(f"sum(sin({array.name}) * {array.name}[::-1])" for array in scope.arrays)]
    header = "def f(m: Array[Array[float]], w: Array[float], k: float, steps: int) -> float:"
    return "\n".join([*SOURCES.values(), header, *indented([*lines, f"return {' + '.join(terms)}"])])


@pytest.mark.parametrize("seed", range(60))
def test_agrees_with_numpy(seed):
    source, generator = random_source(seed), numpy.random.default_rng(seed)
    m, w = generator.normal(size=([0, 1, 5][seed % 3], 3)), generator.normal(size=3)
    names = dict(NUMPY)
    exec(f"from __future__ import annotations\n{source}", names)
    ours = interpreter.compile(source).f(our_m := m.copy(), our_w := w.copy(), 0.3, seed)
    assert ours == pytest.approx(names["f"](m, w, 0.3, seed), rel=1e-9)
    assert our_m == pytest.approx(m) and our_w == pytest.approx(w)

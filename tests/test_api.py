"""Modules and handles."""

import copy
import inspect
import math

import numpy as np
import pytest

import adnb
from tests.incremental.notebook import Notebook

SOURCE = '''
    SCALE = 2.0

    class Vec:
        x: float
        y: float

    def dot(a: Vec, b: Vec) -> float:
        """The inner product."""
        return SCALE * (a.x * b.x + a.y * b.y)

    def square(x: float) -> float:
        return x * x

    def twice(f: Callable[[float], float], x: float, weight: float = 1.0) -> float:
        return weight * f(f(x))

    def total(rows: Array[Array[float]]) -> float:
        s = 0.0
        for i in range(len(rows)):
            for j in range(len(rows[i])):
                s += square(rows[i][j])
        return s

    d_square = fwd_diff(square)
    slope = grad(square)
'''


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


def test_a_module_has_its_definitions_as_attributes(m):
    assert m.dot(m.Vec(1, 2), {"x": 3, "y": 4}) == 22 and m.SCALE == 2
    assert m.d_square(m._dfloat(3, 1)).dval == 6
    assert m._dVec.dtype["x"].names == m._d_dfloat.dtype.names == ("val", "dval")
    assert {"dot", "Vec", "_dVec", "SCALE", "report"} <= set(dir(m))
    with pytest.raises(AttributeError, match="defines no `missing`"):
        _ = m.missing


def test_declared_derivatives_are_built_at_once_and_the_rest_on_first_use(cache):
    module = adnb.compile(SOURCE)
    assert sorted(record.name for record in module.report) == ["_d_fwd_square", "_d_rev_square"]
    module.square(2)
    assert module.report[-1].name == "square" and repr(module.report).endswith("3 compiled, 0 cached")


def test_any_identifier_is_a_fine_name():
    module = adnb.compile("def report(θ: float) -> float:\n    return θ\ndef _workspace() -> int:\n    return 1")
    assert (module.report(θ=2), module._workspace()) == (2, 1)


def test_handles_describe_themselves(m):
    assert (m.dot.__name__, m.dot.__doc__, m.square.__doc__) == ("dot", "The inner product.", None)
    product = adnb.hvp(m.square)
    assert product.__name__ == "hvp(square)" and list(inspect.signature(product).parameters) == ["x", "vector"]
    assert inspect.signature(m.twice).parameters["weight"].default == 1
    assert copy.deepcopy(m.dot) is m.dot


@pytest.mark.parametrize("value", [3, -2.5, True, np.float32(0.5), np.int64(7), math.inf, -math.inf, math.nan])
def test_constants_from_python_replace_the_sources_own(value):
    module = adnb.compile("N = 1\ndef f() -> float:\n    return N", constants={"N": value})
    np.testing.assert_equal(module.f(), float(value))


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"precision": 16}, ValueError),
        ({"constants": {"N": "8"}}, TypeError),
        ({"constants": {"a = 1; b": 8}}, ValueError),
        ({"constants": {"square": 8}}, ValueError),
    ],
)
def test_bad_options(options, error):
    with pytest.raises(error):
        adnb.compile(SOURCE, **options)


def test_load_names_the_file_in_errors(tmp_path):
    path = tmp_path / "model.loma"
    path.write_text("def f() -> float:\n    return a\ndef g() -> float:\n    return b")
    with pytest.raises(adnb.CompileError, match=r"(?s)model\.loma:2.*model\.loma:4") as raised:
        adnb.load(path)
    assert raised.value.lineno == 2
    path.write_bytes(b"\n\xff")
    with pytest.raises(adnb.CompileError, match="UTF-8"):
        adnb.load(path)
    with pytest.raises(TypeError, match="adnb.load"):
        adnb.compile(path)


def test_python_passes_a_loma_function_for_a_callable(m):
    assert m.twice(m.square, 3.0) == 81 and m.twice(x=3.0, weight=2.0, f=m.slope) == 24
    assert adnb.grad(m.twice, wrt="x")(m.square, 3.0) == 108
    assert adnb.rev_diff(m.twice)(m.square, 3.0, None, 1.0, None, 1.0) == (108, 81)
    assert m.twice(adnb.grad(m.square), 3.0) == 12


def test_only_a_function_of_the_right_type_will_do(m):
    assert m.twice(math.sin, 3.0) == pytest.approx(math.sin(math.sin(3.0)))
    with pytest.raises(adnb.CompileError, match="`f` is `float`, which cannot be called"):
        m.twice(1.0, 3.0)
    with pytest.raises(adnb.CompileError, match="`f` of `twice` is `Callable"):
        m.twice(m.dot, 3.0)


def test_a_function_argument_may_come_from_another_module_and_follows_redefinition(m):
    book = Notebook("def step(x: float) -> float:\n    return x + 1")
    assert m.twice(book.step, 0.0) == 2
    book.run("def step(x: float) -> float:\n    return x + 5")
    assert m.twice(book.step, 0.0) == 10
    book.run("def twice(x: float) -> float:\n    return 2 * x")
    assert m.twice(book.twice, 1.0) == 4


def test_ragged_rows_get_an_artefact_of_their_own(m):
    rows = [np.array([1.0]), np.array([2.0, 3.0])]
    assert m.total(rows) == 14 and m.total(np.ones((2, 2))) == 4
    assert [list(row) for row in adnb.grad(m.total)(rows)] == [[2], [4, 6]]

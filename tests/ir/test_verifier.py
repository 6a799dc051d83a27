import pytest

from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Function, Prim, Value
from adnb.compiler.ir.printer import show
from adnb.compiler.ir.verifier import verify
from adnb.language.errors import InternalError
from adnb.language.layout import Buffer
from adnb.language.types import F64


def sum_of_squares():
    a, start = Value(Buffer(F64, 1), "a"), Value(F64, "s")
    b = Builder([a, start])

    def body(k, s):
        x = b.load(a, [k])
        return [b.add(s, b.mul(b.mul(x, x), 1))]

    b.block.yields = b.repeat(b.dim(a, 0), [start], body)
    return Function("f", b.block)


def test_printing():
    function = sum_of_squares()
    verify(function)
    assert show(function).splitlines() == [
        "def f(a: buffer<float64, 1>, s: float64):",
        "    v0: int64 = dim(a, axis=0)",
        "    v1, v2 = loop k < v0 carrying s.1 = s:",
        "        v3 = load(a[k])",
        "        v4 = mul(v3, v3)",
        "        v5 = add(s.1, v4)",
        "        yield True, v5",
        "    return v2",
    ]


def test_a_value_cannot_leave_its_block():
    function = sum_of_squares()
    function.body.yields = function.body.ops[-1].body.yields[1:]
    with pytest.raises(InternalError, match="after hoisting.*not in scope"):
        verify(function, "hoisting")


def test_operands_must_have_one_type():
    function = sum_of_squares()
    loop = function.body.ops[-1]
    next(op for op in loop.body.ops if isinstance(op, Prim)).args[0] = loop.index
    with pytest.raises(InternalError, match=r"mul\(int64, float64\)"):
        verify(function)

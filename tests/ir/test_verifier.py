import pytest

from adnb.compiler.ir import operations
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Confirm, Function, Op, Prim
from adnb.compiler.ir.printer import show
from adnb.compiler.ir.semantics import SEMANTICS
from adnb.compiler.ir.values import TRUE, Value
from adnb.compiler.ir.verifier import verify
from adnb.language.errors import InternalError
from adnb.language.layout import Buffer
from adnb.language.types import F64
from tests.ir.parser import parse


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


CHECKED = """
def f(x: buffer<float64, 1>, k: int64, fits: bool):
    v0 = loop i < k:
        check(fits, error='IndexError', text='')
        yield True
    cell = load(x[k])
    return cell
"""


def test_an_access_cannot_move_above_a_check_even_if_that_is_in_another_loop():
    function = parse(CHECKED)
    verify(function)
    function.body.ops.reverse()
    with pytest.raises(InternalError, match="Load .* has moved above the Loop that guards it"):
        verify(function)


def test_a_mask_belongs_in_lowered_ir_only():
    function = parse(CHECKED.replace("load(x[k])", "load(x[k]) where fits"))
    verify(function, lowered=True)
    with pytest.raises(InternalError, match="lowered IR only"):
        verify(function)


def test_every_operation_is_declared():
    kinds = {kind for kind in vars(operations).values() if isinstance(kind, type) and issubclass(kind, Op)}
    assert kinds - SEMANTICS.keys() == {Op, operations.Access, operations.Write}


def test_an_operation_that_is_not_declared_is_refused():
    class Unknown(Confirm):
        pass

    function = sum_of_squares()
    function.body.ops.append(Unknown(args=[TRUE]))
    with pytest.raises(InternalError, match="Unknown is not declared"):
        verify(function)
    with pytest.raises(KeyError):
        Builder().emit(Unknown(args=[TRUE]))

"""The shapes of IR that later passes rely on, and what `Program` tells them."""

import ast

import pytest

from adnb.compiler.ir.operations import Alloc, Call, Check, If, Load, Loop, Prim, Store, walk
from adnb.compiler.ir.printer import show
from adnb.compiler.ir.values import FOREVER
from adnb.language.definitions import rule_target, split, uses
from adnb.language.errors import Refusal
from adnb.language.recipes import Written
from adnb.language.source import Source
from adnb.language.types import NONE, UNKNOWN, Static
from tests.frontend.lowering import lowered, program_of


def ops(body: str, kind: type, precision: int = 64) -> list:
    text = "def f(a: Array[float], n: int, x: float) -> float:\n  " + body.replace("\n", "\n  ")
    return [op for op in walk(lowered(text, precision)[Written("f")].body) if isinstance(op, kind)]


def test_a_for_stays_counted_unless_it_can_stop_early():
    (loop,) = ops("for i in range(n):\n  if a[i] < 0: continue\n  assert i != 7\n  t = a[i]\n  x += t\nreturn x", Loop)
    assert loop.counted and [value.name for value in loop.carried] == ["x"]
    outer, inner = ops("for i in range(n):\n  for j in range(i):\n    if a[j] < 0: break\nreturn x", Loop)
    assert outer.counted and not inner.counted


def test_a_while_has_no_limit():
    (loop,) = ops("while (x < 9, max_iter := 2):\n  x *= 2\nreturn x", Loop)
    assert loop.limit == FOREVER


def test_an_early_return_needs_no_flag():
    (branch,) = ops("if x < 0:\n  return 0\nx = a[0]\nreturn x * x", If)
    assert len(branch.results) == 1


def test_an_update_checks_and_indexes_once():
    check, load, store = ops("a[n + 1] += x\nreturn x", Check | Load | Store)
    assert load.indices == store.indices == check.args[0].op.args[:1]


def test_cheap_choices_do_not_branch():
    assert not ops("return x if 0 < n < len(a) or not x > 1 else -x", If)


def test_small_powers_are_products():
    assert [op.name for op in ops("return x**3 + x**0.3", Prim)] == ["mul", "mul", "pow", "add"]


def test_a_32_bit_loop_variable_indexes_as_the_loop_index():
    loop, load = ops("for i in range(len(a)):\n  x += a[i]\nreturn x", Loop | Load, precision=32)
    assert load.indices[0].op.args[0] is loop.index


@pytest.mark.parametrize(("body", "copies"), [("return p.at[0] + g(p)", 0), ("p.at[0] = 1\n  return 0", 1)])
def test_an_in_struct_is_copied_only_if_it_may_be_written(body, copies):
    text = (
        f"class P:\n  at: Array[float, 3]\ndef g(p: P) -> float:\n  return p.at[1]\ndef f(p: In[P]) -> float:\n  {body}"
    )
    assert sum(isinstance(op, Alloc) for op in walk(lowered(text)[Written("f")].body)) == copies


def test_layout_changes_nothing():
    tidy = "def f(a: Array[Array[float]], θ: int) -> float:\n    return a[θ + 1][0]\n"
    messy = "\ufeff# A comment.\r\n\r\ndef f(a:Array[Array[float]],θ:int)->float:\r\n\treturn a[ (θ+1) ] [0]"
    assert show(lowered(tidy)[Written("f")]) == show(lowered(messy)[Written("f")])


PROGRAM = """
import numpy as np
SIZES = [[1, 2], [3, 4]]
def twice(g: Callable[[float], float], x: float) -> float:
    return g(g(x))
def cube(x: In[float]) -> float:
    k: int = x
    return x * k * int(x)
slope = grad(cube, wrt="x")
def f(x: float, p: _dP) -> float:
    cube = SIZES[0][0]
    return twice(slope, x) + cube
@custom_fwd(cube)
def rule(x: Diff[float]) -> Diff[float]:
    return x
def broken() -> float:
    return nowhere
class P:
    x: float
"""


def test_a_program_touches_only_what_is_asked_for():
    program = program_of(PROGRAM)
    (call,) = [op for op in walk(program.lower(Written("f")).body) if isinstance(op, Call)]
    assert call.callee == Written("twice", (Static("function", "slope"), UNKNOWN, NONE))
    assert program.constant("SIZES") == [[1, 2], [3, 4]]
    assert (program.rule(Written("cube"), "fwd"), program.rule(Written("cube"), "rev")) == (Written("rule"), None)
    with pytest.raises(Refusal):
        program.check(["broken"])


def test_only_implicit_truncations_are_listed():
    program = program_of(PROGRAM)
    (site,) = program.truncations(Written("cube"))
    assert ast.unparse(program.definitions["cube"].nodes[site.node]) == "x"
    assert site in [op.site for op in walk(program.lower(Written("cube")).body) if isinstance(op, Prim)]


def test_definitions_and_their_uses():
    found = {each.name: each for each in split(Source("cell", PROGRAM))}
    assert [found[name].kind for name in ("np", "SIZES", "slope", "P")] == [
        "import",
        "constant",
        "derivative",
        "struct",
    ]
    assert set(uses(found["f"])) == {"float", "_dP", "P", "SIZES", "twice", "slope"}
    assert (rule_target(found["rule"]), rule_target(found["f"])) == (("fwd", "cube"), None)

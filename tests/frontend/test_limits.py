"""Generated code is ordinary input: long things compile, in linear time and to shallow IR; deep ones are refused."""

import time

import pytest

import adnb
from adnb.compiler.ir.operations import Block
from adnb.language.errors import CompileError
from tests.frontend.lowering import lowered
from tests.sizes import size

HEAD = "def f(x: float, n: int, a: Array[float]) -> float:\n"
VEC = "class V:\n  x: float\n  def __add__(self, o: V) -> V:\n    return V(self.x + o.x)\n"


def lines(template: str, count: int) -> str:
    return "".join(template.format(k=k, next=k + 1) + "\n" for k in range(count))


LONG = {
    "sum": lambda n: HEAD + "  return x" + " + x * a[n]" * n,
    "sum of structs": lambda n: VEC + "def f(v: V) -> V:\n  return v" + " + v" * n,
    "conjunction": lambda n: HEAD + "  return x > 0" + "".join(f" and a[{k}] > 0" for k in range(n)),
    "statements": lambda n: HEAD + "  y0 = x\n" + lines("  y{next} = sin(y{k}) + a[{k}]", n) + f"  return y{n}",
    "branches": lambda n: HEAD + lines("  y{k} = x\n  if a[{k}] > 0:\n    x = x * y{k}", n) + "  return x",
    "loops": lambda n: HEAD + lines("  for i{k} in range(n):\n    x += a[i{k}]", n) + "  return x",
    "returns": lambda n: HEAD + lines("  y{k} = a[{k}]\n  if n == {k}:\n    return y{k}", n) + "  return x",
    "elifs": lambda n: HEAD + "  if n < 0:\n    y = x\n" + lines("  elif a[{k}] > x:\n    y = {k}", n) + ELSE,
    "raises": lambda n: HEAD + "  if n: x = 1\n" + lines("  elif x == {k}: raise KeyError", n) + "  return x",
    "known conditions": lambda n: HEAD + lines("  if {k} < 0:\n    return 0", n) + "  return x",
    "breaks": lambda n: HEAD + "  while x < 9:\n" + lines("    if a[{k}] > x: break\n    x += 1", n) + "  return x",
    "widenings": lambda n: (
        HEAD + lines("  y{k} = 0", n) + f"  y{n} = x\n" + lines("  y{k} = y{next}", n) + "  return y0"
    ),
    "functions": lambda n: lines("def f{k}(x: float) -> float:\n  return f{next}(x) * x", n) + LAST.format(n),
    "constants": lambda n: lines("C{k} = C{next} + 1", n) + f"C{n} = 0\n" + HEAD + "  return C0",
    "table": lambda n: "T = [" + "0.5, " * (10 * n) + "]\n" + HEAD + lines("  x += T[n + {k}]", n) + "  return x",
}
ELSE = "  else:\n    return x\n  return y"
LAST = "def f{}(x: float) -> float:\n  return x"

DEEP = {
    "calls": HEAD + "  return " + "sin(" * 150 + "x" + ")" * 150,
    "own calls": HEAD + "  return " + "f(" * 150 + "x" + ", n, a)" * 150,
    "indices": HEAD + "  return " + "a[int(1 / 2 + " * 70 + "x" + ")]" * 70,
    "choices": HEAD + "  return " + "x if n else " * 500 + "x",
    "negations": HEAD + "  return " + "not " * 900 + "x",
    "members": HEAD + "  return x" + ".y" * 2000,
    "comparisons": HEAD + "  return x" + " < x" * 1000,
    "blocks": HEAD + "".join(" " * k + "if n:\n" for k in range(1, 90)) + " " * 90 + "x = 1\n return x",
    "sum": HEAD + "  return x" + " + x" * 100_000,
    "types": "def f(a: " + "Array[" * 150 + "float" + "]" * 150 + "): pass",
    "struct chain": lines("class S{k}:\n  x: S{next}", 500) + "class S500:\n  x: float",
    "struct doubling": "class S0:\n  x: float\n" + lines("class S{next}:\n  x: S{k}\n  y: S{k}", 60),
    "tuple doubling": HEAD + "  t0 = x, x\n" + lines("  t{next} = t{k}, t{k}", 60) + "  return x",
    "derivatives": HEAD + "  return x\nd0 = rev_diff(f)\n" + lines("d{next} = fwd_diff(d{k})", 500),
    "powers": "N = 9 ** 9 ** 9 ** 9",
    "size": "#" * 5_000_000,
}


def depth(block: Block) -> int:
    return 1 + max((depth(inner) for op in block.ops for inner in op.blocks), default=0)


def seconds(text: str) -> float:
    start = time.process_time()
    lowered(text)
    return time.process_time() - start


@pytest.mark.parametrize("name", LONG)
def test_long_programs_give_shallow_ir(name):
    count = 2000 if name.startswith("sum") else size(1000, 2000)
    assert max(depth(function.body) for function in lowered(LONG[name](count)).values()) < 32


@pytest.mark.skipif(not size(0, 1), reason="timings need a quiet machine")
@pytest.mark.parametrize("name", LONG)
def test_time_is_linear(name):
    assert seconds(LONG[name](2000)) < 20 * seconds(LONG[name](200))


@pytest.mark.parametrize("name", DEEP)
def test_past_a_limit_a_program_is_refused(name):
    with pytest.raises(CompileError):
        lowered(DEEP[name])


def test_jumps_at_the_deepest_level_in_the_deepest_expression():
    nest = "".join(" " * k + "if a[0] > x:\n" for k in range(2, 39))
    inner = " " * 39 + "return " + "f(" * 58 + "x" + ", n, a)" * 58
    lowered(HEAD + lines("  if n == {k}: return x", 30) + nest + inner + "\n  return x")


def test_a_polynomial_in_horner_form():
    lowered(HEAD + "  return " + "1 + x * (" * 150 + "x" + ")" * 150)


def test_flat_flags_mean_the_same_as_nesting():
    a = [float(k) for k in range(40)]
    for name in "returns", "elifs", "breaks":
        text = LONG[name](40).replace("x < 9", "x < 99")
        python = {"Array": list}
        exec(text, python)
        f = adnb.compile(text).f
        for x, n in (0.5, 0), (30.5, 30), (38.5, 39), (45.0, 40), (0.5, -1):
            assert f(x, n, a) == python["f"](x, n, a), (name, x, n)

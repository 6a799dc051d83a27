"""The structs, constants and functions that a program's main function may use."""

from .expressions import bounded, condition, damped, leaf, number
from .scope import Helper, Scope, Shaped, indented
from .statements import block, loop_over, new_float, overwrite

VECTOR = "class Vec:\n    x: float\n    y: float"
METHODS = """

    def __add__(self, other: Vec) -> Vec:
        return Vec(self.x + other.x, self.y + other.y)

    def __mul__(self, factor: float) -> Vec:
        return Vec(self.x * factor, self.y * factor)

    def __rmul__(self, factor: float) -> Vec:
        return self * factor

    def __neg__(self) -> Vec:
        return Vec(-self.x, -self.y)

    def dot(self, other: Vec) -> float:
        return self.x * other.x + self.y * other.y"""
BODY = "class Body:\n    at: Vec\n    hits: int"
EVERYDAY = {
    "math": "import math",
    "np": "import numpy as np",
    "KEY": "KEY = 2024",
    "SCALE": "SCALE = 0.37",
    "TABLE": "TABLE = [[0.3, -0.7, 1.1], [1, 0.9, -0.2]]",
    "Pack": "class Pack:\n    sized: Array[float, 3]\n    unsized: Array[float]",
}


def _function(header, lines):
    return "\n".join([f"def {header}:", *indented(lines)])


def _some_statements(scope):
    return block(scope, scope.random.randint(0, 3))


def _scalar_body(scope):
    scope.add_float("a")
    scope.add_float("b")
    scope.ints.append("c")
    scope.jumps = ["return"] * scope.everyday
    return [*_some_statements(scope), f"return {damped(scope)} + 0.3 * sin(a) * cos(b)"]


def _scalar(scope, name):
    parameters = scope.pick(["a: float, b: float, c: int", "a: In[float], b: In[float], c: In[int]"])
    return _function(f"{name}({parameters}) -> float", _scalar_body(scope))


def _defaults(scope, name):
    return _function(f"{name}(a: float, b: float = 0.61, c: int = 2) -> float", _scalar_body(scope))


def _large(scope, name):
    """Too long to be inlined. Every line feeds the result, so none of it can be dropped."""
    scope.helpers = []
    lines = _scalar_body(scope)[:-1]
    for _ in range(45):
        lines += [f"a = 0.5 * a + 0.4 * sin(b * 0.9 + {leaf(scope)}) * cos(a)", "b = 0.7 * b - 0.2 * a"]
    return _function(f"{name}(a: float, b: float, c: int) -> float", [*lines, "return a + b"])


def _outs(scope, name):
    for variable in "ayz":
        scope.add_float(variable)
    lines = [f"y = {damped(scope)}", *_some_statements(scope), f"z = 0.4 * z + 0.5 * sin(y * a) + {bounded(scope)}"]
    return _function(f"{name}(a: In[float], y: Out[float], z: Out[float])", lines + overwrite(scope))


def _loop_that_ends_with(scope, make_line):
    scope.cost = 6
    return loop_over(scope, "n", lambda inner: indented([*block(inner, inner.pick([0, 1])), make_line(inner)]), "i")


def _reader(scope, name):
    scope.arrays.append(Shaped("source", ("n",)))
    scope.floats.append("a")
    scope.sums.append("total")
    loop = _loop_that_ends_with(scope, lambda inner: f"total += source[i] * {bounded(inner)}")
    lines = ["n = len(source)", "total = 0.0", *loop, "return total / (1.0 + n)"]
    return _function(f"{name}(source: Array[float], a: float) -> float", lines)


def _writer(scope, name):
    scope.arrays.append(Shaped("source", ("n",)))
    scope.floats.append("a")
    neighbour = scope.pick(["i", "max(i - 1, 0)", "(i + 1) % n", "n - 1 - i"])
    loop = _loop_that_ends_with(scope, lambda inner: f"target[i] = 0.5 * source[{neighbour}] + {bounded(inner)}")
    arrays = scope.pick(["In[Array[float]], target: Out[Array[float]]", "Array[float], target: Array[float]"])
    return _function(f"{name}(source: {arrays}, a: float)", ["n = len(source)", *loop])


def _array_result(scope, name):
    scope.arrays.append(Shaped("source", ("n",)))
    scope.floats.append("a")
    loop = _loop_that_ends_with(scope, lambda inner: f"made[i] = source[i] * {bounded(inner)}")
    lines = ["n = len(source)", "made = zeros_like(source)", *loop, "return made"]
    return _function(f"{name}(source: Array[float], a: float) -> Array[float]", lines)


def _struct_result(scope, name):
    scope.floats.append("a")
    scope.add_struct("v")
    lines = [f"v.x = {damped(scope)}", *_some_statements(scope), "return v"]
    return _function(f"{name}(v: In[Vec], a: In[float]) -> Vec", lines)


def _struct_out(scope, name):
    scope.floats.append("a")
    scope.add_struct("v")
    scope.add_struct("r")
    lines = [f"r.x = {damped(scope)}", *_some_statements(scope), f"r.y = sin(v.x) * {bounded(scope)}"]
    return _function(f"{name}(v: In[Vec], r: Out[Vec], a: In[float])", lines)


def _pair(scope, name):
    scope.floats += ["a", "b"]
    lines = [*new_float(scope), f"return {damped(scope)}, {damped(scope)}"]
    return _function(f"{name}(a: float, b: float) -> tuple[float, float]", lines)


def _recursive(scope, name):
    scope.add_float("a")
    scope.ints.append("c")
    lines = ["if c <= 0:", f"    return {bounded(scope)}", f"deeper = {name}({damped(scope)}, c - 1)"]
    scope.add_float("deeper")
    lines += [f"if {condition(scope)}:", f"    deeper += {name}(sin(deeper), c - 2)"]
    return _function(f"{name}(a: float, c: int) -> float", [*lines, f"return sin(deeper) * {bounded(scope)}"])


def _higher_order(scope, name):
    lines = ["for c in range(2):", "    a = 0.5 * function(a, 0.3 - a, c)", "return a"]
    return _function(f"{name}(function: Callable[[float, float, int], float], a: float) -> float", lines)


def _simd(scope, name):
    scope.arrays += [Shaped("source", ("n",)), Shaped("w", ("d",))]
    scope.index_arrays.append((Shaped("at", ("n",)), "d"))
    scope.floats.append("a")
    scope.ints.append("i")
    scope.indices.append(("n", "i"))
    scope.cost = 50
    lines = ["i: int = thread_id()", "n = len(source)", "d = len(w)", *new_float(scope), *_some_statements(scope)]
    lines += [f"cells[i] = {number(scope)}", f"atomic_add(bins[at[i]], 0.1 * {number(scope)})"]
    lines += [f"if {condition(scope)}:", f"    atomic_add(total, 0.1 * {number(scope)})"]
    inputs = "source: In[Array[float]], w: In[Array[float]], at: In[Array[int]], a: In[float]"
    outputs = "cells: Out[Array[float]], bins: Out[Array[float]], total: Out[float]"
    return "@simd\n" + _function(f"{name}({inputs}, {outputs})", lines)


def _ruled(scope, name):
    """The rules agree with each other and not with the body, so the answer shows that a rule was used."""
    slope = scope.pick(["cos({})", "(0.5 + 0.2 * tanh({}))", "0.7"])
    body = _function(f"{name}(a: float) -> float", [f"return {scope.pick(['sin(a * a)', 'atan(3.0 * a)'])}"])
    reverse = _function(
        f"{name}_reverse(a: In[float], da: Out[float], dreturn: In[float])", [f"da += dreturn * {slope.format('a')}"]
    )
    forward = _function(
        f"{name}_forward(a: In[Diff[float]]) -> Diff[float]",
        [f"return make__dfloat({name}(a.val), a.dval * {slope.format('a.val')})"],
    )
    return f"{body}\n\n@custom_rev({name})\n{reverse}\n\n@custom_fwd({name})\n{forward}"


def _declared(transform):
    def declare(scope, name):
        original = f"original_of_{name}"
        option = scope.pick(["", ', wrt="b"']) if transform == "grad" else ""
        return f"{_scalar(scope, original)}\n\n{name} = {transform}({original}{option})"

    return declare


# The feature that brings it, its kind, how to write it, and its cost. Each may call those above it.
_RECIPES = [
    ("derivatives", "ruled", _ruled, 1),
    ("core", "scalar", _scalar, 3),
    ("core", "outs", _outs, 3),
    ("core", "struct result", _struct_result, 3),
    ("core", "struct out", _struct_out, 3),
    ("core", "scalar", _scalar, 4),
    ("core", "scalar", _large, 25),
    ("everyday", "recursive", _recursive, 6),
    ("everyday", "defaults", _defaults, 3),
    ("everyday", "pair", _pair, 2),
    ("everyday", "higher order", _higher_order, 1),
    ("derivatives", "grad", _declared("grad"), 12),
    ("derivatives", "fwd_diff", _declared("fwd_diff"), 8),
    ("derivatives", "rev_diff", _declared("rev_diff"), 16),
    ("core", "reader", _reader, 2),
    ("core", "writer", _writer, 2),
    ("everyday", "array result", _array_result, 2),
    ("everyday", "simd", _simd, 1),
]


def definitions(random, features):
    """Gives the helpers, and the source of everything at the top level by name."""
    everyday = "everyday" in features
    sources = (EVERYDAY if everyday else {}) | {"Body": BODY, "Vec": VECTOR + METHODS * everyday}
    helpers = []
    for feature, kind, write, cost in _RECIPES:
        if feature in {"core", *features} and random.random() < (0.3 if write is _large else 0.65):
            scope = Scope(random, features, helpers)
            # Leaves room for one short loop or one cheap call, as callers assume.
            scope.cost, scope.depth = 300, 1
            name = f"{kind.replace(' ', '_')}_{len(helpers)}"
            sources[name] = write(scope, name)
            helpers.append(Helper(kind, name, cost))
    return helpers, sources

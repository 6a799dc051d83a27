"""Keeps a formula smooth where it passes through a kink and is even in it, as `0.5 * k * r * r` is for `r = norm(v)`.

A kink is a root a = sqrt(q): `abs`, `norm`, `hypot`, `sqrt`, or the gap between the two sides of a `max`. At a = 0, a
formula F is F(0) + F'(0) a + F''(0) q / 2 + ..., and the chain rule loses the term in q. F'' is a sum over the
operations that are not linear in a, so each of those gets its own share, which is zero but has a derivative:

    y = f(u)        ->      y = smoothed(f(u), f(u) + (f''(u) * (du/da) ** 2 / 2 if a == 0 else 0) * q)

The slope of `abs` at 0 is the mean of its two sides. Where the formula itself depends on the side, as it does in
`e = exp(-abs(x)); 1 / (1 + e) if x >= 0 else e / (1 + e)` or through `sign(x)`, each side gets its own slope back.

The root is followed through operations on numbers, and not through memory or around a loop. Where q is a sum of
squares, its own slope is 0 there, so only a second derivative gains anything.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from adnb.compiler.analysis.magnitudes import is_sum_of_squares
from adnb.compiler.autodiff.partials import partial, plus, times
from adnb.compiler.ir.builder import constant
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Block, Function, If, Op, Prim, walk
from adnb.compiler.ir.primitives import PRIMITIVES
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import Value, is_zero

_ROOTS = ("abs", "midpoint", "root", "hypot", "sqrt", "half_power")
_IS_ABOVE = {"gt": True, "ge": True, "lt": False, "le": False}
_ODD = ("neg", "cast", "sin", "tan", "sinh", "tanh", "asin", "atan", "erf", "expm1", "log1p")
# A value is corrected for only the latest kinks that it depends on, so that the code grows in proportion.
_MOST_KINKS = 4


class _Kink(NamedTuple):
    name: str
    """"gap" for |x - y|, or else the primitive."""
    operands: tuple[Value, ...]


def has_kinks(function: Function) -> bool:
    return any(map(_is_root, walk(function.body)))


def _is_root(op: Op) -> bool:
    return isinstance(op, Prim) and op.name in _ROOTS and op.result.scalar.kind == "float"


def smooth_kinks(function: Function, order: int) -> Function:
    """`order` is the number of differentiations that are to follow."""
    if order > 1 and has_kinks(function):
        return _Smoother(function, order).function(function)
    ops = [op for op in walk(function.body) if isinstance(op, Prim)]
    kinks = {root[0] for op in ops if _is_root(op) and (root := _as_root(op))}
    is_lost = any(map(_is_even_in_a_root, ops)) or any(_compared(op.result) in kinks for op in ops)
    return _Smoother(function, order).function(function) if order and is_lost else function


def _is_even_in_a_root(op: Op) -> bool:
    """Such as `cos(2 * sqrt(x))`, whose slope at 0 would be 0 times infinity. Only these cost a gradient anything."""
    if not isinstance(op, Prim) or op.name not in ("mul", "cos", "cosh"):
        return False
    roots = [_vanishes_with(arg) for arg in op.args]
    return any(not is_sum_of_squares(x) for x in roots[0] & roots[-1])


def _vanishes_with(value: Value, depth: int = 8) -> set[Value]:
    """The radicands of the square roots that are factors of it near 0."""
    op = value.op
    if not isinstance(op, Prim) or not depth:
        return set()
    if op.name == "sqrt":
        return {op.args[0]}
    factors = op.args if op.name == "mul" else op.args[:1] if op.name in (*_ODD, "div", "half_power") else []
    return {x for factor in factors for x in _vanishes_with(factor, depth - 1)}


class _Smoother(Rewriter):
    """Its tables hold new values."""

    def __init__(self, source: Function, order: int) -> None:
        super().__init__()
        self.order = order
        self.done = {op.args[0].op for op in walk(source.body) if isinstance(op, Prim) and op.name == "smoothed"}
        self.kinks: dict[Value, tuple[_Kink, ...]] = {}
        self.roots: dict[Value, tuple[_Kink, float]] = {}
        """For each, its kink and its slope by the root."""
        self.slopes: ChainMap[tuple[Value, _Kink], Value | None] = ChainMap()

    def block(self, block: Block) -> Block:
        self.slopes = self.slopes.new_child()
        new = super().block(block)
        self.slopes = self.slopes.parents
        return new

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, If) and _compared(self[op.condition]):
            return self._branch(op)
        results = super().op(op)
        if not isinstance(op, Prim) or op.result.scalar.kind != "float":
            return results
        b, (y,), args = self.b, results, self.values(op.args)
        corrected = y
        if op not in self.done and (self.order > 1 or _is_even_in_a_root(op)):
            for kink in dict.fromkeys(kink for arg in args for kink in self._kinks(arg)):
                if (self.order > 1 or kink.name == "sqrt") and (bend := self._bend(op.name, args, y, kink)):
                    at_kink, square = self._radicand(kink)
                    bend = b.prim("stop_gradient", bend) if self.order == 2 else bend
                    share = b.select(at_kink, b.mul(bend, 0.5), 0)
                    corrected = b.add(corrected, b.prim("chain", share, b.cast(square, y.scalar)))
        for term in () if op in self.done else self._one_sided_terms(op.name, args):
            corrected = b.add(corrected, term)
        self._kinks(y)
        return [y if corrected is y else b.prim("smoothed", y, corrected)]

    def _one_sided_terms(self, name: str, args: list[Value]) -> Iterator[Value]:
        b = self.b
        if name == "select":
            terms = [self._one_sided(arm, args[0], holds) for arm, holds in zip(args[1:], (True, False), strict=True)]
            if any(terms):
                yield b.select(args[0], *(term or constant(args[1].type) for term in terms))
        for step, factor in (args, args[::-1]) if name == "mul" else ():
            if (test := _sign_test(step)) and (term := self._one_sided(factor, test, True)):
                yield term

    def _one_sided(self, value: Value, test: Value, holds: bool) -> Value | None:
        """A zero, with the slope that `value` gains on the side of a kink where a comparison `holds`, or does not."""
        b, kink = self.b, _compared(test)
        if not (kink and isinstance(test.op, Prim) and (slope := self._slope(value, kink))):
            return None
        high, low = test.op.args[:: 1 if _IS_ABOVE[test.op.name] == holds else -1]
        return b.prim("chain", b.select(b.prim("eq", high, low), slope, 0), b.cast(b.sub(high, low), value.scalar))

    def _branch(self, op: If) -> list[Value]:
        b, test = self.b, self[op.condition]

        def arm(block: Block, holds: bool) -> list[Value]:
            self.slopes = self.slopes.new_child()
            yields = self.splice(block)
            for k, y in enumerate(yields):
                if not made_by(block.yields[k], "smoothed") and (term := self._one_sided(y, test, holds)):
                    yields[k] = b.prim("smoothed", y, b.add(y, term))
            self.slopes = self.slopes.parents
            return yields

        return b.branch(test, lambda: arm(op.then, True), lambda: arm(op.otherwise, False))

    def _kinks(self, value: Value) -> tuple[_Kink, ...]:
        op = value.op
        if value not in self.kinks and isinstance(op, Prim):
            found = [kink for arg in _followed(op) for kink in self._kinks(arg)]
            if _is_root(op) and (root := _as_root(op)):
                self.roots[value] = root
                found.append(root[0])
            self.kinks[value] = tuple(dict.fromkeys(found))[-_MOST_KINKS:]
        return self.kinks.get(value, ())

    def _slope(self, value: Value, kink: _Kink) -> Value | None:
        """By the root, where that is 0."""
        if kink not in self._kinks(value):
            return None
        if value in self.roots and self.roots[value][0] == kink:
            return constant(value.type, self.roots[value][1])
        if (value, kink) not in self.slopes:
            op, total = value.op, None
            assert isinstance(op, Prim)
            if op.name == "smoothed":
                return self._slope(op.args[0], kink)
            for position, arg in enumerate(op.args):
                if (slope := self._slope(arg, kink)) and (factor := partial(self.b, op.name, position, op.args, value)):
                    total = plus(self.b, total, times(self.b, self.b.cast(slope, value.scalar), factor))
            self.slopes[value, kink] = total
        return self.slopes[value, kink]

    def _bend(self, name: str, args: list[Value], result: Value, kink: _Kink) -> Value | None:
        """What one operation adds to the second derivative by the root."""
        total = None
        for position, arg in enumerate(args):
            factor = partial(self.b, name, position, args, result) if kink in self._kinks(arg) else None
            change = factor and self._slope(factor, kink)
            if change and (slope := self._slope(arg, kink)):
                total = plus(self.b, total, times(self.b, change, slope))
        return total

    def _radicand(self, kink: _Kink) -> tuple[Value, Value]:
        """Whether the root is 0, and its square."""
        b, (x, *rest) = self.b, kink.operands
        if kink.name == "gap":
            gap = b.sub(x, rest[0]) if rest else x
            return b.prim("eq", gap, 0), b.mul(gap, gap)
        square = b.add(b.mul(x, x), b.mul(rest[0], rest[0])) if kink.name == "hypot" else x
        return b.prim("eq", b.prim(kink.name, x, *rest), 0), square


def _followed(op: Prim) -> list[Value]:
    if op.name == "smoothed":
        return op.args[:1]
    return [arg for arg, formula in zip(op.args, PRIMITIVES[op.name].partials, strict=False) if formula]


def _as_root(op: Prim) -> tuple[_Kink, float] | None:
    """`abs(x - y)`, `min(x, y)` and `max(y, x)` share one kink, so that their product has its cross term."""
    if op.name == "abs":
        return _gap(made_by(op.args[0], "sub") or op.args), 1.0
    if op.name == "half_power":
        return (_Kink("sqrt", (op.args[1],)), 1.0) if op.args[2] is constant(op.result.type, 0.5) else None
    if op.name != "midpoint":
        return _Kink(op.name, tuple(op.args)), 1.0
    extreme = op.args[0].op
    if not isinstance(extreme, Prim) or extreme.name not in ("min", "max"):
        return None
    return _gap(extreme.args), 0.5 if extreme.name == "max" else -0.5


def _compared(test: Value) -> _Kink | None:
    """The kink at which a comparison changes."""
    if not (isinstance(op := test.op, Prim) and op.name in _IS_ABOVE and op.args[0].scalar.kind == "float"):
        return None
    sides = _gap(op.args).operands
    return _gap(made_by(sides[0], "sub") or sides if len(sides) == 1 else sides)


def _sign_test(value: Value) -> Value | None:
    """`x > 0`, if this is `sign(x)` as the library writes it."""
    value = (made_by(value, "select") or [value])[-1]
    tests = [made_by(side, "cast") for side in made_by(value, "sub") or ()]
    if not tests or not (tests[0] and tests[1]) or not (pair := made_by(tests[0][0], "gt")):
        return None
    return tests[0][0] if made_by(tests[1][0], "lt") == pair else None


class _Gap(_Kink):
    """Equal to the one with its operands the other way round."""

    def __hash__(self) -> int:
        return hash(frozenset(self.operands))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Gap) and set(self.operands) == set(other.operands)


def _gap(sides: Sequence[Value]) -> _Kink:
    return _Gap("gap", tuple([x for x in sides if not is_zero(x)] or sides))

"""Gives Python's value to a float, or a remainder, that is made from an int which may have overflowed.

    f = 1                               f = 1; about = 1.0
    for k in range(1, n):       ->      for k in range(1, n):
        f *= k                              f *= k; about *= float(k)
    return x / f                        return x / (float(f) if abs(about) < 2**63 else about)

Each such int gets an *estimate*: the same arithmetic in float64. Where the estimate shows that the int fits, the int is
exact, even if it wrapped on the way. Elsewhere the estimate is the answer. Where neither can be trusted, as after `//`
of an int that has wrapped, the estimate is NaN, and a conversion raises `OverflowError`. A callee takes and gives
estimates as further leaves: see `Unbounded`.

A comparison goes by the estimates too. So do a shift and a remainder of `x & 0xFFFFFFFFFFFFFFFF`, whose estimate tells
that its top bit is no sign.

    (a * x + c) % m             ->      add_modulo(mul_modulo(a, x, m), c, m) % m
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from adnb.compiler.analysis.aliases import Aliases, Summary
from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.frontend.normalise.intrinsics import power_loop
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Block, Call, Check, Function, If, Loop, Op, Prim, walk
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.compiler.ir.values import Const, Value
from adnb.compiler.unbounded.growth import (
    BITWISE,
    COMPARISONS,
    COUNT,
    NEEDS_WHOLE,
    RING,
    Growth,
    is_int,
    limit,
    operation,
)
from adnb.language.recipes import Unbounded, Written, written
from adnb.language.types import F64, I64

_MARGIN = 1 - 2.0**-20
"""Leaves room for the rounding of an estimate that is near the largest int."""
_EXACT_FLOATS = 2.0**53
_CANCELLATION = 2.0**-10
"""A sum that is this much smaller than its terms has lost too many of an estimate's digits."""
_TOO_LARGE = "an int has grown too large to be converted to a float; compute it with floats"
_DOES_NOT_FIT = "this int does not fit in 64 bits with a sign; mask it to fewer, or compute it with floats"
_LONGEST_FORMULA = 200


def with_unbounded_ints(
    recipe: Written | Unbounded, normalised: Callable[[Written], Function], can_follow: Callable[[Written], bool]
) -> Function:
    """The IR of a recipe. What `normalised` gives is never changed, and is the result if no int needs anything."""
    function = normalised(written(recipe))
    parameters, results = (recipe.parameters, recipe.results) if isinstance(recipe, Unbounded) else ((), ())
    given, wanted = [function.body.params[k] for k in parameters], [function.body.yields[k] for k in results]
    if not (function.as_in_python or given or wanted or any(isinstance(op, Call) for op in walk(function.body))):
        return function
    growth = Growth(function, given, lambda callee: normalised(callee) if can_follow(callee) else None)
    rewriter = _Estimates(function, growth, growth.leading_to([*growth.wanted(), *wanted]))
    if not (given or wanted or any(map(rewriter.changes, walk(function.body)))):
        return function
    with rewriter.b.inside(Block(fresh(function.body.params))) as body:
        body.params += rewriter.receive(given)
        body.yields = rewriter.splice(function.body, body.params[: len(function.body.params)])
        body.yields += map(rewriter.estimate, wanted)
    return Function(function.name, body)


class _Estimates(Rewriter):
    def __init__(self, function: Function, growth: Growth, estimated: set[Value]) -> None:
        super().__init__()
        self.original = function
        self.growth = growth
        self.estimated = estimated
        self.estimates: dict[Value, Value] = {}
        """By the old int."""

    def changes(self, op: Op) -> bool:
        return not self.estimated.isdisjoint([*op.args, *op.results]) or self._is_large_remainder(op)

    def receive(self, ints: Sequence[Value]) -> list[Value]:
        """New block parameters for the estimates of these."""
        self.estimates.update((value, Value(F64, value.name and f"about_{value.name}")) for value in ints)
        return [self.estimates[value] for value in ints]

    def estimate(self, value: Value) -> Value:
        return self.estimates.get(value) or self.b.cast(self[value], F64)

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Prim) and not self.estimates.keys().isdisjoint(op.args) and self.growth.has_to_fit(op):
            for arg in filter(self.estimates.__contains__, op.args):
                self.b.check(self._fits(arg), "OverflowError", _DOES_NOT_FIT)
        match op:
            case Prim() if self._is_large_remainder(op):
                return [self.b.prim("mod", self._congruent(op.args[0], self[op.args[1]], {}), self[op.args[1]])]
            case Prim("cast") if op.args[0] in self.estimates and op.result.scalar.kind == "float":
                if op.result in self.original.as_in_python:
                    return [self.b.cast(self._converted(op.args[0]), op.result.scalar)]
            case Prim("shr" | "mod") if op.args[0] in self.estimates and op.args[0] in self.growth.unsigned:
                self.bind(op.results, [self._of_unsigned(op)])
                self.estimates[op.result] = self.b.cast(self[op.result], F64)
                return self.values(op.results)
            case Prim(name) if name in COMPARISONS and not self.estimates.keys().isdisjoint(op.args):
                return [self._compared(op)]
            case Prim() if op.result in self.estimated:
                self.bind(op.results, super().op(op))
                self.estimates[op.result] = self._primitive(op)
                return self.values(op.results)
            case Check("ZeroDivisionError") if (test := made_by(op.args[0], "ne")) and self._may_only_seem_zero(
                test[0]
            ):
                nonzero = self.b.prim("or", self[op.args[0]], self.b.prim("not", self._fits(test[0])))
                return self.copy(op, [nonzero, *self.values(op.args[1:])])
            case If():
                return self._if(op)
            case Loop():
                return self._loop(op)
            case Call(Written() as callee) if op in self.growth.callees:
                return self._call(op, callee)
        return super().op(op)

    def _fits(self, value: Value) -> Value:
        return self.b.prim("lt", self.b.prim("abs", self.estimate(value)), limit(value) * _MARGIN)

    def _has_top_bit(self, value: Value) -> Value:
        """Whether an int that looks negative is one from 2**63 to 2**64."""
        return self.b.prim("and", self.b.prim("lt", self[value], 0), self.b.prim("gt", self.estimate(value), 0.0))

    def _of_unsigned(self, op: Prim) -> Value:
        """A shift or a remainder, from that of all but the last bit."""
        b, (x, y) = self.b, self.values(op.args)
        half = b.prim("and", b.prim("shr", x, 1), 2**63 - 1)
        if op.name == "shr":
            result = b.select(b.prim("eq", y, 0), x, b.prim("shr", half, b.prim("max", b.prim("sub", y, 1), 0)))
        else:
            result = b.prim("mod", b.prim("add_modulo", b.prim("mul_modulo", half, 2, y), b.prim("and", x, 1), y), y)
        return b.select(self._has_top_bit(op.args[0]), result, b.prim(op.name, x, y))

    def _compared(self, op: Prim) -> Value:
        """The estimates decide, unless both ints fit, or are too close for those to tell."""
        b, (x, y) = self.b, map(self.estimate, op.args)
        is_far = b.prim("gt", b.prim("abs", b.prim("sub", x, y)), limit(op.args[0]) * (1 - _MARGIN))
        fit = b.all(self._fits(arg) for arg in op.args if arg in self.estimates)
        is_large = b.prim("and", is_far, b.prim("not", fit))
        return b.select(is_large, b.prim(op.name, x, y), b.prim(op.name, *self.values(op.args)))

    def _refined(self, value: Value) -> Value:
        """The estimate, without the rounding errors that it has gathered, if the int itself is right."""
        if value not in self.estimates:
            return self.estimate(value)
        return self.b.select(self._fits(value), self.b.cast(self[value], F64), self.estimates[value])

    def _factor(self, value: Value) -> Value:
        """A product would magnify the error that cancellation has left in a sum. That of another product is slight."""
        return self.estimate(value) if operation(value) == "mul" else self._refined(value)

    def _primitive(self, op: Prim) -> Value:
        b, x, y = self.b, op.args[0], op.args[-1]
        if op.name == "select":
            return b.select(self[x], self.estimate(op.args[1]), self.estimate(y))
        if op.name == "mul":
            return b.mul(self._factor(x), self._factor(y))
        if op.name == "shl":
            return b.mul(self._factor(x), self._power_of_two(self[y]))
        if op.name in BITWISE:
            signs = [b.prim("ge", self.estimate(arg), 0.0) for arg in op.args if arg in self.estimates]
            is_positive = b.all([] if op.result in self.original.unsigned else signs)
            has_top_bit = b.prim("and", is_positive, b.prim("lt", self[op.result], 0))
            return b.add(b.cast(self[op.result], F64), b.select(has_top_bit, 2.0**64, Const(F64, 0.0)))
        if op.name not in RING:
            fit = b.all(self._fits(arg) for arg in op.args if arg in self.estimates)
            whole = self.estimate(x) if op.name == "cast" else b.cast(self[op.result], F64)
            return b.select(fit, whole, math.nan)
        total = b.prim(op.name, *map(self.estimate, op.args))
        if not self._may_cancel(op):
            return total
        # Up to here the error is too small to hide that the int fits, and then the int is used.
        larger, size = b.prim("abs", self.estimate(x)), b.prim("abs", total)
        is_rescued = b.prim("and", b.prim("lt", larger, limit(x) * 2.0**32), b.prim("lt", size, limit(x) * _MARGIN))
        return b.select(b.prim("or", b.prim("ge", size, b.mul(larger, _CANCELLATION)), is_rescued), total, math.nan)

    def _may_cancel(self, op: Prim) -> bool:
        return op.name in ("add", "sub") and all(self.growth.size(x) > 16 * limit(x) ** 2 for x in op.args)

    def _power_of_two(self, count: Value) -> Value:
        b = self.b
        small = partial(b.prim, "shl", 1, count)
        large = partial(b.prim, "pow", 2.0, b.cast(count, F64))
        is_small = b.prim("lt", count, count.scalar.bits - 1)
        return b.branch(is_small, lambda: [b.cast(small(), F64)], lambda: [large()])[0]

    def _converted(self, value: Value) -> Value:
        b, factors = self.b, made_by(value, "mul")
        if factors and all(x not in self.estimates and self.growth.size(x) <= _EXACT_FLOATS for x in factors):
            return b.add(self.estimates[value], 0.0)  # It is rounded only once. The sum makes -0 positive.
        if any(map(self._may_be_lost, self.growth.leading_to([value]))):
            is_finite = b.prim("lt", b.prim("abs", self.estimates[value]), math.inf)
            b.check(is_finite, "OverflowError", _TOO_LARGE)
        return self._refined(value)

    def _may_be_lost(self, value: Value) -> bool:
        """Whether this step may make an estimate infinite or NaN."""
        cancels = isinstance(value.op, Prim) and self._may_cancel(value.op)
        return cancels or operation(value) in NEEDS_WHOLE or self.growth.size(value) == math.inf

    def _may_only_seem_zero(self, divisor: Value) -> bool:
        """A large power of two wraps to 0. A division of ints that has no estimate to fall back on must still raise."""
        return divisor in self.estimates and not any(
            isinstance(user, Prim)
            and user.name in ("floordiv", "mod", "truncdiv")
            and user.result not in self.estimated
            for user in self._tree.users[divisor]
        )

    @cached_property
    def _tree(self) -> LoopTree:
        return LoopTree(self.original.body, Aliases(Block(), lambda _: Summary()))

    def _positions(self, values: Sequence[Value]) -> list[int]:
        return [k for k, value in enumerate(values) if value in self.estimated]

    def _with_estimates(self, op: Op, positions: Sequence[int], results: Sequence[Value]) -> Sequence[Value]:
        """Sets apart the last of the new `results`, which are the estimates of the old ones at these positions."""
        count = len(op.results)
        self.estimates.update(zip([op.results[k] for k in positions], results[count:], strict=True))
        return results[:count]

    def _if(self, op: If) -> Sequence[Value]:
        positions, arms = self._positions(op.results), []
        for old in op.blocks:
            with self.b.inside(Block()) as arm:
                arm.yields = self.splice(old) + [self.estimate(old.yields[k]) for k in positions]
            arms.append(arm)
        return self._with_estimates(op, positions, self.b.if_(self[op.condition], *arms))

    def _loop(self, op: Loop) -> Sequence[Value]:
        positions = self._positions(op.carried)
        inits = self.values(op.inits) + [self.estimate(op.inits[k]) for k in positions]
        with self.b.inside(Block(fresh(op.body.params))) as body:
            params = list(body.params)
            body.params += self.receive([op.carried[k] for k in positions])
            body.yields = self.splice(op.body, params)
            for k in positions:
                # A recurrence could magnify the errors. A plain sum cannot, and has to stay one to run on lanes.
                is_plain = self._tree.nodes[op].reductions[k] == "add" or operation(op.nexts[k]) == "mul"
                body.yields.append((self.estimate if is_plain else self._refined)(op.nexts[k]))
        results = self.b.loop_(self[op.limit], self[op.args[1]], inits, body, **op.flags)
        return self._with_estimates(op, [k + 1 for k in positions], results)

    def _call(self, op: Call, callee: Written) -> Sequence[Value]:
        params = self.growth.callees[op].body.params
        given = tuple(k for k in self._positions(params) if op.args[k] in self.estimates)
        wanted = tuple(self._positions(op.results))
        if not given and not wanted:
            return super().op(op)
        args = self.values(op.args) + [self.estimate(op.args[k]) for k in given]
        types = [result.type for result in op.results] + [F64] * len(wanted)
        call = replace(op, callee=Unbounded(callee, given, wanted), args=args)
        return self._with_estimates(op, wanted, self.b.emit(call, types))

    def _is_large_remainder(self, op: Op) -> bool:
        if not (isinstance(op, Prim) and op.name == "mod" and op.result in self.original.as_in_python):
            return False
        dividend, modulus = op.args
        is_mask = isinstance(modulus, Const) and int(modulus.value).bit_count() == 1
        return is_int(dividend) and not is_mask and self._is_formula(dividend)

    def _is_formula(self, value: Value) -> bool:
        """Whether an int may overflow in arithmetic that can be done again, with remainders."""
        return (operation(value) in RING or value in self.original.powers) and self.growth.overflows(value)

    def _congruent(self, value: Value, modulus: Value, done: dict[Value, Value]) -> Value:
        """An int that has not wrapped, with the remainder that `value` has in Python."""
        if value not in done:
            is_worked = self._is_formula(value) and len(done) < _LONGEST_FORMULA
            done[value] = self[value]
            if is_worked:
                done[value] = self._reduced(value, modulus, partial(self._congruent, modulus=modulus, done=done))
        return done[value]

    def _reduced(self, value: Value, modulus: Value, congruent: Callable[[Value], Value]) -> Value:
        b = self.b

        def multiply(x: Value, y: Value) -> Value:
            return b.prim("mul_modulo", x, y, modulus)

        if value in self.original.powers:
            base, exponent = self.original.powers[value]
            return power_loop(b, congruent(base), self[exponent], multiply)
        assert isinstance(op := value.op, Prim)
        x, y = op.args[0], op.args[-1]
        match op.name:
            case "mul":
                return multiply(congruent(x), congruent(y))
            case "neg":
                return multiply(congruent(x), Const(x.type, -1))
            case "shl" if isinstance(y, Const) and 0 <= y.value < y.scalar.bits - 1:
                return multiply(congruent(x), Const(x.type, 2 ** int(y.value)))
            case "shl":
                return multiply(congruent(x), power_loop(b, Const(x.type, 2), b.cast(self[y], I64), multiply))
        # A reduced int has room for a counter, and the analyses can see through a plain sum.
        is_counter = min(self.growth.size(x), self.growth.size(y)) <= min(COUNT, limit(x) / 4)
        if is_counter and any(map(self._is_product, op.args)):
            return b.prim(op.name, congruent(x), congruent(y))
        term = congruent(y) if op.name == "add" else multiply(congruent(y), Const(y.type, -1))
        return b.prim("add_modulo", congruent(x), term, modulus)

    def _is_product(self, value: Value) -> bool:
        return operation(value) == "mul" and self._is_formula(value)

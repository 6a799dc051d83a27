"""The shapes of a function's results, from those of its arguments, without running it.

It follows the IR with what is known of each value. Where paths meet, what they disagree on is unknown. Checks are
taken to pass, and a recursive call to give what the other paths give, so a caller still compares the real shapes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

from adnb.compiler.ir.operations import Alloc, Block, Call, Dim, If, Loop, Op, Prim, Reshape, Table, View
from adnb.compiler.ir.primitives import PRIMITIVES, Formula, normalised
from adnb.compiler.ir.values import Const, Number, Value
from adnb.language.layout import Buffer
from adnb.language.recipes import Recipe

Lengths = tuple[int | None, ...]
Fact = Number | Lengths | None
"""The value of a scalar, the lengths of a buffer, or nothing. A buffer that has not been assigned has `_UNSET`."""
Facts = tuple[Fact, ...]

_UNSET: Lengths = (-1,)
_MOST_STEPS, _DEEPEST = 20_000, 100
# The table leaves these to C, whose last bit or overflow may differ.
_FORMULAS: dict[str, Formula] = {
    "cast": lambda x: x,
    "floor": math.floor,
    "ceil": math.ceil,
    "pow": math.pow,
    "log": math.log,
    "shl": lambda x, y: x << min(y, 64),
    "shr": lambda x, y: x >> y,
    "slice_length": lambda length, *_: length,
}


def result_shapes(
    body_of: Callable[[Recipe], Block], recipe: Recipe, shapes: Sequence[Lengths], numbers: Sequence[Number | None]
) -> list[Lengths]:
    """`shapes` and `numbers` are for each leaf of the parameters. A length that depends on anything else is None."""
    body = body_of(recipe)
    arguments = tuple(
        shape[: param.type.rank] if isinstance(param.type, Buffer) else _as_held(param, number)
        for param, shape, number in zip(body.params, shapes, numbers, strict=True)
    )
    # Few shapes depend on how often a loop runs, so iterations are followed one by one only if need be.
    for steps in (0, _MOST_STEPS):
        facts = _Follower(body_of, steps).call(recipe, arguments)
        found = [_lengths(value, fact) for value, fact in zip(body.yields, facts, strict=True)]
        if not any(None in lengths for lengths in found):
            break
    return found


class _Follower:
    def __init__(self, body_of: Callable[[Recipe], Block], steps: int) -> None:
        self._body_of = body_of
        self._steps = steps
        """How many more iterations and recursive calls may be followed one by one."""
        self._calls: dict[tuple[Recipe, Facts], Facts] = {}
        self._stack: list[tuple[Recipe, Facts]] = []

    def call(self, recipe: Recipe, arguments: Facts) -> Facts:
        outer = next((given for caller, given in reversed(self._stack) if caller == recipe), None)
        if outer is not None and not (len(self._stack) < _DEEPEST and self._take_step()):
            arguments = _shared(outer, arguments)
        key, body = (recipe, arguments), self._body_of(recipe)
        if key not in self._calls:
            self._calls[key] = tuple(_UNSET if isinstance(value.type, Buffer) else None for value in body.yields)
            self._stack.append(key)
            self._calls[key] = self._block(body, arguments, {})
            self._stack.pop()
        return self._calls[key]

    def _take_step(self) -> bool:
        self._steps -= 1
        return self._steps >= 0

    def _block(self, block: Block, arguments: Facts, known: dict[Value, Fact]) -> Facts:
        known.update(zip(block.params, arguments, strict=True))
        for op in block.ops:
            if op.results:
                known.update(zip(op.results, self._op(op, _facts(op.args, known), known), strict=True))
        return _facts(block.yields, known)

    def _op(self, op: Op, given: Facts, known: dict[Value, Fact]) -> Facts:
        match op:
            case Prim():
                return (_primitive(op, given),)
            case Dim(axis):
                return (_lengths(op.args[0], given[0])[axis],)
            case Table(shape):
                return (shape,)
            case Alloc() | Reshape() | View():
                lengths = op.lengths if isinstance(op, View) else op.args[isinstance(op, Reshape) :]
                return (tuple(max(n, 0) if isinstance(n, int) else None for n in _facts(lengths, known)),)
            case Call(callee):
                return self.call(callee, given)
            case If() if given[0] is None:
                return _shared(self._block(op.then, (), known), self._block(op.otherwise, (), known))
            case If():
                return self._block(op.then if given[0] else op.otherwise, (), known)
            case Loop():
                return self._loop(op, given[0], given[1:], known)
        return (None,) * len(op.results)

    def _loop(self, loop: Loop, limit: Fact, state: Facts, known: dict[Value, Fact]) -> Facts:
        """`state` is whether to go on, and what is carried."""
        trips = 0
        while isinstance(limit, int) and state[0] is not None:
            if trips == limit or not state[0]:
                return trips, *state[1:]
            # The first iteration is free: a variable often has its shape only from then on.
            if trips and not self._take_step():
                break
            state = self._block(loop.body, (limit - 1 - trips if loop.backward else trips, *state[1:]), known)
            trips += 1
        while state != (later := _shared(state, self._block(loop.body, (None, *state[1:]), known))):
            state = later
        return limit if loop.counted else None, *state[1:]


def _facts(values: Sequence[Value], known: dict[Value, Fact]) -> Facts:
    return tuple(
        (_UNSET if isinstance(value.type, Buffer) else value.value) if isinstance(value, Const) else known[value]
        for value in values
    )


def _lengths(value: Value, fact: Fact) -> Lengths:
    rank = value.type.rank if isinstance(value.type, Buffer) else 0
    return fact if isinstance(fact, tuple) and fact != _UNSET else (None,) * rank


def _shared(first: Facts, second: Facts) -> Facts:
    return tuple(map(_either, first, second))


def _either(first: Fact, second: Fact) -> Fact:
    if _UNSET in (first, second):
        return second if first == _UNSET else first
    if isinstance(first, tuple) and isinstance(second, tuple):
        return tuple(m if m == n else None for m, n in zip(first, second, strict=True))
    return first if first == second else None


def _primitive(op: Prim, given: Facts) -> Fact:
    if op.name == "select":
        condition, first, second = given
        return _either(first, second) if condition is None else first if condition else second
    formula = _FORMULAS.get(op.name) or PRIMITIVES[op.name].fold
    if formula and None not in given:
        with suppress(ArithmeticError, ValueError):
            return _as_held(op.result, formula(*given))
    return None


def _as_held(value: Value, number: Number | None) -> Number | None:
    """A NaN counts as unknown, since facts are compared."""
    return None if number is None or number != number else normalised(value.scalar, number)

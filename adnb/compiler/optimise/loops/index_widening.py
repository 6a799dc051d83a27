"""Computes int32 indices in int64, where the arguments are too small for any of them to wrap.

    for i in range(n):                          if |n| + |r| < 2 ** 31:
        s += x[int64(int32(i) + r)]     ->          for i in range(n): s += x[i + int64(r)]
                                                else: ...as it was, with no fast versions

Under `precision=32` every index is such an int, and the passes that follow reason far better about int64.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import FALSE, Access, Block, Const, Dim, Function, Loop, Op, Prim, Value, walk
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.language.types import BOOL, F64, I32, I64

_ARITHMETIC = ("add", "sub", "span", "mul", "neg", "cast", "min", "max", "select", "mod", "floordiv", "truncdiv")
_HASHING = 2**16
"""A product with a larger constant is taken to wrap on purpose."""


def widen_indices(function: Function, aliases: Aliases) -> Function:
    """Gives `function` itself if there is nothing to do."""
    body = function.body
    if not any(isinstance(op, Prim) and op.result.type == I32 for op in walk(body)):
        return function
    b = Builder(params := fresh(body.params))
    sizes, moving = _sizes(b, body)
    chosen = _behind_indices(body, sizes, moving)
    largest: Value = Const(F64, 0.0)
    for value in chosen:
        largest = b.prim("max", largest, sizes[value])
    if moving.isdisjoint(chosen) or (fits := b.prim("lt", largest, 2**31)) == FALSE:
        return function
    b.block.yields = b.branch(
        fits, lambda: _Widener(b, chosen).splice(body, params), lambda: _Rare(b).splice(body, params)
    )
    return Function(function.name, b.block)


def _is_int(value: Value) -> bool:
    return value.type in (I32, I64)


def _sizes(b: Builder, body: Block) -> tuple[dict[Value, Value], set[Value]]:
    """A float that each int never exceeds in size, if the arguments give one; and those ints that a loop moves."""
    given = dict(zip(body.params, b.block.params, strict=True))
    sizes = {old: b.prim("abs", b.cast(new, F64)) for old, new in given.items() if _is_int(old)}
    moving: set[Value] = set()
    for op in walk(body):
        sizes.update((x, Const(F64, float(abs(x.value)))) for x in op.args if isinstance(x, Const) and _is_int(x))
        if isinstance(op, Dim) and op.args[0] in given:
            sizes[op.result] = b.cast(b.dim(given[op.args[0]], op.axis), F64)
        elif isinstance(op, Loop) and op.counted and op.limit in sizes:
            sizes[op.index] = sizes[op.limit]
            moving.add(op.index)
        elif isinstance(op, Prim) and op.name in _ARITHMETIC and _is_int(op.result):
            operands = op.args[op.name == "select" :]
            if all(x in sizes for x in operands) and (size := _size(b, op, [sizes[x] for x in operands])):
                sizes[op.result] = size
                moving.update(op.results * (not moving.isdisjoint(operands)))
    return sizes, moving


def _size(b: Builder, op: Prim, sizes: list[Value]) -> Value | None:
    x, y = sizes[0], sizes[-1]
    if op.name == "mul":
        return None if any(isinstance(arg, Const) and abs(arg.value) > _HASHING for arg in op.args) else b.mul(x, y)
    if op.name in ("add", "sub", "span"):
        return b.add(x, y)
    return y if op.name == "mod" else b.prim("max", x, y) if op.name in ("min", "max", "select") else x


def _behind_indices(body: Block, sizes: dict[Value, Value], moving: set[Value]) -> dict[Value, None]:
    """The int32s with a size that go into an index, a trip count, or a test of a loop's index."""
    wanted: set[Value] = set()
    chosen: dict[Value, None] = {}
    for op in reversed(list(walk(body))):
        if isinstance(op, Access | Loop):
            wanted.update(op.indices if isinstance(op, Access) else [op.limit])
        elif isinstance(op, Prim) and (op.result in wanted or (op.result.type == BOOL and moving & {*op.args})):
            wanted.update(op.args)
            if op.result.type == I32 and op.result in sizes:
                chosen[op.result] = None
    return chosen


class _Widener(Rewriter):
    def __init__(self, b: Builder, chosen: dict[Value, None]) -> None:
        super().__init__(b)
        self.chosen = chosen
        self.wide: dict[Value, Value] = {}

    def op(self, op: Op) -> Sequence[Value]:
        b = self.b
        if not isinstance(op, Prim):
            return super().op(op)
        if op.result in self.chosen:
            self.wide[op.result] = b.typed_prim(op.name, self._widened(op.args), I64, op.pinned)
            return [b.cast(self.wide[op.result], I32)]
        compares = op.result.type == BOOL and op.name != "select"
        if (compares or (op.name, op.result.type) == ("cast", I64)) and any(arg in self.wide for arg in op.args):
            return self.copy(op, self._widened(op.args))
        return super().op(op)

    def _widened(self, values: list[Value]) -> list[Value]:
        return [self.wide.get(x) or (self.b.cast(self[x], I64) if x.type == I32 else self[x]) for x in values]


class _Rare(Rewriter):
    def op(self, op: Op) -> Sequence[Value]:
        return super().op(replace(op, role="rare") if isinstance(op, Loop) else op)

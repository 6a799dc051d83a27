"""Copies scalar IR through a builder. A pass subclasses it, and overrides `op` for the operations that it changes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import (
    Accumulate,
    Block,
    Check,
    Contiguous,
    Diagonal,
    Dim,
    Function,
    Load,
    Loop,
    Op,
    Prim,
    Reshape,
    Role,
    Store,
    View,
)
from adnb.compiler.ir.values import Value


def fresh(values: Iterable[Value]) -> list[Value]:
    """New block parameters like these values."""
    return [Value(value.type, value.name, lanes=value.lanes) for value in values]


class Rewriter:
    """`env` maps old values to new. A value that is not in it stands for itself."""

    def __init__(self, builder: Builder | None = None, env: dict[Value, Value] | None = None) -> None:
        self.b = builder or Builder()
        self.env = {} if env is None else env

    def __getitem__(self, value: Value) -> Value:
        return self.env.get(value, value)

    def values(self, values: Sequence[Value]) -> list[Value]:
        return list(map(self.env.get, values, values))

    def bind(self, old: Sequence[Value], new: Sequence[Value]) -> None:
        assert len(old) == len(new)
        for before, after in zip(old, new):  # noqa: B905 (the keyword would double the time of this loop)
            self.env[before] = after
            if before.name and not after.name and after.op:
                after.name = before.name

    def function(self, function: Function) -> Function:
        return Function(function.name, self.block(function.body))

    def block(self, block: Block) -> Block:
        """A rewritten copy of a block, to be put in an operation."""
        with self.b.inside(Block(fresh(block.params))) as new:
            new.yields = self.splice(block, new.params)
        return new

    def splice(self, block: Block, args: Sequence[Value] = ()) -> list[Value]:
        """Writes a block's operations into the current one, and gives what it yields."""
        self.bind(block.params, args)
        self.ops(block.ops)
        return self.values(block.yields)

    def ops(self, ops: Iterable[Op]) -> None:
        b = self.b
        for op in ops:
            b.site = op.site or b.site
            self.bind(op.results, self.op(op))

    def op(self, op: Op) -> Sequence[Value]:
        """Writes what stands for `op`, and gives the values that stand for its results."""
        return self.copy(op, self.values(op.args))

    def as_role(self, loop: Loop, role: Role) -> Sequence[Value]:
        """Writes a loop as it was, but for its role. That is the slow side of a versioned loop."""
        return Rewriter(self.b, self.env).op(replace(loop, role=role))

    def copy(self, op: Op, args: list[Value]) -> Sequence[Value]:
        b = self.b
        if isinstance(op, Prim):
            return [b.typed_prim(op.name, args, op.results[0].type, op.pinned)]  # type: ignore[arg-type]
        match op:
            case Load():
                return [b.load(args[0], args[2:], args[1])]
            case Store():
                b.store(args[0], args[2:-1], args[-1], args[1])
            case Accumulate():
                b.accumulate(args[0], args[2:-1], args[-1], args[1], op.pinned)
            case Check(error, text):
                b.check(args[0], error, text, args[1:])
            case Dim(axis):
                return [b.dim(args[0], axis)]
            case View(axes):
                view = Diagonal(axes, op.also, args=args) if isinstance(op, Diagonal) else View(axes, args=args)
                return [b.view(args[0], view.starts, axes, view.lengths, view.steps, view.further_moves)]
            case Contiguous(inner):  # Inlining may have shown that the buffer is a new one.
                return [b.contiguous(args[0], args[1], inner, args[2:])]
            case Reshape():
                return b.emit(replace(op, args=args), [op.result.type], [args[0].lanes])
            case _:
                new = replace(op, args=args, blocks=[self.block(block) for block in op.blocks])
                return b.emit(new, [r.type for r in op.results], [r.lanes for r in op.results])
        return []

"""Versions a nest whose operands may or may not be stretched from a length of 1.

    for k in range(n):                          if len(a) == n:
        c[k] = a[stretch(k, len(a), n)]   ->        for k in range(n): c[k] = a[k]
                                                else:
                                                    for k in range(n): c[k] = a[k * (len(a) != 1)]

Only the plain index gives contiguous vector loads. `length_inference` leaves no such doubt in `unstretched` code.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from adnb.compiler.analysis.context import Context
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Function, Load, Loop, Op, Prim, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import ZERO, Value
from adnb.language.types import I64, Scalar


def version_broadcasts(context: Context) -> Function:
    function = context.function
    return _Versioner().function(function) if any(map(_is_stretch, walk(function.body))) else function


def _is_stretch(op: Op) -> bool:
    return isinstance(op, Prim) and op.name == "stretch"


class _Versioner(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.plain: bool | None = None
        """Within a version of a nest, which one."""

    def op(self, op: Op) -> Sequence[Value]:
        b = self.b
        if _is_stretch(op):
            index, length, _ = self.values(op.args)
            return [index if self.plain else b.mul(index, b.cast(b.prim("ne", length, 1), I64))]
        if isinstance(op, Load) and self.plain is False:
            return [self._load(op)]
        if isinstance(op, Loop) and op.whole_array and self.plain is None:
            return self._versions(op)
        return super().op(op)

    def _versions(self, loop: Loop) -> Sequence[Value]:
        b, ops = self.b, walk(loop.body)
        pairs = dict.fromkeys((op.args[1], op.args[2]) for op in ops if _is_stretch(op))
        if not pairs or any(length.op in ops for pair in pairs for length in pair):
            return super().op(loop)
        # A column or a row that is passed as a matrix is meant to broadcast. A vector of one element seldom is.
        loads = (op for op in ops if isinstance(op, Load) and len(op.indices) > 1)
        usual = any(made_by(index, "stretch") for load in loads for index in load.indices)

        def version(plain: bool) -> Sequence[Value]:
            self.plain = plain
            results = Rewriter.op(self, loop if plain or usual else replace(loop, role="rare"))
            self.plain = None
            return results

        equal = b.all(b.prim("eq", *self.values(pair)) for pair in pairs)
        return b.branch(equal, lambda: version(True), lambda: version(False))

    def _load(self, load: Load) -> Value:
        """The adjoint of a stretched row is a sum. At a constant index it is kept in a register, and compensated."""
        b, (value,) = self.b, super().op(load)
        stretch = made_by(load.indices[-1], "stretch") if load.indices else None
        if not stretch or not isinstance(value.type, Scalar) or value.type.kind != "float":
            return value
        first = b.load(self[load.buffer], [*self.values(load.indices[:-1]), ZERO])
        return b.select(b.prim("eq", self[stretch[1]], 1), first, value)

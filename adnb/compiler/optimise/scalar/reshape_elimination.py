"""Reshape elimination: the reshape of a row, or of a new array, becomes a view, which the analyses see through.

a = zeros(n, 6)                         cells = zeros(n * 6)
b = reshape(a, n, 2, 3)         ->      a[i, j] is cells[6 * i + j]; b[i, j, k] is cells[6 * i + 3 * j + k]
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from adnb.compiler.analysis.context import Context
from adnb.compiler.ir.operations import Alloc, Function, Op, Reshape, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import ONE, ZERO, Value
from adnb.language.types import F64

_MOST_CELLS = 2.0**60


def eliminate_reshapes(context: Context) -> Function:
    function = context.function
    sources = {op.args[0] for op in walk(function.body) if isinstance(op, Reshape)}
    sources = {x for x in sources if x.buffer.rank == 1 or isinstance(x.op, Alloc)}
    return _Flattener(sources).function(function) if sources else function


class _Flattener(Rewriter):
    def __init__(self, sources: set[Value]) -> None:
        super().__init__()
        self.sources = sources
        self.rows: dict[Value, Value] = {}

    def op(self, op: Op) -> Sequence[Value]:
        b, args = self.b, self.values(op.args)
        if isinstance(op, Reshape) and op.args[0] in self.sources:
            return [self._as_shape(self.rows.get(op.args[0], args[0]), args[1:])]
        if not isinstance(op, Alloc) or op.result not in self.sources or len(args) == 1:
            return self.copy(op, args)
        cells = reduce(b.mul, [b.cast(length, F64) for length in [ONE, *args]])
        b.check(b.prim("lt", cells, _MOST_CELLS), "MemoryError", "no memory for {0:.3g} elements", [cells])
        self.rows[op.result] = row = b.alloc(op.result.buffer.element, [reduce(b.mul, [ONE, *args])], op.zeroed)
        row.name = op.result.name
        return [self._as_shape(row, args)]

    def _as_shape(self, row: Value, shape: list[Value]) -> Value:
        steps = [reduce(self.b.mul, [ONE, *shape[axis + 1 :]]) for axis in range(len(shape))]
        return self.b.view(row, [ZERO], [0] * len(shape), shape, steps)

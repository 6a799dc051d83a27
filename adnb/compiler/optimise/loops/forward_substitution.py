"""Forward substitution: an array that loops fill by a formula is not made. Each read of it computes its cell instead.

    for i in range(n - 1): f[i] = u[i + 1] - u[i]
    for i in range(n - 2): v[i] = f[i + 1] - f[i]   ->   v[i] = (u[i + 2] - u[i + 1]) - (u[i + 1] - u[i])

Halide calls this inlining. Unlike `fusion` it needs no two loops to match, but it may repeat work, so it takes only
cheap formulas, or those that are read once. An array that is filled in pieces, as by a roll or a padding, gives a
branch whose usual arm is marked `likely`, and `partitioning` then gives the interior a loop without it.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.definitions import Definition, definition
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Estimator, Unproved
from adnb.compiler.ir.builder import constant
from adnb.compiler.ir.costs import nanoseconds
from adnb.compiler.ir.operations import Alloc, Function, Load, Loop, Op, Prim, Store, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import holds_references
from adnb.compiler.ir.values import Const, Value

_SPARED = 2.6
"""The nanoseconds, as `ir.costs` counts them, that a cell's trip through memory is worth."""
_EDGE, _MOST_PIECES, _MOST_OPS = 8, 12, 400


@dataclass
class _Piece:
    definition: Definition
    edges: list[int]
    """For each axis: 0 if it covers all or nearly all of it, or else -1 or 1 for the end that it lies at."""


@dataclass
class _Formula:
    pieces: list[_Piece]
    sources: set[Value]
    """The buffers that it reads, through any formulas within it."""
    cost: float
    ops: int


def substitute_arrays(context: Context) -> Function:
    function, planner = context.function, _Planner(context)
    # In the order of their last stores, so that an array is planned after all those that its formula reads.
    latest_first = dict.fromkeys(op.buffer for op in reversed([*walk(function.body)]) if isinstance(op, Store))
    for array in reversed(latest_first):
        if isinstance(array.op, Alloc) and array.op.args and not holds_references(array.type):
            with suppress(Unproved):
                planner.formulas[array] = planner.plan(array.op)
    return _Substituter(planner.formulas, context).function(function) if planner.formulas else function


class _Planner:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.formulas: dict[Value, _Formula] = {}

    def plan(self, alloc: Alloc) -> _Formula:
        tree, array = self.context.loops, alloc.result
        users, home = tree.users[array], tree.block_of[alloc]
        stores = [user for user in users if isinstance(user, Store) and user.buffer is array]
        loads = [user for user in users if isinstance(user, Load)]
        if not loads or len(stores) + len(loads) < len(users) or not 0 < len(stores) <= _MOST_PIECES:
            raise Unproved
        pieces = [self._piece(definition(store, home, tree), alloc) for store in stores]
        reads = [op for piece in pieces for op in piece.definition.ops if isinstance(op, Load)]
        sources = {x for load in reads for x in self._sources(load.buffer)}
        weights = [self._weight(piece.definition.ops) for piece in pieces]
        formula = _Formula(pieces, sources, max(cost for cost, _ in weights), max(ops for _, ops in weights))
        if not self._pays(alloc, formula, loads):
            raise Unproved
        written, read = ([home.ops.index(tree.holder(x, home)) for x in ops] for ops in (stores, loads))  # type: ignore[arg-type]
        writes = tree.aliases.writes(home.ops[written[0] : read[-1] + 1])
        if written[-1] >= read[0] or any(tree.aliases.may_change(w, x) for w in writes for x in sources):
            raise Unproved
        return formula

    def _sources(self, buffer: Value) -> set[Value]:
        return self.formulas[buffer].sources if buffer in self.formulas else {buffer}

    def _weight(self, ops: list[Op]) -> tuple[float, int]:
        inner = [self.formulas[op.buffer] for op in ops if isinstance(op, Load) and op.buffer in self.formulas]
        own = sum(nanoseconds(op) for op in ops if isinstance(op, Load) or op.result.scalar.kind != "int")
        return own + sum(each.cost for each in inner), len(ops) + sum(each.ops * len(each.pieces) for each in inner)

    def _piece(self, found: Definition, alloc: Alloc) -> _Piece:
        affine, edges = self.context.affine, []
        for (loop, start), length in zip(found.axes, alloc.args, strict=True):
            count = affine.polynomial(loop.limit) if loop else Polynomial.number(1)
            rest = affine.polynomial(length) - start
            if self._is_few(affine.polynomial(length) - count) or (loop is None and isinstance(length, Const)):
                edges.append(0)
            elif self._is_few(start + count) or self._is_few(rest):
                edges.append(-1 if self._is_few(start + count) else 1)
            else:
                raise Unproved
        return _Piece(found, edges)

    def _is_few(self, count: Polynomial) -> bool:
        estimator = Estimator(self.context.affine, lambda x: isinstance(x.op, Prim) and x.op.name in ("min", "max"))
        with suppress(Unproved):
            return all(bound.constant is not None and bound.constant <= _EDGE for bound in estimator.greatest(count))
        return False

    def _pays(self, alloc: Alloc, formula: _Formula, loads: list[Load]) -> bool:
        is_cheap = formula.cost <= _SPARED
        if formula.ops > _MOST_OPS or not (is_cheap or all(_fills(x.definition, alloc) for x in formula.pieces)):
            return False
        if is_cheap and not formula.sources:
            return True
        if not all(self._sweeps(load, alloc, is_cheap) for load in loads):
            return False
        readers = max(sum(_may_reach(load, x.definition) for load in loads) for x in formula.pieces)
        return (readers - 1) * formula.cost <= _SPARED

    def _sweeps(self, load: Load, alloc: Alloc, is_cheap: bool) -> bool:
        """Whether a load reads each cell once, in order. Slow work must also stay in a loop that is parallel."""
        tree, affine = self.context.loops, self.context.affine
        node, loops = tree.loop_around[load], list[Loop]()
        while node is not None and node is not tree.loop_around[alloc]:
            loops.insert(0, node.loop)
            node = node.parent
        moving = [at for index in load.indices if not isinstance(index, Const) and (at := affine.polynomial(index))]
        steps = [affine.split(at, loop.index) for at, loop in zip(moving, loops, strict=False)]
        in_order = len(moving) == len(loops) and all(step and step[0].constant for step in steps)
        return in_order and bool(loops) and (is_cheap or loops[-1].whole_array)


def _fills(found: Definition, alloc: Alloc) -> bool:
    """Whether it covers each axis whole, or at one index of a short one, so that no test is left to run."""
    return found.is_box and all(
        loop.limit is length and not start.terms if loop else isinstance(length, Const)
        for (loop, start), length in zip(found.axes, alloc.args, strict=True)
    )


def _may_reach(load: Load, found: Definition) -> bool:
    pairs = zip(load.indices, found.store.indices, strict=True)
    return not any(isinstance(x, Const) and isinstance(y, Const) and x is not y for x, y in pairs)


class _Substituter(Rewriter):
    def __init__(self, formulas: dict[Value, _Formula], context: Context) -> None:
        super().__init__()
        self.formulas = formulas
        self.affine = context.affine

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Store) and op.buffer in self.formulas:
            return []
        if isinstance(op, Load) and op.buffer in self.formulas:
            return [self._cell(op.buffer, self.formulas[op.buffer].pieces, self.values(op.indices))]
        return super().op(op)

    def _cell(self, array: Value, pieces: list[_Piece], at: list[Value]) -> Value:
        """The last piece that holds the cell decides it."""
        if not pieces:
            return constant(array.buffer.element)
        *earlier, piece = pieces
        indices, inside = self._solve(array, piece, at)

        def value() -> list[Value]:
            outer, self.env = self.env, self.env | indices
            self.ops(piece.definition.ops)
            result, self.env = self[piece.definition.store.value], outer
            return [result]

        if not piece.definition.ops and not isinstance(inside, Const):
            return self.b.select(inside, value()[0], self._cell(array, earlier, at))
        site = self.b.site
        (result,) = self.b.branch(inside, value, lambda: [self._cell(array, earlier, at)])
        self.b.site = site
        return result

    def _solve(self, array: Value, piece: _Piece, at: list[Value]) -> tuple[dict[Value, Value], Value]:
        """The indices of the iteration that would store a cell, and whether there is one."""
        b, indices, tests = self.b, dict[Value, Value](), list[Value]()
        for axis, ((loop, start), edge) in enumerate(zip(piece.definition.axes, piece.edges, strict=True)):
            k = b.sub(at[axis], self.affine.write(self, start))
            count = self[loop.limit] if loop else constant(k.type, 1)
            if loop and loop.index in indices:
                tests.append(b.prim("eq", k, indices[loop.index]))
            elif edge:
                after, before = b.prim("ge", k, count), b.prim("lt", k, 0)
                usual, other = (after, before) if edge < 0 else (before, after)
                tests.append(b.prim("not", b.prim("or", b.prim("likely", usual), other)))
            elif start.terms or count is not b.dim(self[array], axis):
                test = b.prim("within", k, count)
                tests.append(test if any(piece.edges) or not loop else b.prim("likely", test))
            if loop:
                indices.setdefault(loop.index, k)
        return indices, b.all(tests)

"""Finds the axes of a function's arguments whose lengths size an array that is allocated in a loop.

    def solve(y: Array[float], t: Array[float]):        axis 0 of `y` is one, through the carried value and the sum,
        for k in range(1, len(t)):                      and axis 0 of `t` is not
            y = y + (t[k] - t[k - 1]) * rates(y)

Such an array can live in registers if its length is a short constant. The answer only chooses what to specialise, so
it need not be exact: lengths are not followed through memory, or round a recursion.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from adnb.compiler.driver.call_graph import Functions
from adnb.compiler.ir.operations import Alloc, Block, Call, Dim, If, Loop, Op, Prim, Reshape, View
from adnb.compiler.ir.values import Value
from adnb.language.layout import Buffer
from adnb.language.recipes import Axis, Recipe, Written
from adnb.language.types import Scalar

_Length = tuple[Value, int | None]
"""An axis of a buffer, or with None the value of an int."""
_Inputs = frozenset[tuple[int, int | None]]
"""Lengths of the parameters, by position."""


class _Summary(NamedTuple):
    allocated: _Inputs
    in_loop: _Inputs
    results: dict[tuple[int, int | None], _Inputs]


def scratch_axes(functions: Functions, recipe: Written) -> tuple[Axis, ...]:
    summaries: dict[Recipe, _Summary] = {}
    seen: set[Recipe] = {recipe}
    path: list[Recipe] = [recipe]
    while path:
        entry = functions.entry(path[-1])
        if callee := next((each for each in entry.callees if each not in seen), None):
            seen.add(callee)
            path.append(callee)
        else:
            summaries[path.pop()] = _Flow(summaries).summary(entry.function.body)
    leaves = [(k, leaf) for k, p in enumerate(functions.signature(recipe).parameters) for leaf in range(len(p.leaves))]
    return tuple(sorted((*leaves[k], axis) for k, axis in summaries[recipe].in_loop if axis is not None))


class _Flow:
    """A graph from each length in one function to those that it is computed from."""

    def __init__(self, summaries: Mapping[Recipe, _Summary]) -> None:
        self._summaries = summaries
        self._sources: dict[_Length, list[_Length]] = defaultdict(list)
        self._allocated: list[_Length] = []
        self._in_loop: list[_Length] = []

    def summary(self, body: Block) -> _Summary:
        self._block(body, in_loop=False)
        positions = {param: k for k, param in enumerate(body.params)}

        def inputs(lengths: Iterable[_Length]) -> _Inputs:
            return frozenset((positions[value], axis) for value, axis in self._reach(lengths) if value in positions)

        results = {(k, axis): inputs([(x, axis)]) for k, x in enumerate(body.yields) for axis in _axes(x)}
        return _Summary(inputs(self._allocated), inputs(self._in_loop), results)

    def _reach(self, lengths: Iterable[_Length]) -> set[_Length]:
        found = set(lengths)
        pending = list(found)
        while pending:
            new = set(self._sources.get(pending.pop(), ())) - found
            found |= new
            pending += new
        return found

    def _block(self, block: Block, in_loop: bool) -> None:
        for op in block.ops:
            self._op(op, in_loop)
            for inner in op.blocks:
                self._block(inner, in_loop or isinstance(op, Loop))

    def _op(self, op: Op, in_loop: bool) -> None:
        match op:
            case Prim() if _axes(op.result):
                self._sources[op.result, None] += [(arg, None) for arg in op.args]
            case Dim(axis):
                self._sources[op.result, None].append((op.args[0], axis))
            case Alloc():
                self._shape(op.result, op.args)
                self._allocate([(arg, None) for arg in op.args], in_loop)
            case View():
                self._shape(op.result, op.lengths)
            case Reshape():
                self._shape(op.result, op.args[1:])
            case If():
                self._copy(op.results, op.then.yields)
                self._copy(op.results, op.otherwise.yields)
            case Loop():
                self._copy(op.carried, op.inits)
                self._copy(op.carried, op.nexts)
                self._copy(op.results, [op.limit, *op.carried])
            case Call(callee) if summary := self._summaries.get(callee):
                self._allocate([(op.args[k], axis) for k, axis in summary.allocated], in_loop)
                self._allocate([(op.args[k], axis) for k, axis in summary.in_loop], in_loop=True)
                for (position, own), inputs in summary.results.items():
                    self._sources[op.results[position], own] += [(op.args[k], axis) for k, axis in inputs]

    def _allocate(self, lengths: list[_Length], in_loop: bool) -> None:
        self._allocated += lengths
        if in_loop:
            self._in_loop += lengths

    def _shape(self, buffer: Value, lengths: Sequence[Value]) -> None:
        for axis, length in enumerate(lengths):
            self._sources[buffer, axis].append((length, None))

    def _copy(self, targets: Sequence[Value], sources: Sequence[Value]) -> None:
        for target, source in zip(targets, sources, strict=True):
            for axis in _axes(target):
                self._sources[target, axis].append((source, axis))


def _axes(value: Value) -> Sequence[int | None]:
    if isinstance(value.type, Buffer):
        return range(value.type.rank)
    return [None] if isinstance(value.type, Scalar) and value.type.kind == "int" else []

"""Length inference: gives lengths that are known to be equal one name, and a constant if there is one.

    check(len(p) == 3)                      check(len(p) == 3)
    y = zeros(n)                            y = zeros(n)
    for t in range(steps):          ->      for t in range(steps):
        z = empty(len(y)); ...                  z = empty(n); ...
        y = z                                   y = z
    use(len(p), len(y))                     use(3, n)

It learns from checks, and follows buffers through branches and loops. In `unstretched` code it also assumes that two
lengths which are broadcast together are equal and that a short slice is not cut by the end of its array, and checks
both. Loops over equal lengths can then be fused, and those over short ones unrolled. A failed check starts the call
again, so none may follow a write that the caller would see.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from adnb.compiler.analysis.affine import Affine
from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.analysis.context import Context
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Algebra, Block, Call, Check, Dim, Function, If, Loop, Op, Prim, walk
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.compiler.ir.uses import defined_in
from adnb.compiler.ir.values import ONE, ZERO, Const, Value, is_undefined
from adnb.language.layout import Buffer
from adnb.language.recipes import STRETCHED, Transform
from adnb.language.types import I64

_SHORT_SLICE = 16
Shape = list[Value | None]
"""With None for a length that is not known."""


def infer_lengths(context: Context) -> Function:
    function = context.function
    if not any(map(_tells_of_lengths, walk(function.body))):
        return function
    watched = context.aliases if context.unstretched and context.writes_are_seen else None
    return _Inference(context.unstretched, watched).function(function)


def _tells_of_lengths(op: Op) -> bool:
    if isinstance(op, Prim):
        return op.name == "slice_length"
    if isinstance(op, Check):
        return any(_pairs(op.args[0], "eq")) or any(_pairs(op.args[0], "broadcasts"))
    return isinstance(op, If | Loop) and any(isinstance(result.type, Buffer) for result in op.results)


def _pairs(condition: Value, name: str) -> Iterator[list[Value]]:
    """The int64s that a conjunction compares by the primitive `name`."""
    for side in made_by(condition, "and") or ():
        yield from _pairs(side, name)
    if (pair := made_by(condition, name)) and pair[0].type == I64:
        yield pair


class _Inference(Rewriter):
    def __init__(self, unstretched: bool, watched: Aliases | None) -> None:
        super().__init__()
        self.unstretched = unstretched
        self.watched = watched
        """Given if a write to an argument ends the assumptions."""
        self.same: dict[Value, Value] = {}
        """A better name for a new int, as far as the checks in scope go."""
        self.shapes: dict[Value, Shape] = {}
        """For the new buffers that branches and loops give."""
        self.unset: set[Value] = set()
        """Those of them that no path reads."""
        self.changing: set[tuple[Value, int]] = set()
        """The axes of old carried buffers whose lengths differ between iterations."""
        self.age: dict[Value, int] = {}
        self.affine = Affine(Block())

    def __getitem__(self, value: Value) -> Value:
        return self._name(super().__getitem__(value))

    def values(self, values: Sequence[Value]) -> list[Value]:
        return [self[value] for value in values] if self.same else super().values(values)

    def _name(self, value: Value) -> Value:
        while value in self.same:
            value = self.same[value]
        return value

    def _length(self, buffer: Value, axis: int) -> Value:
        known = self.shapes[buffer][axis] if buffer in self.shapes else None
        length = self._name(known or self.b.dim(buffer, axis))
        self.age.setdefault(length, len(self.age))
        return length

    def _shape(self, buffer: Value) -> list[Value]:
        return [self._length(buffer, axis) for axis in range(buffer.buffer.rank)]

    def _is_set(self, value: Value) -> bool:
        return isinstance(value.type, Buffer) and not is_undefined(value) and value not in self.unset

    def _sized(self, buffer: Value) -> Value:
        """A view that shows the lengths, for the passes that look at a buffer's own."""
        if (shape := self._shape(buffer)) == self.b.shape(buffer):
            return buffer
        return self.b.view(buffer, [ZERO] * len(shape), range(len(shape)), shape, [ONE] * len(shape))

    def _passed(self, value: Value) -> Value:
        """What a branch or loop is handed. The constant shape of an argument is made plain to `copy_insertion`."""
        plain = not self._is_set(value) or value in self.shapes
        return self._sized(value) if not plain and all(isinstance(n, Const) for n in self._shape(value)) else value

    def function(self, function: Function) -> Function:
        with self.b.inside(Block(fresh(function.body.params))) as body:
            for param in filter(self._is_set, body.params):
                self._shape(param)
            body.yields = self.splice(function.body, body.params)
        return Function(function.name, body)

    def _ends_assumptions(self, op: Op) -> bool:
        return self.unstretched and self.watched is not None and self.watched.writes_arguments(op)

    def op(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, If) and self._ends_assumptions(op):
            if isinstance(op, Loop):
                self._assume_ahead(op)
            self.unstretched = False
        match op:
            case Dim(axis):
                return [self._length(self[op.args[0]], axis)]
            case Check():
                super().op(op)
                self._learn(op.args[0])
                return []
            case Prim("slice_length"):
                return [self._slice_length(*self.values(op.args))]
            case Algebra():
                return self.copy(op, [self._sized(arg) for arg in self.values(op.args)])
            case Call(Transform()):  # Its artefact is chosen by the constant lengths.
                return self.copy(op, [self._sized(x) if self._is_set(x) else x for x in self.values(op.args)])
            case If():
                return self._if(op)
            case Loop():
                return self._loop(op)
        results = super().op(op)
        if results and results[0].type == I64:
            self.age.setdefault(results[0], len(self.age))
        return results

    def _learn(self, condition: Value) -> None:
        for pair in _pairs(condition, "broadcasts") if self.unstretched else ():
            if ONE not in (lengths := self.values(pair)):
                self._assume_equal(*lengths)
        for pair in _pairs(condition, "eq"):
            self._unify(*self.values(pair))

    def _slice_length(self, length: Value, start: Value, first: Value, last: Value, whole: Value) -> Value:
        """A short slice, such as `x[3 * i : 3 * i + 3]`, is assumed to lie within its array."""
        b, count = self.b, (self.affine.polynomial(last) - self.affine.polynomial(first)).constant
        if not self.unstretched or isinstance(length, Const) or count is None or not 0 < count <= _SHORT_SLICE:
            return length
        for index in (first, b.add(first, count - 1)):
            b.check(b.prim("within", index, whole), STRETCHED, "a slice is cut short")
        if not self.affine.differ(last, first):  # A bound of 32 bits may have wrapped.
            b.check(b.prim("eq", b.sub(last, first), count), STRETCHED, "a slice is cut short")
        if start is not first and not isinstance(start, Const):
            self.same[start] = first
        return Const(I64, count)

    def _assume_equal(self, x: Value, y: Value) -> None:
        x, y = self._name(x), self._name(y)
        self.b.check(self.b.prim("eq", x, y), STRETCHED, "two lengths differ")
        self._unify(x, y)

    def _unify(self, x: Value, y: Value) -> None:
        """The analyses know most of a constant and then of an array's length. An older value is invariant in more."""
        best, other = sorted(
            (x, y), key=lambda n: (not isinstance(n, Const), not isinstance(n.op, Dim), self.age.get(n, -1))
        )
        if other is not best and not isinstance(other, Const):
            self.same[other] = best

    @contextmanager
    def _scope(self, block: Block) -> Iterator[Block]:
        count = len(self.same)
        with self.b.inside(block):
            yield block
        while len(self.same) > count:
            self.same.popitem()

    def _if(self, op: If) -> Sequence[Value]:
        if isinstance(condition := self[op.condition], Const):
            return self.splice(op.then if condition.value else op.otherwise)
        arms, shapes = [], []
        for old in op.blocks:
            with self._scope(Block()) as arm:
                arm.yields = list(map(self._passed, self.splice(old)))
                shapes.append([self._shape(value) if self._is_set(value) else None for value in arm.yields])
            arms.append(arm)
        results = self.b.if_(condition, *arms)
        for result, *pair in zip(results, *shapes, strict=True):
            if isinstance(result.type, Buffer):
                self._merge(result, [shape for shape in pair if shape is not None])
        return results

    def _merge(self, result: Value, shapes: Sequence[Sequence[Value | None]]) -> None:
        """Notes the lengths that all of a result's sources agree on, if those outlive the branch or loop."""
        assert result.op is not None
        if not shapes:
            self.unset.add(result)
            return
        agreed = [lengths[0] if len(set(lengths)) == 1 else None for lengths in zip(*shapes, strict=True)]
        local = defined_in([result.op]) if not all(isinstance(n, Const) for n in agreed) else set()
        self.shapes[result] = [None if length in local else length for length in agreed]

    def _assume_ahead(self, op: Loop) -> None:
        """Keeps what would be assumed before a loop if it wrote no argument, and throws that loop away."""
        watched, self.watched = self.watched, None
        self._loop(op, is_trial=True)
        self.watched = watched

    def _loop(self, op: Loop, is_trial: bool = False) -> Sequence[Value]:
        """Supposes that each carried buffer keeps its shape, and tries again without each length that does not.

        What every iteration shows of lengths from outside is assumed before the loop, where assumptions are allowed.
        """
        while True:
            limit, go, *inits = map(self._passed, self.values(op.args))
            buffers = [k for k, init in enumerate(inits) if isinstance(init.type, Buffer)]
            first, count = {k: self._shape(inits[k]) for k in buffers if self._is_set(inits[k])}, len(self.same)
            supposed: dict[int, Shape] = {
                k: [None if (op.carried[k], axis) in self.changing else n for axis, n in enumerate(shape)]
                for k, shape in first.items()
            }
            with self._scope(Block(fresh(op.body.params))) as body:
                carried = body.params[1:]
                self.shapes.update((carried[k], shape) for k, shape in supposed.items())
                self.unset.update(carried[k] for k in buffers if k not in first)
                body.yields = list(map(self._passed, self.splice(op.body, body.params)))
                last = {k: self._shape(body.yields[1 + k]) for k in buffers if self._is_set(body.yields[1 + k])}
                wrong = {
                    (op.carried[k], axis)
                    for k in supposed.keys() & last.keys()
                    for axis, length in enumerate(supposed[k])
                    if length and self._name(length) is not last[k][axis]
                }
                learnt = list(self.same.items())[count:] if self.unstretched else []
            local = defined_in(body.ops).union(body.params) if learnt else set()
            invariant = [pair for pair in learnt if local.isdisjoint(pair)]
            if not wrong and not invariant:
                break
            self.changing |= wrong
            for pair in invariant if not wrong else ():
                self._assume_equal(*pair)
        if is_trial:
            return []
        results = self.b.loop_(limit, go, inits, body, **op.flags)
        for k in buffers:
            self._merge(results[1 + k], [supposed[k]] if k in supposed else [last[k]] if k in last else [])
        return results

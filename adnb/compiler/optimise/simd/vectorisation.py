"""Vectorisation: runs consecutive iterations of a loop side by side, as ISPC does.

    for i in range(n):                  for g in range(n // 8):
        if x[i] > 0:                        v = x[ramp(8 * g, 1)]; on = v > 0
            s += log(x[i])      ->          if any(on): t = s + log(v)
                                            s = select(on, t, s)

Where lanes disagree, both arms of a branch run, and a loop runs until its last lane is done, under a *mask* of the
lanes that are on. Code that touches memory is skipped when none is on, and never writes or fails for one that is off.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.uniformity import varying_values
from adnb.compiler.ir.builder import constant
from adnb.compiler.ir.costs import is_slow
from adnb.compiler.ir.folding import before_widening, made_by
from adnb.compiler.ir.operations import (
    ASSUMED_INDEX,
    Access,
    Accumulate,
    Alloc,
    Block,
    Check,
    Function,
    If,
    Loop,
    Op,
    ParallelFor,
    Pop,
    Prim,
    Push,
    Store,
    walk,
)
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import base
from adnb.compiler.ir.values import TRUE, ZERO, Value
from adnb.compiler.optimise.simd.predictive_commoning import Slide, add_left_overs, find_slides
from adnb.compiler.optimise.simd.row_stores import StoredRow, stored_rows, write_out
from adnb.language.recipes import STRETCHED
from adnb.language.types import F64, I32, I64

_WIDE_BYTES = 2**20
"""The most that a chunk spends on keeping one shared sum lane by lane."""
_CHEAP_ARM = 12


def vectorise(context: Context) -> Function:
    """The loops whose role is "lanes", which `parallelisation` has written under a proof of their independence."""
    marked = any(isinstance(op, Loop) and op.role == "lanes" for op in walk(context.function.body))
    return _Finder(context).function(context.function) if marked else context.function


class _Finder(Rewriter):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Loop) and op.role == "lanes":
            return _Vectoriser(self, self.context.loops.nodes[op], self.context).run()
        return super().op(op)


class _Vectoriser(Rewriter):
    def __init__(self, outer: Rewriter, node: LoopNode, context: Context) -> None:
        super().__init__(outer.b, outer.env)
        self.node = node
        self.context = context
        around = node.tree.owner[node.tree.block_of[node.loop]]
        assert isinstance(around, ParallelFor)
        self.around = around
        self.count = around.lanes
        """The loop's limit is a multiple of this."""
        self.varying = varying_values(node)
        self.mask: Value = TRUE
        self.mask_of: dict[Value, Value] = {}
        """The mask under which each private buffer was made. Lanes outside it never read the buffer."""
        self.varying_slots = {
            op.slot for op in walk(node.loop.body) if isinstance(op, Pop) and op.result in self.varying
        }
        self.wide: dict[Value, tuple[Value, Value]] = {}
        """For a shared sum: whether each lane has a copy, and the copies."""
        self.sliding: set[Op] = set()
        self.diverted: dict[Op, tuple[Value, StoredRow]] = {}
        """The stores that go to scratch: see `row_stores`."""

    def run(self) -> list[Value]:
        b, loop, count = self.b, self.node.loop, self.count
        for op in walk(loop.body):
            if self._is_shared_cell(op) and isinstance(op, Accumulate) and op.buffer not in self.wide:
                self.wide[op.buffer] = self._widen(self[op.buffer])

        slides = [] if "predictive_commoning" in self.context.disabled else find_slides(self.node, self.around.width)
        self.sliding = {op for slide in slides for op in slide.shifts}
        kinds = [kind or "add" for kind in self.node.reductions]

        def group(index: Value, *carried: Value) -> list[Value]:
            ramp, before = b.prim("ramp", b.mul(index, count), 1, lanes=count), iter(carried[len(kinds) :])
            nexts = self.splice(loop.body, [ramp, *carried[: len(kinds)]])[1:]
            return nexts + [term for slide in slides for term in self._slide(slide, before)]

        starts = [self._vector(identity(kind, value)) for kind, value in zip(kinds, loop.carried, strict=True)]
        starts += [self._vector(constant(s.last.value.type, -0.0)) for s in slides for _ in s.distances]
        finals = b.repeat(b.prim("floordiv", self[loop.limit], count), starts, group, **loop.flags | {"role": ""})
        self.env[loop.index], last = ZERO if loop.backward else self[loop.limit], iter(finals[len(kinds) :])
        for slide in slides:
            add_left_overs(self, self.node.tree.affine, slide, [next(last) for _ in slide.distances])
        for buffer, (_, copies) in self.wide.items():
            self._flush(self[buffer], copies)
        totals = zip(kinds, self.values(loop.inits), finals, strict=False)
        return [self[loop.limit], *(b.prim(kind, init, self._across(kind, final)) for kind, init, final in totals)]

    def _slide(self, slide: Slide, before: Iterator[Value]) -> list[Value]:
        """Adds a group's terms and those that the one `before` left over. Gives the terms for the next."""
        b, terms = self.b, dict[int, Value]()
        for op, shift in slide.shifts.items():
            term = self._vector(self[op.args[-1]])
            terms[shift] = b.add(terms[shift], term) if shift in terms else term
        total = terms[0]
        for distance in slide.distances:
            if slide.backward:
                total = b.add(total, b.prim("slide", terms[distance], next(before), self.count - distance))
            else:
                total = b.add(total, b.prim("slide", next(before), terms[distance], distance))
        b.accumulate(self[slide.last.buffer], self.values(slide.last.indices), total)
        return [terms[distance] for distance in slide.distances]

    def _is_shared_cell(self, op: Op) -> bool:
        """Whether all lanes reach the same cell of memory from outside the loop."""
        outer = isinstance(op, Access) and base(op.buffer) not in self.node.local
        return outer and isinstance(op, Access) and self.varying.isdisjoint(op.indices)

    def _widen(self, buffer: Value) -> tuple[Value, Value]:
        """Copies pay where they stay in the cache, and where clearing and adding them up is little beside the loop."""
        b, shape = self.b, self.b.shape(buffer)
        groups, work = self.values(self.around.args[:2])
        share = b.prim("div", b.cast(self[self.node.loop.limit], F64), b.cast(groups, F64))
        most = b.prim("min", b.mul(b.mul(work, share), 1 / 32 / self.count), _WIDE_BYTES / 8 / self.around.width)
        pays = b.prim("le", b.cells(buffer), most) if shape else TRUE
        copies = b.alloc(buffer.buffer.element, [b.select(pays, n, 0) for n in shape], lanes=self.around.width)
        copies.name = f"lanes_{buffer.name}"
        return pays, copies

    def _flush(self, buffer: Value, copies: Value) -> None:
        """Leaves alone the cells that got nothing, since another thread of a loop around may own them."""
        b = self.b

        def cell(at: list[Value]) -> None:
            total = self._across("add", b.load(copies, at))
            nonzero = b.prim("matters", total) if total.scalar.kind == "float" else b.prim("ne", total, 0)
            b.accumulate(buffer, at, total, nonzero if at else TRUE)

        b.each_cell(b.shape(copies), cell)

    def _vector(self, value: Value) -> Value:
        """The value with all its lanes, even if it has folded to a scalar."""
        if value.lanes > 1:
            return value
        return self.b.prim("broadcast", value, lanes=self.count)

    def _across(self, kind: str, value: Value) -> Value:
        return self.b.prim(f"across_{kind}", self._vector(value), lanes=1)

    def _any(self, mask: Value) -> Value:
        return self.b.prim("any", mask, lanes=1) if mask.lanes > 1 else mask

    def _lanes(self, value: Value) -> int:
        return self.count if value in self.varying else 1

    def op(self, op: Op) -> Sequence[Value]:
        b, args = self.b, self.values(op.args)
        match op:
            case Prim("matters") if args[0].lanes > 1:  # It only skips work, so all lanes may as well do that work.
                return [self._any(b.prim("and", self.mask, b.prim("matters", args[0])))]
            case Prim("within") if args[1].lanes == 1 < args[0].lanes and (x := before_widening(args[0])):
                last = b.cast(b.prim("min", b.sub(args[1], 1), 2**31 - 1), I32)
                return [b.prim("and", b.prim("ge", x, 0), b.prim("le", x, last))]
            case Prim():
                return [self._ramp(op, args) or self.copy(op, args)[0]]
            case Accumulate() if op in self.sliding:
                return []
            case Store() if op in self.diverted:
                scratch, row = self.diverted[op]
                at = b.add(b.mul(args[2 + len(row.starts)], len(row.stores)), row.stores.index(op))
                b.store(scratch, [at], self._vector(args[-1]))
                return []
            case Access() if args[1] != TRUE:
                unmasked = replace(op, args=[op.buffer, TRUE, *op.args[2:]])
                return self._when(args[1], op.results, lambda: self.op(unmasked))
            case Store() | Accumulate():
                self._write(op, args)
                return []
            case Access() if any(index.lanes > 1 for index in args[2:]):
                return [b.load(args[0], args[2:], self.mask)]
            case Check(error) if any(arg.lanes > 1 for arg in args):
                # The serial loop finds the first iteration that fails, and words the message.
                failing = b.prim("and", self.mask, b.prim("not", args[0]))
                error = STRETCHED if error == ASSUMED_INDEX else error
                b.check(b.prim("not", self._any(failing)), error, "a check failed")
                return []
            case Alloc(zeroed):
                shape = [self._across("max", b.select(self.mask, n, 0)) if n.lanes > 1 else n for n in args]
                self.mask_of[op.result] = self.mask
                return [b.alloc(op.result.buffer.element, shape, zeroed, self._lanes(op.result))]
            case Push(slot) if slot in self.varying_slots:
                return self.copy(op, [args[0], self._vector(args[1])])
            case Pop():
                return b.emit(replace(op, args=args), [op.result.type], [self._lanes(op.result)])
            case If() if args[0].lanes > 1:
                return self._divergent_if(op, args[0])
            case If():
                return b.if_(args[0], self.block(op.then), self.block(op.otherwise))
            case Loop():
                return self._loop(op, args)
        return self.copy(op, args)

    def _ramp(self, op: Prim, args: list[Value]) -> Value | None:
        """Keeps ints that rise evenly from lane to lane as ramps, which address memory without a gather."""
        b, ramps = self.b, [made_by(arg, "ramp") for arg in args]
        if not any(ramps) or any(arg.lanes > 1 and not ramp for arg, ramp in zip(args, ramps, strict=True)):
            return None
        starts = [ramp[0] if ramp else arg for arg, ramp in zip(args, ramps, strict=True)]
        steps = [ramp[1] if ramp else constant(arg.type) for arg, ramp in zip(args, ramps, strict=True)]
        if op.name == "mul" and not all(ramps):
            steps = [ramp[1] if ramp else arg for arg, ramp in zip(args, ramps, strict=True)]
        elif op.name not in ("add", "sub", "neg") and (op.name, op.result.type) != ("cast", I32):
            return None
        return b.prim("ramp", *self.copy(op, starts), *self.copy(op, steps), lanes=self.count)

    def _write(self, op: Store | Accumulate, args: list[Value]) -> None:
        b, (buffer, _, *at, value), mask = self.b, args, self.mask
        roots = self.node.tree.aliases.roots(op.buffer)
        if buffer.lanes == 1 and not roots.isdisjoint(self.node.local):
            mask = TRUE
        elif buffer.lanes > 1 and all(index.lanes == 1 for index in at):
            mask = TRUE if all(self.mask_of.get(root) is mask for root in roots) else mask
        elif buffer.lanes == 1 and all(index.lanes == 1 for index in at):
            if isinstance(op, Accumulate):
                self._add_to_shared(op.buffer, at, b.select(mask, value, 0))
                return
            if value.lanes > 1:  # Threads of a `@simd` function store to one cell, and the last one wins.
                at = [*at[:-1], b.prim("ramp", at[-1], 0, lanes=self.count)]
            else:
                mask = TRUE
        self.copy(op, [buffer, mask, *at, value])

    def _add_to_shared(self, shared: Value, at: list[Value], value: Value) -> None:
        b, value = self.b, self._vector(value)

        def narrow() -> None:
            b.accumulate(self[shared], at, self._across("add", value))

        def wide() -> None:
            product, term = value.op, value
            if isinstance(product, Prim) and product.name in ("mul", "chain"):  # Beside the addition, it can be fused.
                (term,) = b.emit(replace(product), [value.type], [value.lanes])
            b.accumulate(self.wide[shared][1], at, term)

        if shared in self.wide:
            b.branch(self.wide[shared][0], wide, narrow)
        else:
            narrow()

    def _when(self, condition: Value, results: Sequence[Value], write: Callable[[], Sequence[Value]]) -> list[Value]:
        """Runs `write` for the lanes where `condition` holds, if there are any. The others get unspecified results."""
        outer = self.mask
        inner = self.b.prim("and", outer, condition) if condition.lanes > 1 else outer
        self.mask = inner
        some = self._any(inner) if condition.lanes > 1 else condition
        found = self.b.branch(some, write, lambda: [constant(result.type) for result in results])
        self.mask = outer
        return found

    def _divergent_if(self, op: If, condition: Value) -> list[Value]:
        def arm(block: Block, on: Value) -> list[Value]:
            cheap = all(isinstance(x, Prim) and not is_slow(x) for x in block.ops)
            if cheap and len(block.ops) <= _CHEAP_ARM:
                return self.splice(block)
            return self._when(on, op.results, lambda: self.splice(block))

        then, otherwise = arm(op.then, condition), arm(op.otherwise, self.b.prim("not", condition))
        return [self.b.select(condition, x, y) for x, y in zip(then, otherwise, strict=True)]

    def _loop(self, op: Loop, args: list[Value]) -> list[Value]:
        b, (limit, go, *inits) = self.b, args
        params = [Value(value.type, value.name, lanes=self._lanes(value)) for value in op.body.params]
        if op.trips not in self.varying:
            rows = self._divert_rows(op, limit)
            with b.inside(Block(params)) as body:
                body.yields = self.splice(op.body, params)
            results = b.loop_(limit, go, inits, body, **op.flags)
            for scratch, row, (first, step) in rows:
                starts = [first if axis == row.axis else self[x] for axis, x in enumerate(row.starts)]
                write_out(b, scratch, self[row.buffer], starts, row.axis, step)
            return results
        outer, count = self.mask, self.count
        longest = self._across("max", b.select(outer, limit, 0)) if limit.lanes > 1 else limit
        index, *carried = params
        if op.counted:
            with b.inside(Block(params)) as body:
                self.mask = b.prim("and", outer, b.prim("lt", index, limit))
                body.yields = [TRUE, *self._step(op, params)[1:]]
            self.mask = outer
            return [limit, *b.loop_(longest, TRUE, inits, body, **op.flags)[1:]]
        # Beside float32, a vector of int64 would not fit a register, so the count is carried in two halves.
        narrow = self.context.target.vector_bytes < 8 * self.around.width
        on, shifts = Value(go.type, "on", lanes=count), [32, 0] if narrow else [0]
        trips = [Value(I32 if narrow else I64, "trips", lanes=count) for _ in shifts]
        first = b.prim("and", b.prim("and", outer, go), b.prim("gt", limit, 0))
        with b.inside(Block([index, on, *trips, *carried])) as body:
            self.mask = on
            going, *nexts = self._step(op, params)
            done = b.add(index, 1)
            still = b.prim("and", b.prim("and", on, going), b.prim("lt", done, limit) if limit.lanes > 1 else TRUE)
            digits = (b.cast(b.prim("shr", done, by) if by else done, trips[0].scalar) for by in shifts)
            counted = [b.select(on, new, old) for new, old in zip(digits, trips, strict=True)]
            body.yields = [self._any(still), still, *counted, *nexts]
        self.mask = outer
        starts = [first, *(constant(x.type) for x in trips), *inits]
        total, *finals = b.loop_(longest, self._any(first), starts, body)[2:]
        if len(trips) == 2:
            high, low = b.cast(total, I64), b.cast(finals.pop(0), I64)
            total = b.prim("or", b.prim("shl", high, 32), b.prim("and", low, 2**32 - 1))
        return [total, *finals]

    def _divert_rows(self, loop: Loop, limit: Value) -> list[tuple[Value, StoredRow, list[Value]]]:
        """Makes scratch for the rows that a loop stores. With each comes the ramp that tells the lanes' rows apart."""
        if self.mask is not TRUE or "packing" in self.context.disabled:
            return []
        found = []
        for row in stored_rows(self.node.tree.nodes[loop], self.varying, self.context, self.around.width):
            if ramp := made_by(self[row.starts[row.axis]], "ramp"):
                length = self.b.mul(limit, len(row.stores))
                scratch = self.b.alloc(row.buffer.buffer.element, [length], zeroed=False, lanes=self.count)
                self.diverted.update(dict.fromkeys(row.stores, (scratch, row)))
                found.append((scratch, row, ramp))
        return found

    def _step(self, op: Loop, params: list[Value]) -> list[Value]:
        """One iteration of a divergent loop. Lanes that are off keep what they carry."""
        going, *nexts = self.splice(op.body, params)
        assert not any(map(is_memory, nexts))
        return [going, *(self.b.select(self.mask, new, old) for new, old in zip(nexts, params[1:], strict=True))]


def identity(kind: str, like: Value) -> Value:
    """The value that a reduction starts from."""
    type = like.scalar
    top = float("inf") if type.kind == "float" else 2 ** (type.bits - 1) - 1
    return constant(type, {"add": -0.0, "min": top, "max": -top - 1}[kind])

"""Branch traces, specialised: the plan of how each value that a pullback captures gets to the reverse sweep.

A branch leaves a tag and the payload of the arm that ran, and a loop the payloads of its iterations. Specialising a
payload, innermost first, cuts it down from all that its pullbacks capture to the fewest values from which the rest can
be recomputed; what is invariant or still in scope is left to the block around. Better still is to have no payload:

    at once    the adjoints are known beforehand, so each iteration or arm is reversed as soon as it has run
    replay     the reverse sweep runs each iteration again and reverses it at once; a recurrence keeps only its state
    store      the payload goes to an array with a cell for each iteration, or else onto a stack
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from adnb.compiler.analysis.aliases import Aliases, is_memory
from adnb.compiler.analysis.dependence import seems_parallel
from adnb.compiler.analysis.loop_tree import LoopNode, LoopTree
from adnb.compiler.analysis.overwrites import Overwrites
from adnb.compiler.analysis.slicing import Slicer
from adnb.compiler.autodiff.carried_shadows import Chain, shadow_chains
from adnb.compiler.autodiff.early_adjoints import EarlyAdjoints
from adnb.compiler.autodiff.min_cut import fewest_to_save
from adnb.compiler.autodiff.orders import is_counting
from adnb.compiler.autodiff.payloads import Checkpoints, Payload, Storage, TapeArray, Trace
from adnb.compiler.autodiff.pullbacks import Linearised
from adnb.compiler.autodiff.snapshots import Snapshot, is_repeated, plan_snapshot
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.costs import is_very_slow
from adnb.compiler.ir.names import Derived
from adnb.compiler.ir.operations import (
    Algebra,
    Alloc,
    Block,
    Call,
    Dim,
    If,
    Load,
    Loop,
    Op,
    OpenTape,
    Pop,
    Prim,
    Print,
    Push,
    PythonCall,
    Reshape,
    Table,
    View,
    pin,
    walk,
    within,
)
from adnb.compiler.ir.rewriter import fresh
from adnb.compiler.ir.uses import base, escaping, free_values, holds_references, operands
from adnb.compiler.ir.values import Const, Tape, Value
from adnb.language.layout import Buffer
from adnb.language.types import I64

_MOST_REPLAYS = 2


@dataclass(frozen=True)
class _Context:
    storage: Storage
    overwrites: Overwrites
    loops: tuple[Loop, ...] = ()
    in_branch: bool = False
    """There is a branch between here and the innermost of `loops`."""
    fused: bool = False
    """Within an iteration that is reversed at once, whose tape stays small."""
    replays: int = 0
    recomputes: bool = False
    """Within a long parallel loop, where memory traffic costs more than recomputing `exp`."""
    copied: frozenset[Value] = frozenset()
    """Buffers that have a snapshot."""
    uncopied: frozenset[Value] = frozenset()
    """Buffers that are not to have one."""


Needs = dict[Value, None]


class Plan:
    """For a whole derivative; or, given `kept`, for a callee whose backward half is passed just those parameters."""

    def __init__(
        self,
        linearised: Linearised,
        aliases: Aliases,
        overwritten: Sequence[Value] = (),
        kept: Sequence[Value] | None = None,
    ) -> None:
        body = linearised.function.body
        self.linearised = linearised
        self.aliases = aliases
        self.tree = LoopTree(body, aliases)
        self.payloads: dict[Block, Payload] = {}
        self.traces: dict[Op, Trace] = {}
        self.may_outgrow_memory = False
        """Some loop's tape grows with its length, and a budget would bound it."""
        self._once = kept is None
        self.early: dict[Block, EarlyAdjoints] = {}
        calls = (op for op in walk(body) if isinstance(op, Call))
        self._escaping = escaping(body) | {base(arg) for call in calls for arg in call.args}
        context = _Context("scope" if kept is None else "stack", Overwrites(body, aliases, overwritten))
        self._block(body, context, free=kept or ())
        self._pin()

    def _block(self, block: Block, context: _Context, free: Iterable[Value] = ()) -> Needs:
        """Plans a block, and gives what its reverse needs from around it. The reverse has `free` anyway."""
        pullbacks = self.linearised.pullbacks
        self.payloads[block] = payload = Payload(context.storage, loops=context.loops)
        if context.storage == "scope":
            self.early[block] = EarlyAdjoints(block, self.linearised, self.tree)
        needs: Needs = {}
        local = dict.fromkeys(block.params)
        for op in block.ops:
            if isinstance(op, If | Loop) and op in pullbacks:
                needs.update(self._control(op, block, context))
                local.update(dict.fromkeys(self._made_for(op)))
            elif op in pullbacks:
                needs.update(dict.fromkeys(filter(None, pullbacks[op].captures)))
            local.update(dict.fromkeys(op.results))
        if context.storage != "scope":
            for value in free:
                del local[value]
            needs = self._specialise(block, payload, needs, local, context)
        return {value: None for value in needs if value not in local and not isinstance(value, Const)}

    def _made_for(self, op: Op) -> list[Value]:
        """What the forward sweep of a branch or loop defines for the sake of its reverse."""
        trace = self.traces[op]
        payloads = [self.payloads[block] for block in op.blocks]
        results = [value for payload in payloads if payload.storage == "result" for value in payload.saved]
        if plan := trace.checkpoints:
            return [*plan.schedule, *plan.state]
        return [*results, *(array.value for array in trace.arrays), *(snapshot.copy for snapshot in trace.snapshots)]

    def _specialise(self, block: Block, payload: Payload, needs: Needs, local: Needs, context: _Context) -> Needs:
        def inputs(value: Value) -> list[Value] | None:
            op = value.op
            if op is None or self.tree.block_of[op] is not block or not self._is_cheap(op, context):
                return None
            return [arg for arg in _inputs(op) if arg in local]

        remade: set[Op] = set()
        pending = list(needs)
        for value in pending:  # These are never saved, whatever it costs to make them again.
            if value in local and value.op and value.op not in remade and self._is_remade(value.op):
                remade.add(value.op)
                pending += value.op.args
        wanted = [value for value in dict.fromkeys(pending) if value in local and value.op not in remade]
        # Values leave a branch as its results, which takes no memory, so none is worth recomputing.
        saved = set(wanted) if context.storage == "result" else fewest_to_save(wanted, inputs)
        for value in pending:
            if value in local and value not in saved and value.op and value.op not in remade:
                remade.add(value.op)
                pending += _inputs(value.op)
        payload.saved = [value for value in local if value in saved]
        payload.recomputed = [op for op in block.ops if op in remade]
        if context.storage == "array":
            payload.arrays = {value: self._array(value, context) for value in payload.saved}
            self.traces[context.loops[0]].arrays += payload.arrays.values()
            pending += [array.value for array in payload.arrays.values()]
            pending += [loop.index for loop in context.loops if payload.arrays]
        return dict.fromkeys(pending)

    def _array(self, value: Value, context: _Context) -> TapeArray:
        assert not isinstance(value.type, Tape)
        shape, name, source = [loop.limit for loop in context.loops], Derived("tape", value.name), value.op
        scratch = value not in self._escaping and not holds_references(value.type) and not context.in_branch
        if isinstance(source, Alloc) and scratch and self.tree.nodes[context.loops[0]].local.isdisjoint(source.args):
            shape += source.args
            return TapeArray(Value(Buffer(value.buffer.element, len(shape)), name), shape, source.zeroed, in_place=True)
        return TapeArray(Value(Buffer(value.type, len(shape)), name), shape, zeroed=is_memory(value))

    def _is_remade(self, op: Op) -> bool:
        """Whether it is never saved: a view, or a shadow that only the reverse sweep uses, which allocates it."""
        return isinstance(op, View | Reshape | Table | OpenTape) or (
            isinstance(op, Alloc) and op.result not in self._escaping and self._is_unused(op.result)
        )

    def _is_unused(self, buffer: Value) -> bool:
        return all(isinstance(user, View) and self._is_unused(user.result) for user in self.tree.users.get(buffer, ()))

    def _is_cheap(self, op: Op, context: _Context) -> bool:
        if isinstance(op, Prim):
            return context.recomputes or not is_very_slow(op)
        if isinstance(op, Load):
            return op.buffer in context.copied or self._is_stable(op, context)
        if isinstance(op, If):  # One that only chooses which cell to read.
            inner = [each for arm in op.blocks for each in arm.ops]
            computes = any(isinstance(each, Prim) and each.result.scalar.kind == "float" for each in inner)
            return (
                not computes and not any(map(is_memory, op.results)) and all(self._is_cheap(x, context) for x in inner)
            )
        return isinstance(op, Dim | View | Reshape | Table)

    def _is_stable(self, load: Load, context: _Context) -> bool:
        """Whether the reverse sweep can read the cell again."""
        source = load.buffer.op
        if isinstance(source, Alloc) and self.payloads[self.tree.block_of[source]].storage != "scope":
            # Keeping a whole scratch array costs less than saving the values read from it only if the array is large.
            small = context.fused or all(isinstance(length, Const) for length in source.args)
            if small and load.buffer not in self._escaping:
                return False
        original = self.linearised.twins.get(load, load)
        return not context.overwrites.changes(original.args[0], original)

    def _control(self, op: If | Loop, block: Block, context: _Context) -> Needs:
        if context.storage == "scope" and self._can_reverse_at_once(op, self.early[block], context):
            self.traces[op] = Trace("at once")
            for inner in op.blocks:
                overwrites, fused = Overwrites(inner, self.aliases), context.fused or isinstance(op, Loop)
                self._block(inner, _Context("scope", overwrites, fused=fused, replays=context.replays))
            return {}
        if isinstance(op, Loop):
            return self._loop(self.tree.nodes[op], context)
        self.traces[op] = Trace("store")
        arms = replace(context, storage="result" if context.storage == "scope" else context.storage, in_branch=True)
        needs = {op.condition: None, **self._block(op.then, arms), **self._block(op.otherwise, arms)}
        return needs | dict.fromkeys(self._made_for(op))

    def _can_reverse_at_once(self, op: If | Loop, early: EarlyAdjoints, context: _Context) -> bool:
        active = self.linearised.active
        if not early.known_before(op) or any(is_memory(result) and result in active for result in op.results):
            return False
        if isinstance(op, Loop):
            kinds = zip(op.carried, self.tree.nodes[op].reductions, strict=True)
            if any(value in active and kind != "add" for value, kind in kinds):
                return False
        # A shadow takes an adjoint early only if nothing will clear it, or read it, on the way back to here.
        made = {inner.result for inner in within([op]) if isinstance(inner, Alloc | OpenTape)}
        outer = {t.buffer for t in self.aliases.touches([op]) if not self.aliases.roots(t.buffer) <= made}
        return not any(isinstance(b.type, Tape) or context.overwrites.changes(b, op) for b in outer if b in active)

    def _loop(self, node: LoopNode, context: _Context) -> Needs:
        loop = node.loop
        parallel = loop.counted and all(node.reductions)
        snapshots = self._snapshots(node, context) if parallel else []
        outer = context
        context = replace(context, copied=context.copied | {snapshot.buffer for snapshot in snapshots})
        chains = shadow_chains(node, self.linearised.shadows)
        arrays_before = [(self.traces[root].arrays, len(self.traces[root].arrays)) for root in context.loops[:1]]

        def plan(trace: Trace, inner: _Context) -> Needs:
            """Replaces any earlier plan of the loop."""
            for arrays, count in arrays_before:
                del arrays[count:]
            self.traces[loop] = trace
            trace.chains = [] if trace.checkpoints else chains
            return self._block(loop.body, inner, free=[loop.index, *(x for chain in trace.chains for x in chain.names)])

        def replay(replayed: set[Op | Value], fused: bool) -> Needs:
            """Gives all that an iteration needs which it does not compute."""
            inner = _Context("scope", Overwrites(loop.body, self.aliases), fused=fused, replays=context.replays + 1)
            plan(Trace("replay", replayed=replayed), inner)
            used = (value for op in walk(loop.body) if op in replayed for value in operands(op))
            captured = (value for value in self._captured(loop.body) if isinstance(value, Value))
            kept = set(loop.carried).difference(self.linearised.shadows)
            return {
                v: None for v in (*used, *captured) if (v in kept or v not in node.local) and not isinstance(v, Const)
            }

        needs = plan(Trace("store"), self._storing(node, parallel, context))
        if self._is_worth_replaying(node, context) and (replayed := self._replay(node, context)):
            needs = {value: None for value in replay(replayed, fused=True) if value not in loop.carried}
        elif checkpoints := self._checkpoints(node, outer):
            on_stack = replace(outer, storage="stack", loops=(), in_branch=False, recomputes=False)
            needs = plan(Trace("store", checkpoints=checkpoints), on_stack)
            needs.pop(loop.index, None)
            finals = [loop.finals[k] for k in checkpoints.shadows]
            return needs | dict.fromkeys([loop.trips, *finals, *free_values(loop.body), *self._made_for(loop)])
        elif (
            not parallel and self._is_state_enough(node, chains, context) and (replayed := self._replay(node, context))
        ):
            needs = replay(replayed, context.fused or not chains)
            self.traces[loop].state = state = Block([value for value in loop.carried if value in needs])
            needs = self._state(state, needs, self._storing(node, parallel, context))
        elif spare := {s.buffer for s in snapshots if s.buffer in needs and self._is_swept_once(s, node)}:
            # Saving values as the loop goes spares a pass, and does as well if it takes no more memory.
            most = self._saved_count(loop) + len(spare)
            without = replace(context, copied=context.copied - spare, uncopied=context.uncopied | spare)
            needs = plan(Trace("store"), self._storing(node, parallel, without))
            if self._saved_count(loop) <= most:
                snapshots = [snapshot for snapshot in snapshots if snapshot.buffer not in spare]
            else:
                needs = plan(Trace("store"), self._storing(node, parallel, context))
        trace = self.traces[loop]
        trace.snapshots = [snapshot for snapshot in snapshots if snapshot.buffer in needs]
        for snapshot in trace.snapshots:
            del needs[snapshot.buffer]
            needs.update(dict.fromkeys(snapshot.needed))
        needs.update((x, None) for chain in chains for x in chain.needed if not isinstance(x, Const))
        needs.pop(loop.index, None)
        return {loop.limit if loop.counted else loop.trips: None, **needs}

    def _state(self, state: Block, needs: Needs, context: _Context) -> Needs:
        self.payloads[state] = payload = Payload(context.storage, loops=context.loops)
        needs = self._specialise(state, payload, needs, dict.fromkeys(state.params), context)
        return {value: None for value in needs if value not in state.params}

    def payloads_within(self, ops: Iterable[Op]) -> list[Payload]:
        """Those of these operations, at any depth."""
        inner = within(ops)
        states = (self.traces[op].state for op in inner if op in self.traces)
        return [
            self.payloads[x] for x in (*(block for op in inner for block in op.blocks), *states) if x in self.payloads
        ]

    def _storing(self, node: LoopNode, parallel: bool, context: _Context) -> _Context:
        """Chooses where a loop's payloads go. Arrays keep iterations independent, but need their shape beforehand."""
        loop, outer = node.loop, context.loops
        inner = replace(context, storage="array", in_branch=False, recomputes=parallel and not context.fused)
        if loop.counted and outer and not context.in_branch and loop.limit not in self.tree.nodes[outer[0]].local:
            return replace(inner, loops=(*outer, loop))
        # An array for each run of an inner loop is dear, and pays only by keeping some loop of the nest parallel.
        if loop.counted and (context.storage == "scope" or (parallel and not context.fused and _in_parallel(node))):
            return replace(inner, loops=(loop,))
        return replace(inner, storage="stack", loops=())

    def _snapshots(self, node: LoopNode, context: _Context) -> list[Snapshot]:
        if context.fused and context.storage != "scope":
            return []
        writes = self.aliases.writes([node.loop])
        loads: dict[Value, list[Load]] = {}
        for op in walk(node.loop.body):
            outer = (
                isinstance(op, Load)
                and op.buffer not in node.local
                and op.buffer not in context.copied | context.uncopied
            )
            if isinstance(op, Load) and outer and not holds_references(op.buffer.type):
                loads.setdefault(op.buffer, []).append(op)
        plans = (
            plan_snapshot(buffer, found, node, self._once)
            for buffer, found in loads.items()
            if buffer.buffer.rank and not self._is_stable(found[0], context)
            if not any(self.aliases.may_change(write, buffer) for write in writes)
        )
        return [snapshot for snapshot in plans if snapshot]

    def _saved_count(self, loop: Loop) -> int:
        return sum(len(payload.saved) for payload in self.payloads_within([loop]))

    def _is_swept_once(self, snapshot: Snapshot, node: LoopNode) -> bool:
        """Given the plan to use it: whether it is as large as an array with a cell for each iteration."""
        recomputed = within(op for payload in self.payloads_within([node.loop]) for op in payload.recomputed)
        loads = [op for op in recomputed if isinstance(op, Load) and op.buffer is snapshot.buffer]
        return not any(is_repeated(load, node) for load in loads)

    def _is_worth_replaying(self, node: LoopNode, context: _Context) -> bool:
        """Given the plan to store: whether that tape outgrows the arrays that the loop works on."""
        loop = node.loop
        if context.replays >= _MOST_REPLAYS or not loop.counted or set(node.reductions) - {"add"}:
            return False
        if any(isinstance(op, Algebra) and _is_heavy(op) for op in loop.body.ops):
            return False
        inner = self.payloads_within(child.loop for child in node.children)
        own = self.payloads[loop.body].saved
        if any(payload.saved for payload in inner) or any(map(is_memory, own)):
            return True
        writes = any(touch.kind != "read" for touch in node.outer_touches)
        return bool(node.children and own) and not context.fused and not (writes and len(own) <= 2)

    def _is_state_enough(self, node: LoopNode, chains: list[Chain], context: _Context) -> bool:
        """Given the plan to store: whether a recurrence's scratch outweighs its state, and is quick to make again."""
        loop, shadows = node.loop, self.linearised.shadows
        chained = {loop.carried[k] for chain in chains for k in chain.positions}
        if context.replays >= _MOST_REPLAYS or any(x in shadows and x not in chained for x in loop.carried):
            return False
        scratch = [value for value in self.payloads[loop.body].saved if is_memory(value) and value not in loop.carried]
        arrays = [value for value in loop.carried if is_memory(value) and value not in shadows]
        return len(scratch) > 2 * len(arrays) and not (arrays and any(map(is_very_slow, walk(loop.body))))

    def _checkpoints(self, node: LoopNode, context: _Context) -> Checkpoints | None:
        """Given the plan to store: how to keep that within the budget, if there is one and the loop allows."""
        loop, aliases, shadows = node.loop, self.aliases, self.linearised.shadows
        ops = within([loop])
        calls = [op for op in ops if isinstance(op, Call) and op in self.linearised.pullbacks]
        stores = calls or self._saved_count(loop)
        if not stores or loop.backward or (isinstance(loop.limit, Const) and loop.limit.value < 4):
            return None
        self.may_outgrow_memory = True
        # A call that is run without a tape gets a new shadow for each result, so each must be new memory of its own.
        summaries = [aliases.summaries(call.callee) for call in calls]
        if self.linearised.memory is None or any(summary.keeps or summary.shares for summary in summaries):
            return None
        if not calls and not node.children and seems_parallel(node):
            return None  # Its tape is as long as the arrays that it works on.
        writes = [touch for touch in node.outer_touches if touch.kind != "read"]
        if any(isinstance(write.op, Push | Pop) or aliases.relinks(write) for write in writes):
            return None
        read = {root for touch in node.outer_touches if touch.kind == "read" for root in aliases.roots(touch.buffer)}
        read.update(root for write in writes if isinstance(write.op, Call) for root in aliases.roots(write.buffer))
        buffers = [v for v in (*free_values(loop.body), *loop.carried) if is_memory(v) and v not in shadows]
        buffers = [v for v in buffers if v not in context.copied]  # The reverse sweep reads a snapshot of those.
        restored = [v for v in buffers if context.overwrites.changes(v, loop) and not read.isdisjoint(aliases.roots(v))]
        if any(isinstance(v.type, Tape) for v in buffers) or not all(map(context.overwrites.is_writable, restored)):
            return None
        unread = {
            w.op for w in writes if read.isdisjoint(roots := aliases.roots(w.buffer)) and roots.isdisjoint(node.local)
        }
        return Checkpoints(
            self.linearised.memory,
            restored,
            [k for k, value in enumerate(loop.carried) if value in shadows],
            {op for op in ops if op not in unread and not isinstance(op, Print)},
            [Value(I64, name) for name in ("window", "stride", "room")],
            fresh(loop.carried),
        )

    def _captured(self, block: Block) -> list[Op | Value]:
        """All that the pullbacks in a block read, and the branches and loops that lead to them."""
        pullbacks = self.linearised.pullbacks
        ops = [op for op in walk(block) if op in pullbacks]
        captures = [value for op in ops for value in pullbacks[op].captures if value is not None]
        return [*captures, *(op for op in ops if op.blocks)]

    def _replay(self, node: LoopNode, context: _Context) -> set[Op | Value] | None:
        """What an iteration must run again for its reverse, if it would then compute the same."""
        body = node.loop.body
        ops = (op for op in walk(body) if not is_counting(op))
        if any(isinstance(op, Call | PythonCall) or self.aliases.has_output(op) for op in ops):
            return None
        captured = self._captured(body)
        pullbacks = (self.linearised.pullbacks.get(op) for op in walk(body) if isinstance(op, Algebra))
        matrices = [value for pullback in pullbacks if pullback for value in pullback.captures if value]
        replayed = Slicer(body, self.aliases).slice(captured, memory=matrices)
        # A new array that is carried on is made again with the rest. One that was carried in is like any from outside.
        new = {op.result for op in body.ops if isinstance(op, Alloc) and op.result in body.yields}
        touches = [touch for touch in node.outer_touches if base(touch.buffer) not in new]
        for touch in touches:
            op, is_read = touch.op, touch.kind == "read"
            outside = self.aliases.roots(touch.buffer).isdisjoint(node.local)
            if not (outside or (is_read and base(touch.buffer) in node.loop.carried)) or isinstance(op, Push | Pop):
                return None
            if not is_read and holds_references(touch.buffer.type):
                return None
            if isinstance(op, Load) and op in replayed and not self._is_cheap(op, context):
                return None
            if isinstance(op, Algebra) and touch.kind == "read" and context.overwrites.changes(touch.buffer, op):
                return None
        return replayed - {touch.op for touch in touches if touch.kind != "read"}

    def _pin(self) -> None:
        """Where the reverse sweep makes a decision again, has it computed from the same bits."""
        again: set[Op | Value] = {op for payload in self.payloads.values() for op in within(payload.recomputed)}
        again = again.union(*(trace.replayed for trace in self.traces.values()))
        again = again.union(*(trace.checkpoints.replayed for trace in self.traces.values() if trace.checkpoints))
        decisions = [op for op in self.linearised.decisions if op in again]
        if decisions:
            pin(Slicer(self.linearised.function.body, self.aliases).slice(decisions) & again)


def _inputs(op: Op) -> list[Value]:
    return free_values(Block(ops=[op])) if op.blocks else op.args


def _is_heavy(op: Algebra) -> bool:
    """Whether it is likely to take far longer than keeping its result does."""
    return not any(isinstance(length, Const) for arg in op.args[:2] for length in Builder().shape(arg))


def _in_parallel(node: LoopNode | None) -> bool:
    return node is not None and (seems_parallel(node) or _in_parallel(node.parent))

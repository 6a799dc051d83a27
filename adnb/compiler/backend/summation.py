"""Blocked, compensated summation (Kahan), so that the error of a long sum does not grow with its length.

    for i in range(n):              for i in range(n):
        s += x[i]           ->          block += x[i]
                                        if i % 16 == 15:
                                            t = block - excess; new = s + t; excess = (new - s) - t; s = new; block = 0
                                    s += block - excess

It applies to the float sums of whole-array code and of a `ParallelFor`, whose order is not the user's anyway. A sum
that is pinned, or that the loop reads, is left as written. The runtime does the same for sums in shared memory.

In an alternating series each lane would see one sign, and grow far beyond the serial sum. So neighbouring lanes of a
sum change places after each addition, and all its lanes are added together after each block.
"""

from __future__ import annotations

from adnb.compiler.backend.shuffles import SWAP_PAIRS
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Accumulate, Alloc, Block, If, Load, Loop, Op, ParallelFor, Prim, walk
from adnb.compiler.ir.rewriter import fresh
from adnb.compiler.ir.uses import users
from adnb.compiler.ir.values import Const, Value
from adnb.language.layout import scalar_of
from adnb.language.types import Scalar

_BLOCK, _WRITTEN_BLOCK = 16, 64
"""NumPy gives each of its accumulators 16 terms. A written loop need only match the serial one, which costs less."""
_BLOCK_WORK, _WRITTEN_BLOCK_WORK = 8, 48
"""The same for sums in shared memory, as a block's work over what it costs to start and merge."""
_ADDENDS = {"add": slice(0, 2), "sub": slice(0, 1), "select": slice(1, 3), "broadcast": slice(0, 1)}
"""The operands through which a running sum may pass."""


def compensate_sums(body: Block) -> None:
    """Rewrites the loops in place. `long` and `inner` hold positions among a loop's carried values."""
    uses = users(body)
    owners = {block: op for op in walk(body) for block in op.blocks}
    parallel = {op for block, owner in owners.items() if isinstance(owner, ParallelFor) for op in block.ops}
    long: dict[Op, list[int]] = {}
    inner: dict[Op, list[int]] = {}
    reordered: set[Value] = set()
    for loop in (op for op in owners.values() if isinstance(op, Loop)):  # Outer loops come first.
        free = loop.whole_array or loop in parallel
        short = isinstance(loop.limit, Const) and loop.limit.value <= _block_length(loop)
        for position, carried in enumerate(loop.carried):
            if (free or carried in reordered) and (running := _running_sum(loop, position, uses, owners)):
                if free and not short:
                    long.setdefault(loop, []).append(position)
                elif carried in reordered:
                    inner.setdefault(loop, []).append(position)
                reordered |= running
    for block in [body, *owners]:
        b = Builder()
        for op in block.ops:
            b.site = op.site
            if isinstance(op, Loop) and op in long:
                _in_blocks(b, op, long[op], uses)
            elif isinstance(op, Loop) and op in inner:
                _from_zero(b, op, inner[op])
            elif not op.results or op.result.op is op:  # `_in_blocks` takes over the result of a sum across lanes.
                b.block.ops.append(op)
        block.ops = b.block.ops


def lane_sums(body: Block) -> set[Value]:
    """The buffers of float vectors whose lanes are only added to, and in the end added together."""
    uses = users(body)

    def only_sums(use: Op | Block) -> bool:
        if isinstance(use, Load):
            return all(isinstance(x, Prim) and x.name == "across_add" for x in uses[use.result])
        return isinstance(use, Accumulate) and all(index.lanes == 1 for index in use.indices)

    made = (op.result for op in walk(body) if isinstance(op, Alloc) and op.result.lanes > 1)
    return {x for x in made if scalar_of(x.buffer).kind == "float" and all(map(only_sums, uses[x]))}


def block_work(op: ParallelFor, lane_sums: set[Value]) -> int:
    """`adnb_kernel.block_work`. A written loop's shared sums need blocks only if each lane has a copy of them."""
    if not op.sums:
        return 0
    if any(isinstance(loop, Loop) and loop.whole_array for loop in op.body.ops):
        return _BLOCK_WORK
    return _WRITTEN_BLOCK_WORK * any(isinstance(x, Alloc) and x.result in lane_sums for x in walk(op.body))


def _block_length(loop: Loop) -> int:
    return _BLOCK if loop.whole_array else _WRITTEN_BLOCK


def _running_sum(loop: Loop, position: int, uses: dict[Value, list[Op | Block]], owners: dict[Block, Op]) -> set[Value]:
    """The values that hold a carried float plus some terms. Empty if the loop does anything else with it."""
    start = loop.carried[position]
    if not isinstance(start.type, Scalar) or start.type.kind != "float":
        return set()
    found, pending = {start}, [start]
    merges: list[list[Value]] = [[loop.nexts[position]]]
    additions: list[Prim] = []
    while pending:
        value, reached = pending.pop(), []
        for user in uses[value]:
            op = owners[user] if isinstance(user, Block) else user
            if isinstance(op, Prim) and not op.pinned and value in op.args[_ADDENDS.get(op.name, slice(0))]:
                reached.append(op.result)
                if op.name == "select":
                    merges.append(op.args[1:])
                else:
                    additions.append(op)
            elif isinstance(op, If | Loop) and op is not loop:
                for merged, sources in _merges(op):
                    if value in sources:
                        reached += merged
                        merges.append(sources)
            elif op is not loop or [k for k, x in enumerate(loop.nexts) if x is value] != [position]:
                return set()
        pending += set(reached) - found
        found.update(reached)
    counted_once = all(sum(arg in found for arg in op.args) == 1 for op in additions)
    return found if counted_once and all(map(found.issuperset, merges)) else set()


def _merges(op: If | Loop) -> list[tuple[list[Value], list[Value]]]:
    """Its phi nodes: the values where control flow joins, and the values that flow into them."""
    if isinstance(op, If):
        return [
            ([result], list(pair))
            for result, *pair in zip(op.results, op.then.yields, op.otherwise.yields, strict=True)
        ]
    return [(list(row[:2]), list(row[2:])) for row in zip(op.carried, op.finals, op.inits, op.nexts, strict=True)]


def _from_zero(b: Builder, loop: Loop, sums: list[int]) -> None:
    """Makes an inner loop add up its own terms first, so that they count as one term in a block of the outer loop."""
    b.block.ops.append(loop)
    for k in sums:
        init, final = loop.inits[k], loop.finals[k]
        loop.args[2 + k], loop.results[1 + k] = constant(init.type, -0.0), Value(final.type, "", loop, final.lanes)
        b.block.ops.append(_defining([final], Prim("add", args=[init, loop.finals[k]])))


def _in_blocks(b: Builder, loop: Loop, sums: list[int], uses: dict[Value, list[Op | Block]]) -> None:
    """Gives each of `sums`, which are positions among the carried values, a total and an excess beside it."""
    body, last, count = loop.body, _block_length(loop) - 1, len(loop.carried)
    finals = [loop.finals[k] for k in sums]
    for n, k in enumerate(sums):
        zero, init, (user, *others) = constant(finals[n].type, -0.0), loop.inits[k], uses[finals[n]] or [loop]
        if isinstance(user, Prim) and user.name == "across_add" and not others and made_by(init, "broadcast") == [zero]:
            init, finals[n] = zero, user.result
            body.ops.append(_defining(fresh([loop.carried[k]]), Prim(SWAP_PAIRS, args=[loop.nexts[k]])))
            body.yields[1 + k] = body.ops[-1].result
        loop.args[2 + k] = zero
        loop.args += [init, constant(zero.type)]
        body.params += [Value(zero.type, name, lanes=finals[n].lanes) for name in ("total", "excess")]
    totals = loop.carried[count:]

    def term(block: Value, excess: Value) -> Value:
        return b.sub(b.prim("across_add", block, lanes=1) if block.lanes > excess.lanes else block, excess)

    def fold() -> list[Value]:
        folded = []
        for k, total, excess in zip(sums, totals[::2], totals[1::2], strict=True):
            new = b.add(total, added := term(loop.nexts[k], excess))
            error = b.sub(b.sub(new, total), added)
            folded += [new, b.select(b.prim("eq", b.sub(error, error), 0), error, 0)]  # 0 if it is not finite.
        return [*(loop.inits[k] for k in sums), *folded]

    with b.inside(body):
        full = b.prim("eq", b.prim("and", loop.index, last), last)
        nexts = b.branch(full, fold, lambda: [*(loop.nexts[k] for k in sums), *totals])
    body.yields += nexts[len(sums) :]
    kept = [Value(total.type, total.name, loop, total.lanes) for total in totals]
    loop.results += kept
    b.block.ops.append(loop)
    for k, block, final in zip(sums, nexts, finals, strict=False):
        total, excess, *kept = kept
        body.yields[1 + k], loop.results[1 + k] = block, Value(block.type, "", loop, block.lanes)
        b.block.ops.append(_defining([final], Prim("add", args=[total, term(loop.finals[k], excess)])))


def _defining(results: list[Value], op: Op) -> Op:
    """Makes `op` the source of values that exist already, so that their users need no change."""
    op.results = results
    for result in results:
        result.op = op
    return op

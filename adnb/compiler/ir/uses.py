"""Who defines and who uses a value. Results are dicts and lists, never sets, so that their order is reproducible."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from adnb.compiler.ir.operations import (
    Block,
    Call,
    Loop,
    Op,
    OpenTape,
    Pop,
    Prim,
    Push,
    Reshape,
    Store,
    View,
    walk,
    within,
)
from adnb.compiler.ir.semantics import is_barrier
from adnb.compiler.ir.values import Const, Tape, Value, ValueType
from adnb.language.layout import Buffer


def defined_in(ops: Iterable[Op]) -> set[Value]:
    """Every value that these operations, or their blocks, define."""
    values: list[Value] = []
    for op in within(ops):
        values += op.results
        if op.blocks:
            for block in op.blocks:
                values += block.params
    return set(values)


def operands(op: Op) -> list[Value]:
    """The values that an operation reads itself, with those that its blocks yield."""
    return op.args + [value for block in op.blocks for value in block.yields] if op.blocks else op.args


def free_values(block: Block) -> list[Value]:
    """The values that a block takes from around it."""
    local, used = list(block.params), []
    for op in walk(block):
        used += op.args
        local += op.results
        for inner in op.blocks:
            used += inner.yields
            local += inner.params
    known = set(local)
    return [
        value for value in dict.fromkeys(used + block.yields) if value not in known and not isinstance(value, Const)
    ]


def users(block: Block) -> dict[Value, list[Op | Block]]:
    """For each value, an entry for each use: the operation that takes it, or the block that yields it."""
    found: dict[Value, list[Op | Block]] = defaultdict(list)
    for op in walk(block):
        for value in op.args:
            found[value].append(op)
        if op.blocks:
            for inner in op.blocks:
                for value in inner.yields:
                    found[value].append(inner)
    for value in block.yields:
        found[value].append(block)
    return found


def base(buffer: Value) -> Value:
    """The buffer that a view looks at. The builder never stacks views."""
    return buffer.op.args[0] if isinstance(buffer.op, View) else buffer


def holds_references(type: ValueType) -> bool:
    return isinstance(type, Tape) or (isinstance(type, Buffer) and isinstance(type.element, Buffer))


def local_slot(op: Op) -> str | None:
    """The slot of a push or pop whose partners are all in this function."""
    return op.slot if isinstance(op, (Push, Pop)) and isinstance(op.args[0].op, OpenTape) else None


def escaping(block: Block) -> set[Value]:
    """The buffers that may come to have another name than a view's, and so may outlive the block that made them."""
    passed_on = list(block.yields)
    for op in walk(block):
        if isinstance(op, Prim):
            continue
        if isinstance(op, (Store, Push)):
            passed_on.append(op.args[-1])
        elif isinstance(op, Reshape):
            passed_on.append(op.args[0])
        elif isinstance(op, Call):
            if any(isinstance(r.type, Buffer) for r in op.results) or any(holds_references(a.type) for a in op.args):
                passed_on += op.args
        elif op.blocks:
            passed_on += operands(op) if isinstance(op, Loop) else operands(op)[len(op.args) :]
    return {base(value) for value in passed_on if isinstance(value.type, Buffer)}


def substitute(block: Block, replacements: dict[Value, Value]) -> None:
    """Replaces uses throughout a block, in place."""
    for op in walk(block):
        op.args = [replacements.get(value, value) for value in op.args]
        for inner in op.blocks:
            inner.yields = [replacements.get(value, value) for value in inner.yields]
    block.yields = [replacements.get(value, value) for value in block.yields]


def remove(body: Block, is_doomed: Callable[[Op], bool]) -> None:
    """Removes operations throughout a function, in place. What loses its guard is tied to the barrier before that."""
    lifted: set[Op] = set()

    def sweep(block: Block) -> None:
        kept, block.has_barrier = [], False
        for op in block.ops:
            if op.guard and op.guard in lifted:
                op.guard = op.guard.guard
            if is_doomed(op):
                lifted.add(op)
                continue
            kept.append(op)
            if isinstance(op, Prim):
                continue
            for inner in op.blocks:
                sweep(inner)
            if is_barrier(op):
                block.has_barrier = True
            elif op.blocks:
                lifted.add(op)
        block.ops = kept

    sweep(body)


def size(block: Block) -> int:
    return len(walk(block))

"""Check hoisting: moves, in place, each check up past the loops before it that nobody could tell from not having run.

    a = exp(x); b = exp(y)                  check(len(x) == len(y))
    check(len(x) == len(y))         ->      a = exp(x); b = exp(y)
    c = a + b                               c = a + b

Those loops then have the benefit of what the check shows, which `length_inference` gives them.
"""

from __future__ import annotations

from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.analysis.context import Context
from adnb.compiler.ir.operations import Block, Check, Function, Op
from adnb.compiler.ir.semantics import effect, is_barrier
from adnb.compiler.ir.values import Value


def hoist_checks(context: Context) -> Function:
    function = context.function
    return Function(function.name, function.body) if _hoist(function.body, context.aliases) else function


def _hoist(block: Block, aliases: Aliases) -> bool:
    moved = any([_hoist(inner, aliases) for op in block.ops for inner in op.blocks])  # noqa: C419 (all must be visited)
    if not any(op.blocks for op in block.ops):
        return moved
    done: list[Op] = []
    passable: list[Op] = []
    for op in block.ops:
        if isinstance(op, Check) and any(each.blocks for each in passable):
            before, passable = _split(passable, op)
            done += [*before, op]
            moved |= any(each.blocks for each in passable)
        elif effect(op) != "pure" and (is_barrier(op) or aliases.writes_arguments(op)):
            done += [*passable, op]
            passable = []
        else:
            passable.append(op)
    block.ops = done + passable
    return moved


def _split(ops: list[Op], check: Check) -> tuple[list[Op], list[Op]]:
    """The operations that stay before a check, and those that it overtakes."""
    needed: set[Value] = set(check.args)
    before, after = list[Op](), list[Op]()
    for place in reversed(range(len(ops))):
        op = ops[place]
        if needed.isdisjoint(op.results):
            after.append(op)
        elif effect(op) == "pure":
            needed.update(op.args)
            before.append(op)
        else:
            return ops[: place + 1] + before[::-1], after[::-1]
    return before[::-1], after[::-1]

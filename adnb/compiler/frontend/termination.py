"""Finds a `while` loop that, once it is reached, surely never ends. Any loop that might end is left alone.

It looks at normalised IR, where constants are folded. There `while True` and `i = 0; while i < 10: x += 1.0` are alike:
the loop's condition is the constant true, both on entry and after each iteration.
"""

from __future__ import annotations

import ast
from collections.abc import Callable

from adnb.compiler.frontend.check.context import Context, listed, spell
from adnb.compiler.ir.operations import Call, Check, Dim, Extern, Function, Loop, Op, Prim, PythonCall, View, walk
from adnb.compiler.ir.values import TRUE
from adnb.language.recipes import Recipe, Written

Bodies = Callable[[Written], Function]


def refuse_infinite_loop(context: Context, function: Written, bodies: Bodies) -> None:
    # Inner loops come first: one that never ends hides the `break` of the loop around it.
    for op in reversed(list(walk(bodies(function).body))):
        is_always_true = isinstance(op, Loop) and op.args[1] == op.body.yields[0] == TRUE
        if (
            is_always_true
            and isinstance(node := _syntax(context, op), ast.While)
            and not _may_raise(context, op, bodies)
        ):
            names = dict.fromkeys(name.id for name in ast.walk(node.test) if isinstance(name, ast.Name))
            names.pop("max_iter", None)
            message = f"this loop never ends: `{spell(node.test)}` stays true, and no `break` or `return` is reached"
            fix = f"change {listed(names)} in the loop, or add a `break`" if names else "add `if ...: break`"
            raise context.mistake(node, message, fix)


def _syntax(context: Context, op: Op) -> ast.AST | None:
    return context.definition.nodes[op.site.node] if op.site else None


def _may_raise(context: Context, loop: Op, bodies: Bodies) -> bool:
    """An implicit check that is the same in each iteration is no way out: it fails in the first one or never."""
    varying = set(loop.blocks[0].params)
    for op in walk(loop.blocks[0]):
        if not varying.isdisjoint(op.args) and any(isinstance(x, Check) for inner in op.blocks for x in walk(inner)):
            return True  # Under a branch or a loop that varies, a check may first be made in a later iteration.
        if not isinstance(op, Prim | Dim | View) or not varying.isdisjoint(op.args):
            varying.update(op.results, *(block.params for block in op.blocks))
        if isinstance(op, Check) and (
            op.args[0] in varying or isinstance(_syntax(context, op), ast.Raise | ast.Assert)
        ):
            return True
        if isinstance(op, Call) and _call_may_raise(op.callee, bodies):
            return True
    return False


def _call_may_raise(first: Recipe, bodies: Bodies) -> bool:
    callees = [first]
    for callee in callees:
        if not isinstance(callee, Written):
            return True
        for op in walk(bodies(callee).body):
            if isinstance(op, Check | Extern | PythonCall):
                return True
            if isinstance(op, Call) and op.callee not in callees:
                callees.append(op.callee)
    return False

"""Refuses to differentiate a bisection or the like. Its steps only choose, so their derivative is not the root's."""

from __future__ import annotations

from collections.abc import Iterator

from adnb.compiler.analysis.activity import Activity
from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.tolerances import USE_IMPLICIT
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Block, If, Loop, Op, Prim
from adnb.compiler.ir.values import Const, Value, is_float
from adnb.language.errors import Finding, Refusal
from adnb.language.types import BOOL


def has_brackets(loop: Loop) -> bool:
    return bool(_choices(loop))


def refuse_bisection(node: LoopNode, activity: Activity) -> None:
    loop = node.loop
    if loop.site and any(_is_varied(each, activity) for each in _choices(loop)):
        used = [final for final in loop.finals if is_float(final) and activity.is_useful(final)]
        if used and not any(_is_polished(final, node.tree.users) for final in used):
            message = "this loop narrows a bracket, so the derivative of its steps is not that of the point it finds"
            raise Refusal([Finding(message, loop.site, f"{USE_IMPLICIT}, or leave it out with `stop_gradient`")])


def _choices(loop: Loop) -> list[Value]:
    """The conditions by which each of two ends stays or moves to a point between them; or one, by a halved step."""
    ends: dict[frozenset[Value], list[list[Value]]] = {}
    for carried, following in zip(loop.carried, loop.nexts, strict=True):
        conditions: list[Value] = []
        options = set(_options(following, conditions)) if is_float(carried) and not is_memory(carried) else set()
        for point in options - {carried} if carried in options else ():
            if len(between := _mixed(point, 6)) == 2 and carried in between and between <= set(loop.carried):
                ends.setdefault(between, []).append(conditions)
                break
        for point in options:
            terms = made_by(point, "add") or []
            steps = [step for term in terms if carried in terms for step in _options(term, conditions)]
            if any(_is_halved(step, loop) for step in steps) and conditions:
                return conditions
    return next((both[0] for both in ends.values() if len(both) == 2), [])


def _is_halved(step: Value, loop: Loop) -> bool:
    pairs = zip(loop.carried, loop.nexts, strict=True)
    return any(step in pair and made_by(pair[1], "mul") == [pair[0], Const(step.type, 0.5)] for pair in pairs)


def _options(value: Value, conditions: list[Value]) -> Iterator[Value]:
    if isinstance(op := value.op, If):
        condition, *options = op.condition, *(arm.yields[op.results.index(value)] for arm in op.blocks)
    elif operands := made_by(value, "select"):
        condition, *options = operands
    else:
        yield value
        return
    conditions.append(condition)
    for option in options if len(conditions) < 8 else ():
        yield from _options(option, conditions)


def _mixed(value: Value, depth: int) -> frozenset[Value]:
    """What a mean is taken of."""
    if isinstance(op := value.op, Prim) and op.name in ("add", "sub", "mul", "div", "sqrt") and depth:
        is_scaled = op.name in ("mul", "div") and any(isinstance(x, Const) for x in op.args)
        if is_scaled or op.name != "div":
            return frozenset().union(*(_mixed(x, depth - 1) for x in op.args))
    return frozenset() if isinstance(value, Const) else frozenset([value])


def _is_varied(value: Value, activity: Activity) -> bool:
    if isinstance(op := value.op, Prim) and (value.type == BOOL or op.name == "sign"):
        return any(_is_varied(arg, activity) for arg in op.args)
    return activity.is_varied(value)


def _is_polished(value: Value, users: dict[Value, list[Op | Block]], depth: int = 4) -> bool:
    """Whether Newton's method, or another iteration, starts from it."""
    for user in users.get(value, ()) if depth else ():
        if isinstance(user, Loop) and value in user.inits and not user.whole_array:
            return True
        if isinstance(user, Prim) and user.name == "sub" and user.args[0] is value and made_by(user.args[1], "div"):
            return True
        is_mean = isinstance(user, Prim) and user.name in ("add", "mul", "div", "select")
        if is_mean and _is_polished(user.result, users, depth - 1):  # type: ignore[union-attr]
            return True
    return False

"""Expressions, in Python's order of evaluation. A value is the list of its leaves."""

from __future__ import annotations

from functools import partial

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.normalise import arrays, fusion, linear_algebra, lists, places, reductions, views
from adnb.compiler.frontend.normalise.frame import Frame, Leaves, undefined
from adnb.compiler.frontend.normalise.fusion import Lazy
from adnb.compiler.frontend.normalise.intrinsics import INTRINSICS, converted
from adnb.compiler.frontend.normalise.norms import norm
from adnb.compiler.frontend.normalise.places import Cells, Place, Slot
from adnb.compiler.frontend.shapes import element_of, kind, leaf_types
from adnb.compiler.ir.builder import constant
from adnb.compiler.ir.primitives import PRIMITIVES
from adnb.compiler.ir.values import FALSE, TRUE, Const, Value
from adnb.language.types import BOOL, I64, Array, Scalar

_CHEAP_NODES = 16


def evaluate(frame: Frame, root: tree.Expr) -> Leaves:
    return _materialised(frame, root, deferred(frame, root))


def deferred(frame: Frame, root: tree.Expr) -> Leaves | Lazy:
    """Like `evaluate`, but an element-wise result stays a formula, which must be used before memory is written."""
    if not isinstance(root, tree.Strict):
        return _other(frame, root)
    # A long sum is a deep tree, so this uses an explicit stack to stay within Python's recursion limit.
    stack: list[tuple[tree.Strict, list[Leaves | Lazy]]] = [(root, [])]
    while True:
        expr, values = stack[-1]
        if len(values) < len(expr.operands):
            operand = expr.operands[len(values)]
            if isinstance(operand, tree.Strict):
                stack.append((operand, []))
            else:
                values.append(_other(frame, operand))
            continue
        stack.pop()
        result: Leaves | Lazy
        if isinstance(expr, tree.Fused):
            result = _fuse(frame, expr, values)
        else:
            result = _apply(frame, expr, [value for value in values if not isinstance(value, Lazy)])
        if not stack:
            return result
        user, earlier = stack[-1]
        if isinstance(result, Lazy) and not _can_stay_lazy(user, len(earlier)):
            result = _materialised(frame, expr, result)
        earlier.append(result)


def may_write(root: tree.Expr) -> bool:
    """Whether evaluating this might change an array. Only a call with an argument that is not a number can."""
    pending: list[object] = [root]
    while pending:
        part = pending.pop()
        if isinstance(part, tree.OutArgument | tree.Fill) or (
            isinstance(part, tree.Call) and not all(kind(x.type) or not leaf_types(x.type) for x in part.operands)
        ):
            return True
        if isinstance(part, tree.Assign) and not isinstance(part.target, tree.Local):
            return True
        if isinstance(part, tree.Expr | tree.Statement | tree.Suite):
            pending += vars(part).values()
        elif isinstance(part, list):
            pending += part
    return False


def scalar(frame: Frame, expr: tree.Expr) -> Value:
    return evaluate(frame, expr)[0]


def locate(frame: Frame, expr: tree.Expr) -> Place:
    match expr:
        case tree.Local(variable=variable) if variable.shared:
            return Cells(frame[variable], [])
        case tree.Local(variable=variable):
            return Slot(variable, 0, len(leaf_types(variable.type)))
        case tree.Index():
            return _element(frame, expr)
        case tree.Member(base=base):
            return places.member(locate(frame, base), base.type, expr.position)
    temporary = tree.Variable("", expr.type)
    frame[temporary] = evaluate(frame, expr)
    return Slot(temporary, 0, len(frame[temporary]))


def is_cheap(expr: tree.Expr) -> bool:
    """Whether it is harmless, and quicker than a branch, to evaluate this where its value is not wanted."""
    pending = [expr]
    for _ in range(_CHEAP_NODES):
        match pending.pop():
            case tree.Literal() | tree.Local(variable=tree.Variable(shared=False)):
                pass
            case tree.Member(base=base):
                pending.append(base)
            case tree.Primitive(operands=operands, name=name) if not PRIMITIVES[name].library:
                pending += operands
            case tree.ShortCircuit(operands=operands) | tree.Intrinsic(operands=operands, name="shape" | "narrow"):
                pending += operands
            case _:
                return False
        if not pending:
            return True
    return False


def when(frame: Frame, condition: Value, test: tree.Expr, otherwise: Const) -> Value:
    """The truth of `test`, which is evaluated only if `condition` holds."""
    if condition != FALSE and is_cheap(test):
        value = scalar(frame, test)
        return frame.builder.select(condition, value, otherwise)
    return _choose(frame, condition, test, tree.Literal(BOOL, test.node, otherwise.value))[0]


def _choose(frame: Frame, condition: Value, then: tree.Expr, otherwise: tree.Expr) -> Leaves:
    chosen = tree.Variable("", then.type)

    def arm(expr: tree.Expr) -> None:
        frame[chosen] = evaluate(frame, expr)

    frame.at(then.node)
    frame.branch(condition, lambda: arm(then), lambda: arm(otherwise))
    return frame[chosen]


def _other(frame: Frame, expr: tree.Expr) -> Leaves:
    match expr:
        case tree.Local(variable=variable) if not variable.shared:
            return frame[variable]
        case tree.Known():
            return []
        case tree.Compound(statements=statements, value=result):
            frame.run(frame, statements)
            return undefined(expr.type) if frame.failed else evaluate(frame, result)
        case tree.Literal(value=value):
            assert isinstance(expr.type, Scalar)
            return [constant(expr.type, value)]
        case tree.Choose(condition=test, then=then, otherwise=otherwise):
            condition = scalar(frame, test)
            if not (isinstance(expr.type, Scalar) and is_cheap(then) and is_cheap(otherwise)):
                return _choose(frame, condition, then, otherwise)
            x, y = scalar(frame, then), scalar(frame, otherwise)
            return [frame.at(expr.node).select(condition, x, y)]
        case tree.ShortCircuit(operator=operator, operands=[first, *rest]):
            truth = scalar(frame, first)
            for operand in rest:
                if operator == "and":
                    truth = when(frame, truth, operand, FALSE)
                else:
                    truth = when(frame, frame.at(expr.node).prim("not", truth), operand, TRUE)
            return [truth]
        case tree.OutArgument(place=argument):
            # `_call` copies a variable into a cell later, because the arguments that follow may still change it.
            place = locate(frame, argument)
            return (
                [] if isinstance(place, Slot) else [frame.at(expr.node).part(x, place.indices) for x in place.buffers]
            )
    return places.read(frame, locate(frame, expr), expr)


def _element(frame: Frame, expr: tree.Index) -> Cells:
    array, place = expr.base.type, locate(frame, expr.base)
    assert isinstance(array, Array)
    if isinstance(place, Slot) or place.buffers[0].buffer.rank == len(place.indices):
        place = Cells(places.read(frame, place, expr.base), [])
    index = scalar(frame, expr.index)
    if expr.failure is not None:
        b = frame.at(expr.node)
        length = b.dim(place.buffers[0], len(place.indices)) if array.length is None else Const(I64, array.length)
        index = views.checked_index(b, index, length, expr.failure, expr.from_end, expr.wraps)
    return Cells(place.buffers, [*place.indices, index])


def _can_stay_lazy(user: tree.Strict, position: int) -> bool:
    return isinstance(user, tree.Fused) and not any(map(may_write, user.operands[position + 1 :]))


def _materialised(frame: Frame, expr: tree.Expr, value: Leaves | Lazy) -> Leaves:
    return [fusion.in_memory(frame.at(expr.node), value)] if isinstance(value, Lazy) else value


def _fuse(frame: Frame, expr: tree.Fused, values: list[Leaves | Lazy]) -> Leaves | Lazy:
    b = frame.at(expr.node)

    def lazy(operand: tree.Expr, value: Leaves | Lazy) -> Lazy:
        if isinstance(value, Lazy):
            return value
        if isinstance(operand.type, Scalar):
            return fusion.uniform(value[0])
        return fusion.stored(b, views.sized(b, operand.type, value[0]))

    operands = list(map(lazy, expr.operands, values))
    if isinstance(expr, tree.Map):
        return fusion.mapped(b, operands, element_of(expr.type), partial(_one_element, frame, expr))
    if isinstance(expr, tree.Reduce) and expr.name == "norm":
        return norm(b, operands[0], expr.axes, expr.keep)
    if isinstance(expr, tree.Reduce):
        return [reductions.reduced(b, expr.name, operands[0], expr.axes, expr.keep)]
    return [linear_algebra.product(b, *operands)]


def _one_element(frame: Frame, expr: tree.Map, *numbers: Value) -> Value:
    # The variables must not outlive the loop that is being written.
    with frame.region(frame.builder.block):
        for variable, number in zip(expr.variables, numbers, strict=True):
            frame[variable] = [number]
        outer, frame.elementwise = frame.elementwise, True
        result = scalar(frame, expr.body)
        frame.elementwise = outer
        return result


def _apply(frame: Frame, expr: tree.Strict, values: list[Leaves]) -> Leaves:
    b = frame.at(expr.node)
    match expr:
        case tree.Primitive(name="cast"):
            return [_noted(frame, converted(frame, values[0][0], expr.type), values)]
        case tree.Primitive(name=name):
            return [_noted(frame, b.prim(name, *[value for (value,) in values]), values)]
        case tree.Intrinsic(name=name):
            return INTRINSICS[name](frame, expr, values)
        case tree.Contents():
            return lists.contents(b, values[0])
        case tree.Part(position=position):
            return [values[0][position]]
        case tree.View():
            return views.view(b, expr, values)
        case tree.Routine():
            return linear_algebra.routine(b, expr, values)
        case tree.Call():
            return _call(frame, expr, values)
        case tree.Pack():
            return arrays.pack(b, expr.type, values)
        case tree.Bind(variable=variable):
            frame[variable] = values[0]
    return [leaf for value in values for leaf in value]


def _noted(frame: Frame, result: Value, operands: list[Leaves]) -> Value:
    """Notes an operation on Python's ints. One of those may become a float within a formula on arrays, too."""
    if operands[-1][0].scalar.kind == "int" and (not frame.elementwise or result.scalar.kind == "float"):
        frame.as_in_python.add(result)
    return result


def _call(frame: Frame, call: tree.Call, values: list[Leaves]) -> Leaves:
    cells, arguments = places.CopyInOut(frame), []
    for position in call.order:
        operand, value = call.operands[position], values[position]
        if isinstance(operand, tree.OutArgument) and not value:
            slot = locate(frame, operand.place)
            assert isinstance(slot, Slot)
            value = cells.copy_in(slot, operand.type)
        arguments += value
    results = frame.builder.call(call.callee, arguments, leaf_types(call.type))
    cells.copy_out()
    return results

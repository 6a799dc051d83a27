"""Checks scopes and types, so that a bug shows in the pass that made it."""

from __future__ import annotations

from adnb.compiler.ir.operations import (
    Access,
    Accumulate,
    Alloc,
    Block,
    Check,
    Const,
    Dim,
    Function,
    If,
    Load,
    Loop,
    Op,
    ParallelFor,
    Pop,
    Prim,
    Push,
    Tape,
    Value,
    ValueType,
    View,
    Write,
)
from adnb.compiler.ir.primitives import PRIMITIVES
from adnb.compiler.ir.printer import show
from adnb.language.errors import InternalError
from adnb.language.layout import Buffer
from adnb.language.types import BOOL, I64, Scalar


class _Invalid(Exception):
    pass


def verify(function: Function, after: str = "") -> None:
    """Raises `InternalError`, naming the pass `after`, unless the function is well formed."""
    try:
        _block(function.body, set(), set())
    except _Invalid as problem:
        raise InternalError(f"invalid IR after {after}: {problem}\n{show(function)}") from None


def _block(block: Block, scope: set[Value], seen: set[Value]) -> None:
    defined: list[Value] = []

    def define(values: list[Value], op: Op | None) -> None:
        for value in values:
            if value in seen or value.op is not op:
                raise _Invalid(f"`{value.name}`, from {type(op).__name__}, is defined twice or names another operation")
            seen.add(value)
            scope.add(value)
            defined.append(value)

    def use(values: list[Value], user: str) -> None:
        for position, value in enumerate(values):
            if value not in scope and not isinstance(value, Const):
                raise _Invalid(f"operand {position} (`{value.name}`) of {user} is not in scope")

    define(block.params, None)
    for op in block.ops:
        user = op.name if isinstance(op, Prim) else type(op).__name__
        use(op.args, user)
        for inner in op.blocks:
            _block(inner, scope, seen)
        if not _well_typed(op):
            raise _Invalid(f"{user}({', '.join(map(str, _types(op.args)))}) at {op.site} is ill-typed")
        define(op.results, op)
    use(block.yields, "yield")
    scope.difference_update(defined)


def _types(values: list[Value]) -> list[ValueType]:
    return [value.type for value in values]


def _well_typed(op: Op) -> bool:
    args, results = _types(op.args), _types(op.results)
    match op:
        case Prim(name):
            primitive, operands = PRIMITIVES[name], args[name == "select" :]
            first = operands[0]
            return (
                len(args) == primitive.arity
                and (name != "select" or args[0] == BOOL)
                and isinstance(first, Scalar)
                and first.kind[0] in primitive.operands
                and set(operands) == {first}
                and results == {"same": [first], "bool": [BOOL], "any": results}[primitive.gives]
            )
        case Alloc():
            return set(args) <= {I64} and op.result.buffer.rank == len(args)
        case Dim(axis):
            return isinstance(args[0], Buffer) and axis < args[0].rank
        case View(axes):
            return isinstance(args[0], Buffer) and args[1:] == [I64] * (args[0].rank + 2 * len(axes))
        case Access() if isinstance(buffer := args[0], Buffer):
            value = [buffer.element] if isinstance(op, Write) else []
            return (
                args[1:] == [BOOL, *[I64] * buffer.rank, *value]
                and results == ([buffer.element] if isinstance(op, Load) else [])
                and not (isinstance(op, Accumulate) and (isinstance(buffer.element, Buffer) or buffer.element == BOOL))
            )
        case Access():
            return False
        case Check():
            return args[0] == BOOL and all(isinstance(type, Scalar) for type in args)
        case If():
            return args == [BOOL] and _types(op.then.yields) == _types(op.otherwise.yields) == results
        case Loop():
            return (
                args[:2] == [I64, BOOL]
                and _types(op.body.params) == results == [I64, *args[2:]]
                and _types(op.body.yields) == args[1:]
                and (op.counted or not op.backward)
            )
        case Push() | Pop():
            return isinstance(args[0], Tape)
        case ParallelFor():
            return results == [BOOL, *_types(op.body.yields)] and _types(op.body.params) == [I64, I64, *args[3:]]
    return True

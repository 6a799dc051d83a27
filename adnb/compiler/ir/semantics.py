"""What each operation declares: its types, its effects and its derivative.

No field has a default, and an operation that is not in the table cannot be built. So a new operation is never taken to
be harmless because someone forgot it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from adnb.compiler.ir import operations as ops
from adnb.compiler.ir.operations import Op
from adnb.compiler.ir.primitives import PRIMITIVES
from adnb.compiler.ir.values import FOREVER, Tape, Value, ValueType
from adnb.language.layout import Buffer
from adnb.language.types import BOOL, F64, I64, Scalar

Use = Literal["read", "store", "add"]
Types = list[ValueType]


@dataclass(frozen=True)
class Semantics:
    well_typed: Callable[[Any, Types, Types], bool]
    """Given the operation and the types of its operands and results."""
    effect: Literal["pure", "removable", "fails", "output", "callee"]
    """Apart from memory, and from the operations in its blocks.

    A "pure" one may run anywhere that its operands exist. A "removable" one stays in place, but may go if nothing needs
    it. One that "fails" may raise, one with "output" runs once and in order, and a call has its "callee"'s effects.
    """
    memory: Callable[[Any], Sequence[tuple[Use, Value]]]
    """The buffers and tapes whose contents it uses."""
    derivative: Literal["rule", "none", "lowered"]
    """Both modes have a "rule" for it; or no derivative passes through it; or it exists only in lowered IR."""


def types_of(values: Sequence[Value]) -> Types:
    return [value.type for value in values]


def _primitive(op: ops.Prim, args: Types, results: Types) -> bool:
    primitive, operands = PRIMITIVES[op.name], args[op.name == "select" :]
    first = operands[0]
    return (
        len(args) == primitive.arity
        and (op.name != "select" or args[0] == BOOL)
        and isinstance(first, Scalar)
        and first.kind[0] in primitive.operands
        and set(operands) == {first}
        and results == {"same": [first], "bool": [BOOL], "any": results}[primitive.gives]
    )


def _access(op: ops.Access, args: Types, results: Types) -> bool:
    if not isinstance(buffer := args[0], Buffer):
        return False
    addable = isinstance(buffer.element, Scalar) and buffer.element != BOOL
    return (
        args[1:] == [BOOL, *[I64] * buffer.rank, *[buffer.element] * isinstance(op, ops.Write)]
        and results == [buffer.element] * isinstance(op, ops.Load)
        and (addable or not isinstance(op, ops.Accumulate))
    )


def _alloc(op: ops.Alloc, args: Types, results: Types) -> bool:
    return args == [I64] * op.result.buffer.rank


def _table(op: ops.Table, args: Types, results: Types) -> bool:
    return not args and op.result.buffer.rank == len(op.shape)


def _dim(op: ops.Dim, args: Types, results: Types) -> bool:
    return _are(Buffer, args) and op.axis < op.args[0].buffer.rank and results == [I64]


def _view(op: ops.View, args: Types, results: Types) -> bool:
    further = len(op.also) if isinstance(op, ops.Diagonal) else 0
    return isinstance(args[0], Buffer) and args[1:] == [I64] * (args[0].rank + 2 * len(op.axes) + further)


def _reshape(op: ops.Reshape, args: Types, results: Types) -> bool:
    return (
        isinstance(args[0], Buffer) and set(args[1:]) <= {I64} and results == [Buffer(args[0].element, len(args) - 1)]
    )


def _asks_of_a_buffer(op: Op, args: Types, results: Types) -> bool:
    return isinstance(args[0], Buffer) and results == [BOOL]


def _on_buffers(op: Op, args: Types, results: Types) -> bool:
    return _are(Buffer, args) and results in ([], [BOOL])


def _on_scalars(op: Op, args: Types, results: Types) -> bool:
    return _are(Scalar, args + results)


def _python_call(op: ops.PythonCall, args: Types, results: Types) -> bool:
    return _are(Buffer, args[: op.outputs]) and not results


def _test(op: Op, args: Types, results: Types) -> bool:
    return args[0] == BOOL and _are(Scalar, args) and not results


def _on_a_tape(op: Op, args: Types, results: Types) -> bool:
    return args[0] == Tape() and len(args + results) == 2


def _if(op: ops.If, args: Types, results: Types) -> bool:
    return args == [BOOL] and types_of(op.then.yields) == types_of(op.otherwise.yields) == results


def _loop(op: ops.Loop, args: Types, results: Types) -> bool:
    return (
        args[:2] == [I64, BOOL]
        and types_of(op.body.params) == results == [I64, *args[2:]]
        and types_of(op.body.yields) == args[1:]
        and (op.counted or not op.backward)
    )


def _parallel_for(op: ops.ParallelFor, args: Types, results: Types) -> bool:
    return (
        args[:3] == [I64, F64, F64]
        and results == [BOOL, *types_of(op.body.yields)]
        and types_of(op.body.params) == [I64, I64, *args[3:]]
    )


def _are(kind: type, types: Types) -> bool:
    return all(isinstance(each, kind) for each in types)


def _no_memory(op: Op) -> Sequence[tuple[Use, Value]]:
    return ()


def _first(use: Use) -> Callable[[Op], Sequence[tuple[Use, Value]]]:
    return lambda op: [(use, op.args[0])]


def _each(use: Use, buffers: Sequence[Value]) -> list[tuple[Use, Value]]:
    return [(use, buffer) for buffer in buffers]


def _algebra_memory(op: ops.Algebra) -> list[tuple[Use, Value]]:
    if op.name in ("multiply_add", "multiply_subtract", "logdet"):
        return _each("add", op.args[:1]) + _each("read", op.args[1:])
    return _each("read", op.args) + _each("store", op.args if op.name == "factor" else op.args[:1])


def _python_memory(op: ops.PythonCall) -> list[tuple[Use, Value]]:
    inputs = [arg for arg in op.args[op.outputs :] if isinstance(arg.type, Buffer)]
    return _each("read", inputs) + _each("store", op.args[: op.outputs])


def _move_memory(op: ops.Move) -> list[tuple[Use, Value]]:
    return _each("store", op.args[:1]) + _each("read", op.args[1:])


SEMANTICS: dict[type[Op], Semantics] = {
    ops.Prim: Semantics(_primitive, "pure", _no_memory, "rule"),
    ops.Alloc: Semantics(_alloc, "removable", _no_memory, "none"),
    ops.Table: Semantics(_table, "pure", _no_memory, "none"),
    ops.Dim: Semantics(_dim, "pure", _no_memory, "none"),
    # A view has no derivative of its own: it shares the shadow of the memory that it names.
    ops.View: Semantics(_view, "pure", _no_memory, "none"),
    ops.Diagonal: Semantics(_view, "pure", _no_memory, "none"),
    ops.Reshape: Semantics(_reshape, "removable", _no_memory, "none"),
    ops.Reshapable: Semantics(_asks_of_a_buffer, "removable", _no_memory, "none"),
    ops.Contiguous: Semantics(_asks_of_a_buffer, "removable", _no_memory, "none"),
    ops.Apart: Semantics(_on_buffers, "removable", _no_memory, "none"),
    ops.Algebra: Semantics(_on_buffers, "removable", _algebra_memory, "rule"),
    ops.Load: Semantics(_access, "removable", _first("read"), "rule"),
    ops.Store: Semantics(_access, "removable", _first("store"), "rule"),
    ops.Accumulate: Semantics(_access, "removable", _first("add"), "rule"),
    ops.Move: Semantics(_on_buffers, "removable", _move_memory, "lowered"),
    ops.Check: Semantics(_test, "fails", _no_memory, "none"),
    ops.Confirm: Semantics(_test, "fails", _no_memory, "lowered"),
    # It is no barrier, and stays only because dead code elimination spares it.
    ops.Skip: Semantics(_test, "removable", _no_memory, "lowered"),
    ops.Print: Semantics(_on_scalars, "output", _no_memory, "none"),
    ops.Extern: Semantics(_on_scalars, "output", _no_memory, "rule"),
    # If nothing reads its outputs, an error that it would raise is lost with it.
    ops.PythonCall: Semantics(_python_call, "removable", _python_memory, "rule"),
    ops.PythonExtern: Semantics(_python_call, "output", _python_memory, "rule"),
    # The verifier sees one function, so the types of a call are the front end's to check.
    ops.Call: Semantics(lambda op, args, results: True, "callee", _no_memory, "rule"),
    ops.If: Semantics(_if, "removable", _no_memory, "rule"),
    ops.Loop: Semantics(_loop, "removable", _no_memory, "rule"),
    ops.ParallelFor: Semantics(_parallel_for, "removable", _no_memory, "lowered"),
    ops.OpenTape: Semantics(lambda op, args, results: args + results == [Tape()], "removable", _no_memory, "none"),
    ops.Push: Semantics(_on_a_tape, "removable", _first("store"), "rule"),
    ops.Pop: Semantics(_on_a_tape, "removable", _first("store"), "rule"),
    ops.Held: Semantics(lambda op, args, results: args + results == [I64, I64], "removable", _no_memory, "none"),
}


def effect(op: Op) -> str:
    """Its declared effect. A loop that may never end counts as failing, so it is neither removed nor overtaken."""
    if op.blocks and isinstance(op, ops.Loop) and op.limit is FOREVER and not op.counted:
        return "fails"
    return SEMANTICS[type(op)].effect


def is_barrier(op: Op) -> bool:
    """Whether it, or anything in its blocks, may stop the program or be seen from outside."""
    for block in op.blocks:
        if block.has_barrier:
            return True
    return effect(op) not in ("pure", "removable")

"""Checks scopes, types, guards and the form of the IR, so that a bug shows in the pass that made it."""

from __future__ import annotations

from adnb.compiler.ir.operations import Access, Block, Function, Op, Prim
from adnb.compiler.ir.printer import show
from adnb.compiler.ir.semantics import SEMANTICS, types_of
from adnb.compiler.ir.values import TRUE, Const, Value
from adnb.language.errors import InternalError


class _Invalid(Exception):
    pass


def verify(function: Function, after: str = "", lowered: bool = False) -> None:
    """Raises `InternalError`, naming the pass `after`, unless the function is well formed."""
    try:
        _Verifier(lowered).block(function.body)
    except _Invalid as problem:
        raise InternalError(f"invalid IR after {after}: {problem}\n{show(function)}") from None


class _Verifier:
    def __init__(self, lowered: bool) -> None:
        self.lowered = lowered
        self.seen: set[Value] = set()
        self.scope: set[Value | Op] = set()
        """The values that may be used here, and the operations that are sure to have run."""

    def block(self, block: Block) -> None:
        self._define(block.params, None)
        for op in block.ops:
            self._op(op)
        self._use(block.yields, "yield")
        self.scope.difference_update(block.params, block.ops, *(op.results for op in block.ops))

    def _op(self, op: Op) -> None:
        name = op.name if isinstance(op, Prim) else type(op).__name__
        if (semantics := SEMANTICS.get(type(op))) is None:
            raise _Invalid(f"{name} is not declared in ir.semantics")
        self._use(op.args, name)
        if op.guard and op.guard not in self.scope:
            raise _Invalid(f"{name} at {op.site} has moved above the {type(op.guard).__name__} that guards it")
        for inner in op.blocks:
            self.block(inner)
        if not semantics.well_typed(op, types_of(op.args), types_of(op.results)):
            raise _Invalid(f"{name}({', '.join(map(str, types_of(op.args)))}) at {op.site} is ill-typed")
        masked = isinstance(op, Access) and op.mask != TRUE
        if not self.lowered and (masked or semantics.derivative == "lowered" or any(x.lanes > 1 for x in op.results)):
            raise _Invalid(f"{name} at {op.site} belongs in lowered IR only")
        self._define(op.results, op)
        self.scope.add(op)

    def _define(self, values: list[Value], op: Op | None) -> None:
        for value in values:
            if value in self.seen or value.op is not op:
                raise _Invalid(f"`{value.name}`, from {type(op).__name__}, is defined twice or names another operation")
            self.seen.add(value)
            self.scope.add(value)

    def _use(self, values: list[Value], user: str) -> None:
        for position, value in enumerate(values):
            if value not in self.scope and not isinstance(value, Const):
                raise _Invalid(f"operand {position} (`{value.name}`) of {user} is not in scope")

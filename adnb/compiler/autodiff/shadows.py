"""Gives active values a *shadow*, as in Enzyme, which follows them through branches, loops, memory and tapes.

In forward mode every active value has one, which is its tangent. In reverse mode only memory does, to hold its adjoint.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from adnb.compiler.analysis.activity import Activity
from adnb.compiler.analysis.aliases import Aliases, is_memory
from adnb.compiler.autodiff.buffers import zeros_like
from adnb.compiler.autodiff.differentiability import check_differentiable
from adnb.compiler.autodiff.library import Library, Mode
from adnb.compiler.autodiff.orders import counted
from adnb.compiler.ir.builder import constant
from adnb.compiler.ir.names import Derived
from adnb.compiler.ir.operations import (
    Alloc,
    Block,
    Call,
    Function,
    If,
    Load,
    Loop,
    Op,
    OpenTape,
    Pop,
    Prim,
    Push,
    Reshape,
    Table,
    View,
    Write,
)
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.compiler.ir.values import FALSE, TRUE, Value, is_float, is_undefined


class ShadowRewriter(Rewriter):
    """`given` marks the parameters that are active, and `wanted` the results whose derivative the caller takes.

    The new function takes the shadows of the first after its parameters, and gives those of the second after its
    results.
    """

    mode: Mode

    def __init__(self, library: Library, source: Function, given: Sequence[bool], wanted: Sequence[bool]) -> None:
        super().__init__()
        self.library = library
        self.source = source
        self.inputs = [value for value, flag in zip(source.body.params, given, strict=True) if flag]
        self.outputs = [v for v, flag in zip(source.body.yields, wanted, strict=True) if flag and is_float(v)]
        self.aliases = Aliases(source.body, library.summary)
        shadowed = filter(is_memory, self.inputs + self.outputs)
        self.activity = Activity(source.body, self.aliases, self.inputs, self.outputs, shadowed)
        self.shadows: dict[Value, Value] = {}
        check_differentiable(source, self.activity, self.mode, library)

    def takes_shadow(self, value: Value) -> bool:
        """Whether a value of this type has a shadow when it is active."""
        return self.mode == "fwd" or is_memory(value)

    def has_shadow(self, value: Value) -> bool:
        return self.takes_shadow(value) and self.activity.has(value)

    def differentiates(self, call: Call) -> bool:
        """A call that no derivative goes into may still make a buffer that one is put in later."""
        makes_active = any(map(self.activity.has, filter(is_memory, call.results)))
        return self.activity.has(call) or (makes_active and not self.library.is_opaque(call.callee))

    def shadow(self, value: Value) -> Value:
        return self.shadows.get(value) or (value if is_undefined(value) else constant(value.type))

    def active_shadows(self, values: Sequence[Value]) -> list[Value | None]:
        return [self.shadow(value) if self.has_shadow(value) else None for value in values]

    def pair(self, old: Sequence[Value], new: Sequence[Value]) -> None:
        for value, shadow in zip(old, new, strict=True):
            self.shadows[value] = shadow
            if value.name and not shadow.name and shadow.op:
                shadow.name = Derived("d", value.name)

    def build(self, name: str) -> Function:
        body, inputs = self.source.body, list(filter(self.takes_shadow, self.inputs))
        with self.b.inside(Block([*fresh(body.params), *_shadow_params(inputs)])) as new:
            self.bind(body.params, new.params[: len(body.params)])
            self.pair(inputs, new.params[len(body.params) :])
            for param in body.params:
                if is_memory(param) and param not in self.shadows and self.activity.has(param):
                    self.pair([param], [zeros_like(self.b, self[param])])  # It shares a name with active memory.
            self.ops(body.ops)
            new.yields = [*self.values(body.yields), *map(self.shadow, filter(self.takes_shadow, self.outputs))]
        return Function(name, new)

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, If | Loop):
            return self._control(op)
        if isinstance(op, Prim) and op.name == "matters":
            return [TRUE]
        if isinstance(op, Prim) and op.name == "is_varied" and any(map(self.activity.is_varied, op.args)):
            return [TRUE if self.activity.is_varied(op.args[0]) else FALSE]
        args = self.values(op.args)
        if isinstance(op, Push) and self.takes_shadow(op.args[1]) and self.activity.has(op):
            self.copy(replace(op, slot=f"d_{op.slot}"), [args[0], self.shadow(op.args[1])])
        results = self.copy(counted(op, self.activity), args)
        if isinstance(op, Pop):
            if self.takes_shadow(op.result) and self.activity.has(op):
                self.pair(op.results, self.copy(replace(op, slot=f"d_{op.slot}"), args))
        elif isinstance(op, Write):
            if self.takes_shadow(op.value) and self.activity.has(op.buffer):
                with self.b.working_for("derivative"):
                    self.copy(op, [self.shadow(op.buffer), *args[1:-1], self.shadow(op.value)])
        elif isinstance(op, Call):
            made = [(old, new) for old, new in zip(op.results, results, strict=True) if self.has_shadow(old)]
            self.pair([old for old, _ in made], [zeros_like(self.b, new) for _, new in made])
        elif op.results and self.has_shadow(op.result):
            if isinstance(op, Load | View | Reshape):
                self.pair(op.results, self.copy(op, [self.shadow(op.args[0]), *args[1:]]))
            elif isinstance(op, Alloc):
                self.pair(op.results, self.copy(replace(op, zeroed=op.zeroed or self.mode == "rev"), args))
            elif isinstance(op, OpenTape):
                self.pair(op.results, self.copy(op, args))
            elif isinstance(op, Table):
                self.pair(op.results, [zeros_like(self.b, results[0])])
        return results

    def _control(self, op: If | Loop) -> list[Value]:
        """Each result that has a shadow gets it as a further result."""
        is_loop = isinstance(op, Loop)
        named = op.body.params if isinstance(op, Loop) else op.results
        paired = [k for k, value in enumerate(named) if self.has_shadow(value)]
        blocks = []
        for block in op.blocks:
            carried = [block.params[k] for k in paired] if is_loop else []
            with self.b.inside(Block([*fresh(block.params), *_shadow_params(carried)])) as new:
                self.pair(carried, new.params[len(block.params) :])
                yields = self.splice(block, new.params[: len(block.params)])
                new.yields = [*yields, *(self.shadow(block.yields[k]) for k in paired)]
            blocks.append(new)
        args = self.values(op.args) + [self.shadow(op.args[k + 1]) for k in paired if is_loop]
        types = [result.type for result in op.results]
        results = self.b.emit(replace(op, args=args, blocks=blocks), types + [types[k] for k in paired])
        self.pair([op.results[k] for k in paired], results[len(types) :])
        return results[: len(types)]


def _shadow_params(values: Sequence[Value]) -> list[Value]:
    return [Value(value.type, value.name and Derived("d", value.name)) for value in values]

"""The build for `find_nan`: every float that is not finite carries a tag, which says what made it.

A tag is the payload of a NaN, so it goes wherever the number does: through branches, memory, tapes and calls. An
infinity has no payload, so it is kept as a NaN with a special mark, and is an infinity again only within an operation:

    z = x / y       ->      z = untagged(x) / untagged(y)
                            if not isfinite(z): z = tag(site, z, [x, y])

`tag` passes on the tag of an operand that was to blame, or else makes a new one: see runtime/native/nans.c. So what is
discarded leaves no trace in the result. The IR has not been optimised, and has no lanes, threads or masks.

The JSON of a site has a "step", which is "loop", "call", or one of the kinds in `runtime.nans.Event`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from adnb.compiler.backend.code import string
from adnb.compiler.backend.tools.scopes import ScopedStatements
from adnb.compiler.ir.names import Derived, Iteration
from adnb.compiler.ir.operations import (
    Accumulate,
    Algebra,
    Alloc,
    Block,
    Call,
    Check,
    Extern,
    Load,
    Loop,
    Op,
    Prim,
    PythonCall,
    Store,
    walk,
)
from adnb.compiler.ir.rewriter import fresh
from adnb.compiler.ir.values import Const, Ordinary, Value
from adnb.language.source import Site
from adnb.language.types import Scalar


@dataclass(eq=False)
class _Constant(Op):
    """Its operand, an infinity or a NaN in the source, with a tag."""


@dataclass(eq=False)
class _Note(Op):
    """Sets a field of the innermost scope to its operand."""

    field: str


class TaggingStatements(ScopedStatements):
    def _prepare(self) -> None:
        """Sums stay as they are written, and no product is fused, so that each operation has a result to look at."""
        self.code.fusable = set()
        self.code.skip_optimisation()  # It would take the C compiler far longer than the few calls do.
        self._variables: dict[Op, str] = {}
        ops = walk(self.body)
        self._site = next((op.site for op in ops if op.site), None)
        _tag_constants(self.body, self._site)
        for op in ops:
            for block in op.blocks:
                _tag_constants(block, op.site)
            if isinstance(op, Alloc):  # Stale memory could hold a NaN in one run and not in the next.
                op.zeroed = True
            if isinstance(op, Loop):
                self._variables[op] = _note_indices(op)

    def _op(self, op: Op, product: Prim | None) -> None:
        code = self.code
        match op:
            case Loop() | Call():
                step = "loop" if isinstance(op, Loop) else "call"
                with self._scope(code.site(op.site, step=step, variable=self._variables.get(op, ""))):
                    super()._op(op, product)
            case _Note(field):
                code.line(f"INNERMOST.{field} = {code.name(op.args[0])};")
            case _Constant():
                code.define(op.result, code.name(op.args[0]))
                self._tag(op.result, op.site, "constant", "", [])
            case Load() if _is_float(op.result):
                super()._op(op, product)
                name = op.buffer.name
                self._tag(op.result, op.site, "read", "" if isinstance(name, Derived) else name, op.indices)
            case Accumulate() if _is_float(op.value):
                old, new = fresh([op.value] * 2)
                self._op(Load(args=op.args[:-1], results=[old], site=op.site), None)
                self._op(Prim("add", args=[old, op.value], results=[new], site=op.site), None)
                self._op(Store(args=[*op.args[:-1], new], site=op.site), None)
            case Prim(name) | Extern(symbol=name) if name != "select":
                super()._op(self._untagged(op), product)
                if op.results and _is_float(op.result):
                    self._tag(op.result, op.site, "operation", name, op.args)
            case Algebra(name) | PythonCall(path=name):
                self._routine(op, name)
            case Check():
                super()._op(self._untagged(op), product)
            case _:
                super()._op(op, product)

    def _unpack(self, values: Sequence[Value], array: str, start: int = 0) -> int:
        end = super()._unpack(values, array, start)
        for value in filter(_is_float, values) if values is self.body.params else ():
            self._tag(value, self._site and Site(self._site.frames[0].definition, 0), "read", value.name, [])
        return end

    def _untagged(self, op: Op) -> Op:
        args = list(op.args)
        for k, arg in enumerate(args):
            if _is_float(arg) and not isinstance(arg, Const):
                args[k] = Value(arg.type)
                self.code.define(args[k], self.code.name(arg))
                self.code.line(f"UNTAG({self.code.name(args[k])});")
        return replace(op, args=args)

    def _event(self, site: Site | None, step: str, name: str, operands: list[Value]) -> str:
        is_derivative = site is not None and site.purpose in ("derivative", "reverse")
        return self.code.site(site, operands, step=step, name=name, is_derivative=is_derivative)

    def _tag(self, value: Value, site: Site | None, step: str, name: str, operands: list[Value]) -> None:
        code, result, event = self.code, self.code.name(value), self._event(site, step, name, operands)
        # What is read has a tag already, unless it comes from outside.
        test = f"IS_NOT_FINITE({result})" + f" && is_untagged({result})" * (step == "read")
        listed = f"{len(operands)}, (f64[]){{{', '.join(map(code.name, operands)) or 0}}}"
        code.line(f"if ({test}) {result} = {self._tools}->tag(t, {event}, {result}, {listed});")

    def _routine(self, op: Algebra | PythonCall, name: str) -> None:
        code, words, leaves = self.code, self.code.unique("operands"), string(self._leaves(op.args))
        self._declare_words(words, op.args)
        code.line(f"{self._tools}->untag_operands(t, {leaves}, {words});")
        super()._op(self._untagged(op), None)
        event, outputs = self._event(op.site, "routine", name, []), op.outputs if isinstance(op, PythonCall) else 1
        code.line(f"{self._tools}->tag_outputs(t, {event}, {leaves}, {words}, {outputs});")


def _is_float(value: Value) -> bool:
    return isinstance(value.type, Scalar) and value.type.kind == "float"


def _tag_constants(block: Block, site: Site | None) -> None:
    ops: list[Op] = []

    def tagged(value: Value, site: Site | None) -> Value:
        if not isinstance(value, Const) or isinstance(value, Ordinary) or math.isfinite(value.value):
            return value
        ops.append(op := _Constant(args=[value], site=site))
        op.results = [Value(value.type, op=op)]
        return op.result

    for op in block.ops:
        if not isinstance(op, Prim) or _is_float(op.result):
            op.args = [tagged(arg, op.site) for arg in op.args]
        ops.append(op)
    block.yields = [tagged(value, site) for value in block.yields]
    block.ops = ops


def _note_indices(loop: Loop) -> str:
    """Gives the name of the first int that the body assigns, which in a `for` over a `range` is its variable."""
    ops: list[Op] = [_Note("index", args=[loop.index])]
    variable = ""
    for op in loop.body.ops:
        ops.append(op)
        if isinstance(op, Prim) and op.result.scalar.kind == "int" and (name := op.result.name):
            if isinstance(name, Iteration):
                ops.append(_Note("index", args=op.results))
            elif not variable:
                ops.append(_Note("variable", args=op.results))
                variable = name
    loop.body.ops = ops
    return variable

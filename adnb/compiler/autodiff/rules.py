"""Calls of the user's own rules, which have the signatures of `fwd_diff(f)` and `rev_diff(f)`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeVar

from adnb.compiler.analysis.activity import is_float
from adnb.compiler.autodiff.buffers import as_type_of, private_copy, zeros_like
from adnb.compiler.autodiff.library import Library, Mode
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.operations import Call, Function, Op, Value
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import holds_references
from adnb.language.errors import Finding, Refusal
from adnb.language.layout import Buffer
from adnb.language.recipes import Quiet, Recipe, artefact_name
from adnb.language.signatures import Parameter, Signature

Item = TypeVar("Item")
_UNWRITTEN = -1.2345678901234567e-37


def by_parameter(signature: Signature, items: Sequence[Item]) -> Iterator[tuple[Parameter, list[Item]]]:
    """Deals out one item for each leaf."""
    remaining = iter(items)
    return ((parameter, list(islice(remaining, len(parameter.leaves)))) for parameter in signature.parameters)


def _rule(library: Library, callee: Recipe, mode: Mode) -> Recipe:
    rule = library.rule(callee, mode)
    assert rule is not None
    return rule


def check_expressible(library: Library, recipe: Recipe) -> None:
    """A reverse rule sees only the inputs and the adjoints of the outputs, so they must say it all."""
    signature, summary = library.signature(recipe), library.summary(recipe)
    for parameter, positions in by_parameter(signature, range(len(library.body(recipe).body.params))):
        problem = None
        if parameter.mode != "out" and not summary.writes.isdisjoint(positions):
            problem = f"writes its input `{parameter.name}`", "write to a copy, or to a separate `Out`"
        elif parameter.mode == "out" and not (summary.reads | summary.adds).isdisjoint(positions):
            problem = f"reads its output `{parameter.name}`", "work in a local, and store it to the `Out` at the end"
        if problem:
            message = f"a reverse rule cannot express `{artefact_name(recipe)}`, because that {problem[0]}"
            raise Refusal([Finding(message, library.site(_rule(library, recipe, "rev")), problem[1])])


def refuse_if_returns_argument(library: Library, call: Call) -> None:
    """For a result that is written later. The rule gives it a shadow of its own, and a write clears only one."""
    if library.summary(call.callee).keeps:
        name = artefact_name(call.callee)
        message = f"`{name}` may return its argument, which is written later; its reverse rule cannot express that"
        raise Refusal([Finding(message, call.site or library.site(call.callee), f"make `{name}` return a `.copy()`")])


def call_forward_rule(
    b: Builder, library: Library, call: Call, args: list[Value], tangents: list[Value | None]
) -> list[Value]:
    """Gives the results, and then the tangents of the float ones."""
    paired: list[Value] = []
    for arg, tangent in zip(args, tangents, strict=True):
        paired += [arg, tangent or zeros_like(b, arg)] if is_float(arg) else [arg]
    types = [result.type for result in call.results for _ in range(1 + is_float(result))]
    given = iter(b.call(_rule(library, call.callee, "fwd"), paired, types))
    pairs = [list(islice(given, 1 + is_float(result))) for result in call.results]
    return [pair[0] for pair in pairs] + [pair[1] for pair in pairs if len(pair) > 1]


def call_reverse_rule(
    b: Builder, library: Library, callee: Recipe, args: list[Value], shadows: list[Value | None], seeds: list[Value]
) -> list[Value | None]:
    """Adds to the shadows of buffer inputs, and gives the adjoint of each scalar one. `seeds` are for the results."""
    rule, signature = _rule(library, callee, "rev"), library.signature(callee)
    wanted = iter(param.type for param in library.body(rule).body.params)
    written = library.summary(rule).writes
    passed: list[Value] = []
    cells: list[Value | None] = []

    def read_only(value: Value) -> None:
        passed.append(as_type_of(b, private_copy(b, value) if len(passed) in written else value, next(wanted)))

    for parameter, leaves in by_parameter(signature, list(zip(args, shadows, strict=True))):
        if signature.simd and parameter is signature.parameters[-1]:
            read_only(args[-1])
            cells.append(None)
            continue
        for arg, shadow in leaves:
            read_only((shadow or zeros_like(b, arg)) if parameter.mode == "out" else arg)
        for arg, shadow in leaves:
            if parameter.mode != "out":
                passed.append(as_type_of(b, shadow or zeros_like(b, arg), next(wanted)))
            cells.append(passed[-1] if parameter.mode != "out" and not isinstance(arg.type, Buffer) else None)
    for seed in seeds:
        read_only(seed)
    b.call(rule, passed, [])
    return [cell and b.load(cell) for cell in cells]


def isolate_outputs(function: Function, library: Library) -> Function:
    """Has each function with a reverse rule write fresh memory, from which the cells that it wrote are then copied.

    The rule is thus given the adjoints of just those cells, and the others keep theirs.
    """
    return _Isolator(library).function(function)


class _Isolator(Rewriter):
    def __init__(self, library: Library) -> None:
        super().__init__()
        self.library = library

    def op(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, Call) or op.inert or self.library.rule(op.callee, "rev") is None:
            return super().op(op)
        args, outputs = self.values(op.args), []
        for parameter, positions in by_parameter(self.library.signature(op.callee), range(len(args))):
            for k in positions:
                if parameter.mode == "out" and is_float(args[k]) and not holds_references(args[k].type):
                    outputs.append((args[k], self._unwritten_like(args[k])))
                    args[k] = outputs[-1][1]
        results = self.copy(op, args)
        given = self.values(op.args)
        plain = [x for x in given if isinstance(x.type, Buffer) and not holds_references(x.type)]
        pairs = [(x, y) for k, x in enumerate(plain) for y in plain[:k] if any(out in (x, y) for out, _ in outputs)]
        shared = self.b.prim("not", self.b.all(self.b.apart(x, y) for x, y in pairs))
        self.b.branch(shared, lambda: self._confirm_in_place(op, given, outputs))
        for output, written in outputs:
            self._copy_written(output, written)
        return results

    def _confirm_in_place(self, call: Call, args: list[Value], outputs: list[tuple[Value, Value]]) -> None:
        """Arguments that overlap are fine for a rule only if the function then writes what it would have anyway."""
        b = self.b
        b.emit(
            replace(call, callee=Quiet(call.callee), args=args, inert=True), [result.type for result in call.results]
        )
        name = artefact_name(call.callee)
        text = f"`{name}` gives another result because its arguments overlap, which its rule cannot express"

        def same(output: Value, written: Value, at: list[Value]) -> None:
            expected = b.load(written, at)
            excused = b.prim("or", b.prim("eq", expected, _UNWRITTEN), b.prim("ne", expected, expected))
            b.check(b.prim("or", excused, b.prim("eq", expected, b.load(output, at))), "ValueError", text)

        for output, written in outputs:
            b.each_cell(b.shape(output), partial(same, output, written))

    def _unwritten_like(self, output: Value) -> Value:
        b, element = self.b, output.buffer.element
        fresh = b.alloc(element, b.shape(output), zeroed=False)
        b.each_cell(b.shape(output), lambda at: b.store(fresh, at, constant(element, _UNWRITTEN)))
        return fresh

    def _copy_written(self, output: Value, written: Value) -> None:
        b = self.b

        def cell(at: list[Value]) -> None:
            value = b.load(written, at)
            b.branch(b.prim("ne", value, _UNWRITTEN), lambda: b.store(output, at, value))

        b.each_cell(b.shape(output), cell)

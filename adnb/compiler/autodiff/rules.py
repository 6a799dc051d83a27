"""Calls of the user's own rules, which have the signatures of `fwd_diff(f)` and `rev_diff(f)`, and of transposes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import islice
from typing import NamedTuple, TypeVar

from adnb.compiler.autodiff.buffers import add_into, as_type_of, private_copy, zeros_like
from adnb.compiler.autodiff.library import Library, Mode
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.operations import Call, Function, Op
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import holds_references
from adnb.compiler.ir.values import FALSE, Value, is_float
from adnb.language.errors import Finding, Refusal
from adnb.language.layout import Buffer
from adnb.language.recipes import Quiet, Recipe, artefact_name
from adnb.language.signatures import Parameter, Signature
from adnb.language.types import BOOL

Item = TypeVar("Item")


def by_parameter(signature: Signature, items: Sequence[Item]) -> Iterator[tuple[Parameter, list[Item]]]:
    """Deals out one item for each leaf."""
    remaining = iter(items)
    return ((parameter, list(islice(remaining, len(parameter.leaves)))) for parameter in signature.parameters)


def _rule(library: Library, callee: Recipe, mode: Mode) -> Recipe:
    rule = library.rule(callee, mode)
    assert rule is not None
    return rule


def _linear_leaves(library: Library, callee: Recipe) -> range:
    return range(len(library.signature(callee).parameters[0].leaves))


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
    if library.transpose(call.callee):
        kinds, linear = [result.type for result in call.results], _linear_leaves(library, call.callee)
        slopes = [(tangents[k] or zeros_like(b, arg)) if k in linear else arg for k, arg in enumerate(args)]
        return b.call(call.callee, args, kinds) + b.call(call.callee, slopes, kinds)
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
    if transpose := library.transpose(callee):
        adjoints = b.call(transpose, [*seeds, *args], [args[k].type for k in _linear_leaves(library, callee)])
        for shadow, adjoint in zip(shadows, adjoints, strict=False):
            if shadow:
                add_into(b, shadow, adjoint)
        return [None] * len(args)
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

    The rule is thus given the adjoints of just those cells, and the others keep theirs. The fresh memory starts as NaN,
    so a cell that holds a number afterwards was written. If any still holds NaN, the function is run again on zeros:
    it never reads its outputs, so the cells that it left alone are those that are NaN in the first run only.
    """
    return _Isolator(library).function(function)


class _Output(NamedTuple):
    position: int
    target: Value
    fresh: Value
    unwritten: Value
    """A bool for each cell."""


class _Isolator(Rewriter):
    def __init__(self, library: Library) -> None:
        super().__init__()
        self.library = library

    def op(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, Call) or op.inert or self.library.rule(op.callee, "rev") is None:
            return super().op(op)
        b, given = self.b, self.values(op.args)
        outputs = [
            _Output(k, given[k], self._filled_like(given[k], math.nan), b.alloc(BOOL, b.shape(given[k])))
            for parameter, positions in by_parameter(self.library.signature(op.callee), range(len(given)))
            for k in positions
            if parameter.mode == "out" and is_float(given[k]) and not holds_references(given[k].type)
        ]
        if not outputs:
            return super().op(op)
        fresh = {output.position: output.fresh for output in outputs}
        args = [fresh.get(k, arg) for k, arg in enumerate(given)]
        # A second run must not write the other `Out`s again, nor see an input that the first changed through them.
        others = {given[k].buffer.element for k in self.library.summary(op.callee).writes if k not in fresh}
        spares = [private_copy(b, x) if isinstance(x.type, Buffer) and x.type.element in others else x for x in args]
        results = self.copy(op, args)

        ambiguous = reduce(partial(b.prim, "or"), [self._holds_nan(output.fresh, []) for output in outputs])
        b.branch(ambiguous, lambda: self._find_unwritten(op, spares, outputs))
        plain = [x for x in given if isinstance(x.type, Buffer) and not holds_references(x.type)]
        pairs = [(x, y) for k, x in enumerate(plain) for y in plain[:k] if any(o.target in (x, y) for o in outputs)]
        shared = b.prim("not", b.all(b.apart(x, y) for x, y in pairs))
        b.branch(shared, lambda: self._confirm_in_place(op, given, outputs))
        self._each_cell(outputs, self._copy_if_written)
        return results

    def _filled_like(self, model: Value, number: float) -> Value:
        b, element = self.b, model.buffer.element
        buffer = b.alloc(element, b.shape(model), zeroed=False)
        b.each_cell(b.shape(model), lambda at: b.store(buffer, at, constant(element, number)))
        return buffer

    def _each_cell(self, outputs: list[_Output], body: Callable[[_Output, list[Value]], None]) -> None:
        for output in outputs:
            self.b.each_cell(self.b.shape(output.target), partial(body, output))

    def _holds_nan(self, buffer: Value, at: list[Value]) -> Value:
        """Whether any cell whose indices start with `at` does."""
        b = self.b
        if len(at) == buffer.buffer.rank:
            value = b.load(buffer, at)
            return b.prim("ne", value, value)

        def step(k: Value, found: Value) -> list[Value]:
            return [b.prim("or", found, self._holds_nan(buffer, [*at, k]))]

        return b.repeat(b.dim(buffer, len(at)), [FALSE], step)[0]

    def _run_again(self, call: Call, args: list[Value]) -> None:
        again = replace(call, callee=Quiet(call.callee), args=args, inert=True)
        self.b.emit(again, [result.type for result in call.results])

    def _find_unwritten(self, call: Call, args: list[Value], outputs: list[_Output]) -> None:
        b = self.b
        zeros = {output.position: zeros_like(b, output.target) for output in outputs}
        self._run_again(call, [zeros.get(k, arg) for k, arg in enumerate(args)])

        def compare(output: _Output, at: list[Value]) -> None:
            first, second = (self._holds_nan(buffer, at) for buffer in (output.fresh, zeros[output.position]))
            b.store(output.unwritten, at, b.prim("and", first, b.prim("not", second)))

        self._each_cell(outputs, compare)

    def _confirm_in_place(self, call: Call, args: list[Value], outputs: list[_Output]) -> None:
        """Arguments that overlap are fine for a rule only if the function then writes what it would have anyway."""
        b, name = self.b, artefact_name(call.callee)
        text = f"`{name}` gives another result because its arguments overlap, which its rule cannot express"
        self._run_again(call, args)

        def compare(output: _Output, at: list[Value]) -> None:
            same = b.prim("eq", b.load(output.fresh, at), b.load(output.target, at))
            b.check(b.prim("or", same, self._holds_nan(output.fresh, at)), "ValueError", text)

        self._each_cell(outputs, compare)

    def _copy_if_written(self, output: _Output, at: list[Value]) -> None:
        b = self.b
        written = b.prim("not", b.load(output.unwritten, at))
        b.branch(written, lambda: b.store(output.target, at, b.load(output.fresh, at)))

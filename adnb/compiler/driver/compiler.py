"""The compiler as the build sees it: from a request to C, and what calling that C needs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from adnb.compiler.analysis.activity import Activity
from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.contraction import fusable_products
from adnb.compiler.analysis.remarks import Remark, describe_loops
from adnb.compiler.autodiff.rules import by_parameter
from adnb.compiler.autodiff.trace_report import describe_plan
from adnb.compiler.backend.artefact import filled, whole_unit, write_artefact
from adnb.compiler.backend.code import Code
from adnb.compiler.backend.pieces import Listing, Pieces
from adnb.compiler.backend.tools import writer_for
from adnb.compiler.driver.call_attributes import (
    can_run_twice,
    exclusive,
    may_assume_unstretched,
    may_outgrow_budget,
    writes,
)
from adnb.compiler.driver.call_graph import Functions, both_halves
from adnb.compiler.driver.links import Links
from adnb.compiler.driver.pipeline import SPECULATION, Pipeline
from adnb.compiler.driver.result_shapes import Lengths, result_shapes
from adnb.compiler.driver.scratch_axes import scratch_axes
from adnb.compiler.driver.templates import numbers_for, template_of
from adnb.compiler.frontend.program import Program
from adnb.compiler.ir import printer
from adnb.compiler.ir.operations import ASSUMED_INDEX, Algebra, Check, Op, walk
from adnb.compiler.ir.values import NumberLog, Value, logging_numbers
from adnb.language.diagnostics import locate
from adnb.language.errors import Finding
from adnb.language.recipes import (
    STRETCHED,
    Axis,
    Half,
    Recipe,
    Request,
    Transform,
    Written,
    budgeted,
    with_written,
    written,
)
from adnb.language.source import Site
from adnb.language.target import CallAttributes, Taker, Target, Translation
from adnb.language.types import short_name

STAGES = ("normal", "loops", "trace", "reverse", "c")


_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _logged(
    method: Callable[Concatenate[Compiler, _Arguments], _Result],
) -> Callable[Concatenate[Compiler, _Arguments], _Result]:
    """Every public method needs this, since a later translation may use the IR that it leaves."""

    @wraps(method)
    def logged(self: Compiler, /, *args: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        with logging_numbers(self._numbers):
            return method(self, *args, **keywords)

    return logged


class Compiler:
    def __init__(self, program: Program, target: Target, verify: bool, disabled: Collection[str] = ()) -> None:
        self._program = program
        self._target = target
        self._pipeline = Pipeline(verify, disabled)
        self._functions = Functions(program, target, self._pipeline)
        self._numbers = NumberLog()

    @_logged
    def warnings(self, recipe: Recipe) -> list[Finding]:
        """Runs the differentiability check on every derivative that a function is or calls."""
        if self._has_nothing_to_report(recipe):
            return []
        self._functions.summary(recipe := self._speculating(recipe))
        return list(
            dict.fromkeys(finding for entry in self._functions.reach(recipe) for finding in entry.notes.warnings)
        )

    def _has_nothing_to_report(self, recipe: Recipe) -> bool:
        """A quick test that spares differentiating a transform before its call has chosen the lengths.

        It holds if every operation has a derivative, no float is truncated, and each of `wrt` reaches an output.
        """
        if not (isinstance(recipe, Transform) and recipe.wrt and isinstance(recipe.of, Written)):
            return False
        functions = self._functions
        functions.summary(recipe.of)
        entries = functions.reach(recipe.of)
        called = [recipe.of, *(callee for entry in entries for callee in entry.callees)]
        if any(not isinstance(each, Written) or functions.is_opaque(each) for each in called):
            return False
        if any(self._program.truncations(each) for each in called if isinstance(each, Written)):
            return False
        body = functions.inlined(recipe.of).body
        parameters = list(by_parameter(functions.signature(recipe.of), body.params))
        outputs = body.yields[:1]
        if recipe.kind in ("jvp", "vjp", "jacobian", "jacobian_columns", "jacobian_rows", "jacobian_paths"):
            outputs = body.yields + [value for p, own in parameters if p.mode == "out" for value in own]
        activity = Activity(body, Aliases(body, functions.summary), body.params, outputs)
        return all(any(map(activity.is_useful, parameters[position][1])) for position in recipe.wrt)

    @_logged
    def scratch_axes(self, recipe: Written) -> tuple[Axis, ...]:
        return scratch_axes(self._functions, recipe)

    def _speculating(self, recipe: Recipe) -> Recipe:
        """The recipe, with `Written.unstretched` if that is safe."""
        if not may_assume_unstretched(self._functions, recipe):
            return recipe
        unstretched = with_written(recipe, unstretched=True)
        # A custom rule may print though the function does not.
        return recipe if self._functions.summary(unstretched).has_output else unstretched

    def _recipe(self, request: Request) -> Recipe:
        return request.recipe if request.stretched else self._speculating(request.recipe)

    def _optimised(self, recipe: Recipe, strides: tuple[int, ...], aliased: bool) -> Context:
        self._pipeline.optimise(context := self._functions.context(recipe, aliased, True, strides))
        return context

    @_logged
    def translate(self, request: Request, take: Taker, is_used: Callable[[Written], bool]) -> Translation:
        """`take` is given each piece as soon as it is written. `is_used` rules out functions of other artefacts."""
        pieces = Pieces(take)
        ties, links, libraries, attributes = self._written(request, pieces)
        sources = {recipe: source for recipe, source in self._functions.sources.items() if is_used(recipe)}
        with logging_numbers(None):
            template = template_of(sources, self._numbers, ties, pieces.holes, pieces.symbols)
            return Translation(whole_unit(ties, pieces.holes), links, libraries, attributes, template)

    @_logged
    def refilled(self, request: Request, earlier: Translation) -> Translation | None:
        """What `translate` would give, if that differs from an earlier result only by numbers that no pass read."""
        with logging_numbers(None):
            if (numbers := numbers_for(earlier.template, self._functions.source)) is None:
                return None
            found = replace(earlier, ties=whole_unit(earlier.template.ties, numbers))
        if self._pipeline.verifying:
            expected = self.translate(request, lambda piece: None, lambda recipe: False)
            assert found == replace(expected, template=found.template), "the passes would have written other C"
        return found

    def _written(
        self, request: Request, pieces: Pieces
    ) -> tuple[str, tuple[Request, ...], tuple[str, ...], CallAttributes]:
        """The fields of a `Translation`, but with holes in the first and without the last."""
        recipe, functions = self._recipe(request), []
        capped = may_outgrow_budget(self._functions, recipe)
        if capped and self._functions.summary(recipe).has_output:  # It cannot be stopped and started again.
            recipe, capped = budgeted(recipe), False
        recipes = both_halves(recipe) if isinstance(recipe, Half) else [recipe]
        strides: dict[Value, int] = {}
        links = Links(self._functions, recipe, request.guarded)
        fusable: set[Op] = set()
        remarks: list[Remark] = []
        for each in recipes:
            given = request.strides * (len(self._functions.body(each).body.params) if isinstance(each, Half) else 1)
            context = self._optimised(each, given, request.aliased)
            function, aliases = context.function, context.aliases
            functions.append(function)
            strides |= context.strides
            remarks += context.remarks
            fusable |= fusable_products(function.body, aliases)
            can_retry = not request.guarded and can_run_twice(self._functions, each)
            speculative = can_retry and self._pipeline.run(context, [SPECULATION])
            links.add(context)
        reached = [entry for each in recipes for entry in self._functions.reach(each)]
        recursive = any(entry.recursive for entry in reached)
        bodies = [entry.function for entry in reached] if links.calls else functions
        algebra = any(isinstance(op, Algebra) for function in bodies for op in walk(function.body))
        code = Code(self._target, strides, fusable, pieces)
        ties = write_artefact(code, functions, links.calls, recursive, writer_for(request.tool, remarks))
        libraries, bound = tuple(dict.fromkeys(library for library, *_ in code.externs)), tuple(code.bound)
        written_to, unshared = writes(self._functions, recipe), exclusive(self._functions, recipe)
        ops = (op for function in functions for op in walk(function.body))
        unstretched = any(isinstance(op, Check) and op.error in (STRETCHED, ASSUMED_INDEX) for op in ops)
        speculative, unstretched = speculative or links.speculative, unstretched or links.unstretched
        attributes = CallAttributes(written_to, unshared, recursive, capped, algebra, speculative, unstretched, bound)
        return ties, tuple(replace(link, tool=request.tool) for link in links.requests), libraries, attributes

    @_logged
    def result_shapes(self, recipe: Recipe, shapes: Sequence[Lengths], known: Sequence[float | None]) -> list[Lengths]:
        return result_shapes(lambda each: self._functions.body(each).body, recipe, shapes, known)

    def _line(self, site: Site | None) -> str:
        if site is None:
            return "no line"
        return f"line {locate(site, self._program.definitions)[1]} of `{short_name(site.definition)}`"

    @_logged
    def show(self, request: Request, stage: str) -> str:
        if stage == "normal":
            return printer.show(self._functions.body(written(request.recipe)))
        recipe = self._recipe(request)
        if stage == "loops":
            return describe_loops(self._optimised(recipe, request.strides, request.aliased).remarks, self._line)
        if stage == "c":
            ties = self._written(request, listing := Listing())[0]
            return filled(ties, listing.holes)
        if not any(entry.notes.plans for entry in self._functions.reach(recipe)):
            recipe = Transform("rev_diff", request.recipe)
        if stage == "reverse":
            return printer.show(self._functions.cleaned(recipe, request.aliased, final=True))
        plans = {id(plan): plan for entry in self._functions.reach(recipe) for plan in entry.notes.plans}
        return "\n\n".join(describe_plan(plan, self._line) for plan in plans.values())

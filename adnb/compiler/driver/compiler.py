"""The compiler as the build sees it: from a request to C, and what calling that C needs."""

from __future__ import annotations

import sys
from collections.abc import Collection, Sequence
from dataclasses import replace

from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.contraction import fusable_products
from adnb.compiler.analysis.remarks import describe_loops
from adnb.compiler.autodiff.trace_report import describe_plan
from adnb.compiler.backend.artefact import PROGRAM_STARTS, write_artefact
from adnb.compiler.driver.call_attributes import can_run_twice, exclusive, may_outgrow_budget, writes
from adnb.compiler.driver.call_graph import Functions, both_halves
from adnb.compiler.driver.pipeline import SPECULATION, Pipeline
from adnb.compiler.driver.result_shapes import Lengths, result_shapes
from adnb.compiler.frontend.program import Program
from adnb.compiler.ir import printer
from adnb.compiler.ir.operations import Algebra, Call, Op, Value, walk
from adnb.compiler.ir.strides import UNKNOWN
from adnb.language.diagnostics import locate
from adnb.language.errors import Finding
from adnb.language.layout import Buffer
from adnb.language.recipes import Half, Recipe, Request, Transform, budgeted, written
from adnb.language.source import Site
from adnb.language.target import CallAttributes, Target, Translation

STAGES = ("normal", "loops", "trace", "reverse", "c")
# Passes recurse once for each level of nesting, which the front end and the inliner bound.
_PYTHON_FRAMES = 10_000


class Compiler:
    def __init__(self, program: Program, target: Target, verify: bool, disabled: Collection[str] = ()) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_FRAMES))
        self._program = program
        self._target = target
        self._pipeline = Pipeline(verify, disabled)
        self._functions = Functions(program, target, self._pipeline)

    def warnings(self, recipe: Recipe) -> list[Finding]:
        """Runs the differentiability check on every derivative that a function is or calls."""
        self._functions.summary(recipe)
        return list(
            dict.fromkeys(finding for entry in self._functions.reach(recipe) for finding in entry.notes.warnings)
        )

    def _optimised(self, recipe: Recipe, strides: tuple[int, ...], aliased: bool) -> Context:
        self._pipeline.optimise(context := self._functions.context(recipe, aliased, True, strides))
        return context

    def translate(self, request: Request) -> Translation:
        recipe, functions = request.recipe, []
        capped = may_outgrow_budget(self._functions, recipe)
        if capped and self._functions.summary(recipe).has_output:  # It cannot be stopped and started again.
            recipe, capped = budgeted(recipe), False
        recipes = both_halves(recipe) if isinstance(recipe, Half) else [recipe]
        strides: dict[Value, int] = {}
        links: dict[Request, int] = {}
        calls: dict[Call, int] = {}
        fusable: set[Op] = set()
        for each in recipes:
            given = request.strides * (len(self._functions.body(each).body.params) if isinstance(each, Half) else 1)
            context = self._optimised(each, given, request.aliased)
            function, aliases = context.function, context.aliases
            functions.append(function)
            strides |= context.strides
            fusable |= fusable_products(function.body, aliases)
            can_retry = not request.guarded and can_run_twice(self._functions, each)
            speculative = can_retry and self._pipeline.run(context, [SPECULATION])
            for op in walk(function.body):
                if isinstance(op, Call):
                    calls[op] = links.setdefault(_callee_request(op, strides, aliases), len(links))
        reached = [entry for each in recipes for entry in self._functions.reach(each)]
        recursive = any(entry.recursive for entry in reached)
        bodies = [entry.function for entry in reached] if links else functions
        algebra = any(isinstance(op, Algebra) for function in bodies for op in walk(function.body))
        declarations, texts, libraries = write_artefact(functions, strides, calls, fusable, recursive, self._target)
        written_to, unshared = writes(self._functions, recipe), exclusive(self._functions, recipe)
        attributes = CallAttributes(written_to, unshared, recursive, capped, algebra, speculative)
        return Translation(declarations, texts, tuple(links), libraries, attributes)

    def result_shapes(self, recipe: Recipe, shapes: Sequence[Lengths], known: Sequence[float | None]) -> list[Lengths]:
        return result_shapes(lambda each: self._functions.body(each).body, recipe, shapes, known)

    def _line(self, site: Site | None) -> str:
        if site is None:
            return "no line"
        return f"line {locate(site, self._program.definitions)[1]} of `{site.definition}`"

    def show(self, request: Request, stage: str) -> str:
        recipe = request.recipe
        if stage == "normal":
            return printer.show(self._functions.body(written(recipe)))
        if stage == "loops":
            return describe_loops(self._optimised(recipe, request.strides, request.aliased).remarks, self._line)
        if stage == "c":
            c = self.translate(request)
            return "\n\n".join([c.declarations.partition(PROGRAM_STARTS)[2], *c.functions]).strip()
        if not any(entry.notes.plans for entry in self._functions.reach(recipe)):
            recipe = Transform("rev_diff", recipe)
        if stage == "reverse":
            return printer.show(self._functions.cleaned(recipe, request.aliased, final=True))
        plans = {id(plan): plan for entry in self._functions.reach(recipe) for plan in entry.notes.plans}
        return "\n\n".join(describe_plan(plan, self._line) for plan in plans.values())


def _callee_request(call: Call, strides: dict[Value, int], aliases: Aliases) -> Request:
    own = tuple(
        strides.get(arg, UNKNOWN) if isinstance(arg.type, Buffer) and arg.type.rank else UNKNOWN for arg in call.args
    )
    if not isinstance(call.callee, Half):
        return Request(call.callee, own, aliases.args_overlap(call), guarded=isinstance(call.callee, Transform))
    # The halves share an artefact but not their parameters, so one step stands for all of them.
    contiguous = all(step == 1 for step, arg in zip(own, call.args, strict=True) if getattr(arg.type, "rank", 0))
    aliased = call.callee.aliased or aliases.args_overlap(call)
    return Request(replace(call.callee, backward=False), (int(contiguous),), aliased)

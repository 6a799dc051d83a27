"""The interface to the compiler. It imports the passes on first use, and turns their exceptions into public ones."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from adnb.incremental.graph import Graph, roots
from adnb.incremental.keys import disabled_passes
from adnb.incremental.manifests import Description
from adnb.language.diagnostics import compile_error
from adnb.language.errors import BUG_ADVICE, CompileError, Finding, InternalError, Refusal, ToolchainError
from adnb.language.recipes import Axis, Recipe, Request, Tool, Transform, Written, artefact_name, written
from adnb.language.signatures import Signature, TransformError
from adnb.language.target import Taker, Target, Translation
from adnb.language.types import Callable, Type
from adnb.toolchain.machine import current_machine

if TYPE_CHECKING:
    from adnb.compiler.driver.compiler import Compiler
    from adnb.compiler.driver.result_shapes import Lengths


class _Memos:
    """The objects in which the passes remember their results."""

    def __init__(self, graph: Graph) -> None:
        from adnb.compiler.frontend.program import Program

        self.program = Program(graph.definitions)
        self._graph = graph
        self._compilers: dict[tuple[Graph, Target, tuple[str, ...]], Compiler] = {}

    def compiler(self, recipe: Recipe, tool: Tool = "") -> Compiler:
        """A compiler that sees only the definitions that the recipe's cache key covers."""
        from adnb.compiler.driver.compiler import Compiler
        from adnb.compiler.frontend.program import Program

        graph, target = self._graph.seen_by(recipe), current_machine().target
        # Without the optimiser, each operation stays at its own line and in its own loops.
        verify, disabled = bool(os.environ.get("ADNB_VERIFY")), ("all",) if tool == "find_nan" else disabled_passes()
        if (graph, target, disabled) not in self._compilers:
            program = self.program if graph is self._graph else Program(graph.definitions)
            self._compilers[graph, target, disabled] = Compiler(program, target, verify, disabled)
        return self._compilers[graph, target, disabled]


class Passes:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._memos: _Memos | None = None

    def check(self, names: Sequence[str]) -> list[Description]:
        """Raises one `CompileError` for all the mistakes in `names`."""
        with self._running(f"checking {', '.join(names[:5])}") as memos:
            memos.program.check(names)
            descriptions, findings = [], list[Finding]()
            for name in names:
                try:
                    descriptions.append(self._describe_name(memos, name))
                except Refusal as refusal:
                    findings += refusal.findings
            if findings:
                raise Refusal(findings)
            return descriptions

    def describe(self, recipe: Recipe) -> Description:
        with self._running(f"checking {artefact_name(recipe)}") as memos:
            return self._describe_recipe(memos, recipe)

    def arguments_for(self, function: Written, exact: tuple[Type, ...] | None) -> tuple[Type, ...] | None:
        from adnb.compiler.frontend.narrowing import arguments_for

        with self._running(f"checking {artefact_name(function)}") as memos:
            return arguments_for(memos.program, function, exact)

    def constant(self, name: str) -> object:
        with self._running(f"evaluating {name}") as memos:
            return memos.program.constant(name)

    def translate(self, request: Request, take: Taker) -> Translation:
        with self._running(f"compiling {artefact_name(request.recipe)}") as memos:
            reached = self._graph.reach(roots(request.recipe))
            compiler = memos.compiler(request.recipe, request.tool)
            return compiler.translate(request, take, lambda each: reached.issuperset(roots(each)))

    def refilled(self, request: Request, earlier: Translation) -> Translation | None:
        # A template may name a function for arguments that only another artefact gave it, and that it now refuses.
        with suppress(CompileError), self._running(f"compiling {artefact_name(request.recipe)}") as memos:
            return memos.compiler(request.recipe, request.tool).refilled(request, earlier)
        return None

    def scratch_axes(self, recipe: Written) -> tuple[Axis, ...]:
        with self._running(f"checking {recipe.name}") as memos:
            return memos.compiler(recipe).scratch_axes(recipe)

    def result_shapes(self, recipe: Recipe, shapes: Sequence[Lengths], known: Sequence[float | None]) -> list[Lengths]:
        with self._running(f"finding the shapes of {artefact_name(recipe)}") as memos:
            return memos.compiler(recipe).result_shapes(recipe, shapes, known)

    def show(self, request: Request, stage: str) -> str:
        from adnb.compiler.driver.compiler import STAGES

        if stage not in STAGES:
            raise ValueError(f"there is no stage {stage!r}; choose one of {', '.join(STAGES)}")
        with self._running(f"showing {artefact_name(request.recipe)}") as memos:
            # These two stages show the derivative, even of a plain function.
            shown = Transform("rev_diff", request.recipe) if stage in ("trace", "reverse") else request.recipe
            return memos.compiler(shown).show(request, stage)

    def _describe_name(self, memos: _Memos, name: str) -> Description:
        match self._graph.definitions[name].kind:
            case "function" | "derivative":
                return self._describe_recipe(memos, memos.program.recipe(name))
            case "struct":
                return Description(struct=memos.program.struct(name))
        return Description()

    def _describe_recipe(self, memos: _Memos, recipe: Recipe) -> Description:
        assert isinstance(recipe, Written | Transform)
        if written(recipe).arguments:
            memos.program.check_call(written(recipe))
        try:
            signature = memos.program.signature(recipe)
        except TransformError as error:
            message, _, fix = str(error).partition("; ")
            raise Refusal([Finding(message, memos.program.site(written(recipe).name), fix)]) from None
        if awaits_call(recipe, signature) or self._graph.is_plain(recipe):
            return Description(recipe, signature)
        compiler = memos.compiler(recipe)
        if recipe == Written(name := roots(recipe)[0]) and (rule := self._graph.nodes[name].rule):
            # Whether a rule can express its function shows only when that function is analysed.
            compiler.warnings(memos.program.recipe(rule[1]))
        return Description(recipe, signature, warnings=tuple(compiler.warnings(recipe)))

    @contextmanager
    def _running(self, activity: str) -> Iterator[_Memos]:
        """Runs passes. The memos are kept only on success, since an exception or a fork may leave them inconsistent."""
        memos, self._memos = self._memos, None
        try:
            with collector_paused():
                memos = memos or _Memos(self._graph)
                yield memos
            self._memos = memos
        except Refusal as refusal:
            raise compile_error(refusal.findings, self._graph.definitions) from None
        except (CompileError, InternalError, ToolchainError, MemoryError):
            raise
        except Exception as error:
            raise InternalError(
                f"adnb failed while {activity}: {type(error).__name__}: {error}\n{BUG_ADVICE}"
            ) from error


@contextmanager
def collector_paused() -> Iterator[None]:
    """The garbage collector would walk the growing IR again and again, which makes large programs superlinear."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def awaits_call(recipe: Recipe, signature: Signature) -> bool:
    """Whether the types of some parameters are still open, in which case there is nothing to build yet."""
    is_open = signature.is_generic or any(isinstance(p.type, Callable) for p in signature.parameters)
    return is_open and not written(recipe).arguments

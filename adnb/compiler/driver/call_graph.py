"""The IR of every recipe, made when it is first asked for, and the call graph between them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from adnb.compiler.analysis.aliases import Aliases, Summary, is_memory
from adnb.compiler.analysis.context import Context
from adnb.compiler.autodiff.callees import halves
from adnb.compiler.autodiff.forward import Forward, tangent_function
from adnb.compiler.autodiff.kinks import has_kinks
from adnb.compiler.autodiff.library import Mode
from adnb.compiler.autodiff.path_counts import PathCounter
from adnb.compiler.autodiff.rules import by_parameter, check_expressible
from adnb.compiler.autodiff.ties import split_ties
from adnb.compiler.autodiff.traces import Plan
from adnb.compiler.autodiff.transforms import transform_function
from adnb.compiler.driver.interleaving import name_interleaved, tests_contiguity
from adnb.compiler.driver.pipeline import INDICES, Pipeline
from adnb.compiler.driver.templates import Source, source_of
from adnb.compiler.frontend.program import Program
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Alloc, Call, Extern, Function, Op, Print, PythonExtern, walk
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.compiler.ir.values import Value, logging_numbers
from adnb.compiler.optimise.scalar.inlining import inline
from adnb.compiler.optimise.scalar.length_inference import infer_lengths
from adnb.compiler.optimise.scalar.negative_indices import drop_needless_wraps, is_wrap
from adnb.compiler.unbounded.rewriting import with_unbounded_ints
from adnb.language.errors import Finding, Refusal
from adnb.language.layout import Buffer
from adnb.language.recipes import (
    Half,
    Quiet,
    Recipe,
    SomeRecipe,
    Tangent,
    Transform,
    Unbounded,
    Written,
    artefact_name,
    derivatives_in,
    remaining_order,
    with_written,
    written,
)
from adnb.language.signatures import Signature
from adnb.language.source import Site
from adnb.language.target import Target

# In operations, with the callee's own inlined callees counted. A call in a loop would keep that loop off the lanes,
# and the arrays that a callee makes could be neither fused nor made scalars.
_INLINE_SIZE, _LARGE_INLINE_SIZE, _INLINE_BUDGET, _CALL_SIZE = 400, 2500, 12_000, 8
_UNROLL_SIZE, _UNROLL_COPIES = 240, 4
_HIGHEST_ORDER = 3


@dataclass
class Notes:
    """What came to light while a function was built."""

    warnings: list[Finding] = field(default_factory=list)
    plans: list[Plan] = field(default_factory=list)
    sources: dict[Recipe, None] = field(default_factory=dict)
    """The functions whose bodies went into it."""


@dataclass
class Entry:
    function: Function
    callees: list[Recipe]
    notes: Notes
    summary: Summary | None = None
    size: int = 0
    recursive: bool = False
    tests_contiguity: bool = False
    """Itself or in a callee."""


class Functions:
    """The `autodiff.library.Library` of one program."""

    def __init__(self, program: Program, target: Target, pipeline: Pipeline) -> None:
        self._program = program
        self._target = target
        self._pipeline = pipeline
        self._entries: dict[Recipe, Entry] = {}
        self._building: dict[Recipe, Notes] = {}
        self._truncations: set[Site] = set()
        self._lowered: dict[Written, Function] = {}
        self.sources: dict[Written, Source] = {}
        """All that the passes have started from."""

    def entry(self, recipe: Recipe) -> Entry:
        if recipe in self._entries:
            return self._entries[recipe]
        if recipe in self._building or len(self._building) > 40:
            message = (
                f"`{artefact_name(written(recipe))}` calls its own derivative, which would then have to contain itself"
            )
            raise Refusal([Finding(message, self.site(recipe), "move what is differentiated into another function")])
        notes = self._building[recipe] = Notes()
        try:
            made = self._make(recipe)
        finally:
            del self._building[recipe]
        for each, function in made.items():
            self._pipeline.verify(function, f"building {function.name}")
            callees = list(dict.fromkeys(op.callee for op in walk(function.body) if isinstance(op, Call)))
            self._entries[each] = Entry(function, callees, notes)
        return self._entries[recipe]

    def _make(self, recipe: Recipe) -> dict[Recipe, Function]:
        match recipe:
            case Written() | Unbounded() if written(recipe).order > 1:
                self.summary(plain := with_written(recipe, order=1))
                return {recipe: self.body(plain)}
            case Written() | Unbounded():
                function = split_ties(with_unbounded_ints(recipe, self._normalised, self._can_follow))
                self._truncations |= self._program.truncations(written(recipe))
                # This early, so that only a function with an index in doubt is built on an assumption.
                return {recipe: function if INDICES.name in self._pipeline.disabled else drop_needless_wraps(function)}
            case Quiet(of):
                return {recipe: _Silencer(self).function(self.body(of))}
        if isinstance(recipe, Transform):
            ordered = self._with_order(recipe, derivatives_in(recipe))
            self.summary(ordered.of)
            return {recipe: transform_function(self, ordered)}
        self.summary(recipe.of)
        match recipe:
            case Tangent():
                return {recipe: tangent_function(self, recipe, PathCounter if recipe.counts_paths else Forward)}
        return dict(zip(both_halves(recipe), halves(self, recipe), strict=True))

    def _with_order(self, recipe: SomeRecipe, order: int) -> SomeRecipe:
        source = written(recipe)
        if min(order, _HIGHEST_ORDER) <= source.order or self.is_opaque(source):
            return recipe
        matters = any(has_kinks(entry.function) for entry in self.reach(replace(source, order=1)))
        return with_written(recipe, order=min(order, _HIGHEST_ORDER)) if matters else recipe

    def _normalised(self, recipe: Written) -> Function:
        if recipe not in self._lowered:
            with logging_numbers(None):  # The front end runs again after any edit.
                function = self._program.lower(recipe)
                self.sources[recipe] = source_of(function, self._program.signature(recipe))
            self._lowered[recipe] = function
        return self._lowered[recipe]

    def source(self, recipe: Written) -> Source:
        self._normalised(recipe)
        return self.sources[recipe]

    def _can_follow(self, callee: Written) -> bool:
        """A function with a custom rule has to keep the signature that the rule was written for."""
        return not any(self._program.rules(callee.name, mode) for mode in ("rev", "fwd"))

    def body(self, recipe: Recipe) -> Function:
        function = self.entry(recipe).function
        if self._building:
            self._notes.sources[recipe] = None
        return function

    @property
    def _notes(self) -> Notes:
        return next(reversed(self._building.values()))

    def reach(self, recipe: Recipe) -> list[Entry]:
        """A function, and all that it may call or was derived from."""
        found = [recipe]
        seen = {recipe}
        for each in found:
            more = dict.fromkeys([*self.entry(each).callees, *self.entry(each).notes.sources])
            found += [other for other in more if other not in seen]
            seen.update(more)
        return [self.entry(each) for each in found]

    def summary(self, recipe: Recipe) -> Summary:
        if self.entry(recipe).summary is None:
            for group in self._unsummarised_groups(recipe):
                self._summarise(group)
        summary = self.entry(recipe).summary
        assert summary is not None
        return summary

    def _unsummarised_groups(self, start: Recipe) -> Iterator[list[Recipe]]:
        """Groups of functions that call one another, callees first (Gabow's algorithm, without recursion)."""
        stack, boundaries, place = [start], [0], {start: 0}
        path = [(start, iter(self.entry(start).callees))]
        while path:
            recipe, callees = path[-1]
            callee = next(callees, None)
            if callee is None:
                path.pop()
                if boundaries[-1] == place[recipe]:
                    group, stack[boundaries.pop() :] = stack[place[recipe] :], []
                    yield group
            elif self.entry(callee).summary is None:
                if callee in place:
                    while boundaries[-1] > place[callee]:
                        boundaries.pop()
                else:
                    place[callee] = len(stack)
                    boundaries.append(len(stack))
                    stack.append(callee)
                    path.append((callee, iter(self.entry(callee).callees)))

    def _summarise(self, group: list[Recipe]) -> None:
        recursive = len(group) > 1 or group[0] in self.entry(group[0]).callees
        guesses = dict.fromkeys(group, Summary())
        while True:
            before = dict(guesses)
            for recipe in reversed(group):
                found = Aliases(self.entry(recipe).function.body, lambda r: guesses.get(r) or self.summary(r)).summary()
                guesses[recipe] = replace(
                    found, reads=found.reads | self._read_by_rules(recipe), fails=found.fails or recursive
                )
            if not recursive or guesses == before:
                break
        for recipe, summary in guesses.items():
            entry = self.entry(recipe)
            # With a higher `order` it is the same code, whose calls are to the plain function.
            plain = self._entries.get(with_written(recipe, order=1))
            entry.summary, entry.recursive = summary, recursive or bool(plain and plain.recursive)
        for recipe in group:
            entry = self.entry(recipe)
            calls = [self.entry(op.callee) for op in walk(entry.function.body) if isinstance(op, Call)]
            entry.tests_contiguity = tests_contiguity(entry.function) or any(each.tests_contiguity for each in calls)
            inner = sum(callee.size for callee in calls if callee.size <= _INLINE_SIZE and not callee.recursive)
            entry.size = _CALL_SIZE + _size(entry.function) + inner
            if self.rule(recipe, "rev"):
                check_expressible(self, recipe)

    def _read_by_rules(self, recipe: Recipe) -> set[int]:
        """A rule takes the place of a call, and may read inputs that the function itself never does."""
        if not self._has_rule(recipe):
            return set()
        parameters = by_parameter(self.signature(recipe), list(enumerate(self.entry(recipe).function.body.params)))
        return {k for parameter, leaves in parameters if parameter.mode != "out" for k, x in leaves if is_memory(x)}

    def inlined(self, recipe: Recipe, final: bool = False) -> Function:
        """With `final`, no differentiation follows, so nothing is opaque."""
        self.summary(recipe)
        function, budget = self.body(recipe), _INLINE_BUDGET
        unrolled = 0
        # Such as `lambda x: loss(x, data)`, which should cost what `loss` does.
        only_forwards = [call in function.body.ops for call in walk(function.body) if isinstance(call, Call)] == [True]
        only_forwards |= isinstance(recipe, Transform) and recipe.kind == "vmap"
        if not final and self.is_opaque(recipe):
            b = Builder(fresh(function.body.params))
            b.site = self.site(recipe)
            b.block.yields = b.call(recipe, b.block.params, [value.type for value in function.body.yields])
            return Function(function.name, b.block)

        def choose(call: Call, in_loop: bool) -> Function | None:
            nonlocal budget, unrolled
            callee = self.entry(call.callee)
            if _is_half(call.callee) or (not final and self.is_opaque(call.callee)):
                return None
            if isinstance(call.callee, Written) and self._program.is_out_of_line(call.callee):
                return None
            if callee.recursive:  # A small function that calls only itself makes fewer calls.
                unrolled += max(callee.size, _UNROLL_SIZE // _UNROLL_COPIES)
                if call.callee != recipe or callee.callees != [recipe] or unrolled > _UNROLL_SIZE:
                    return None
            gains = in_loop or any(isinstance(op, Alloc) for op in callee.function.body.ops)
            most = _LARGE_INLINE_SIZE if gains else _INLINE_SIZE
            # Only the outermost function knows which arrays are interleaved.
            if callee.size > (budget if callee.tests_contiguity or only_forwards else min(budget, most)):
                return None
            budget -= _CALL_SIZE + _size(callee.function)
            return callee.function

        def ordered(callee: Recipe) -> Recipe:
            """What is differentiated along with this function, is so as often. Halves have had theirs."""
            if final or not remaining_order(recipe) or (derivatives_in(callee) and not isinstance(callee, Transform)):
                return callee
            self.summary(callee := self._with_order(callee, remaining_order(recipe) + derivatives_in(callee)))
            return callee

        function = inline(function, choose, final, ordered)
        self._pipeline.verify(function, "inlining")
        return function

    def context(self, recipe: Recipe, aliased: bool, final: bool, strides: Sequence[int] = ()) -> Context:
        """An inlined copy of a function, for the passes to work on."""
        function, disabled = self.inlined(recipe, final), self._pipeline.disabled
        if final and tests_contiguity(function):
            source = _aloud(recipe)
            signature = self.signature(source) if isinstance(source, Written | Transform) else None
            name_interleaved(function, signature, self.summary)
        unstretched, seen = written(recipe).unstretched, final and isinstance(recipe, Written)
        return Context(function, self._target, self.summary, aliased, final, strides, disabled, unstretched, seen)

    def cleaned(self, recipe: Recipe, aliased: bool, final: bool = False) -> Function:
        self._pipeline.prepare(context := self.context(recipe, aliased, final))
        return context.function

    def result_lengths(self, recipe: Recipe) -> Function:
        context = self.context(recipe, aliased=False, final=True)
        b = Builder(fresh(context.function.body.params))
        results = Rewriter(b).splice(context.function.body, b.block.params)
        b.block.yields = [length for x in results if isinstance(x.type, Buffer) for length in b.shape(x)]
        context.changed(Function(context.function.name, b.block))
        return infer_lengths(context)

    def signature(self, recipe: Recipe) -> Signature:
        recipe = _aloud(recipe)
        assert isinstance(recipe, Written | Transform)
        return self._program.signature(recipe)

    def site(self, recipe: Recipe) -> Site:
        return self._program.site(written(recipe).name)

    def rule(self, recipe: Recipe, mode: Mode) -> Recipe | None:
        source = _aloud(recipe)
        rule = self._program.rule(source, mode) if isinstance(source, Written) else None
        return Quiet(rule) if rule and source is not recipe else rule

    def linearisation(self, recipe: Recipe) -> Recipe | None:
        return self._program.library_rule(recipe, "linearised_by") if isinstance(recipe, Written) else None

    def transpose(self, recipe: Recipe) -> Recipe | None:
        return self._program.library_rule(recipe, "transposed_by") if isinstance(recipe, Written) else None

    def is_opaque(self, recipe: Recipe) -> bool:
        if not isinstance(_aloud(recipe), Written):
            return False
        is_extern = any(isinstance(op, Extern | PythonExtern) for op in self.body(recipe).body.ops)
        return is_extern or self._has_rule(recipe)

    def _has_rule(self, recipe: Recipe) -> bool:
        return any(
            [self.rule(recipe, "rev"), self.rule(recipe, "fwd"), self.linearisation(recipe), self.transpose(recipe)]
        )

    def is_implicit_truncation(self, site: Site) -> bool:
        return site in self._truncations

    def warn(self, finding: Finding) -> None:
        self._notes.warnings.append(finding)

    def note(self, plan: Plan) -> None:
        self._notes.plans.append(plan)


def both_halves(recipe: Half) -> list[Recipe]:
    return [replace(recipe, backward=False), replace(recipe, backward=True)]


def _size(function: Function) -> int:
    """Its operations, but for the wraps of indices, most of which go once it is inlined."""
    return sum(not is_wrap(op) for op in walk(function.body))


def _aloud(recipe: Recipe) -> Recipe:
    return _aloud(recipe.of) if isinstance(recipe, Quiet) else recipe


def _is_half(recipe: Recipe) -> bool:
    """Whether it shares a tape with another function. The two must stay calls, so that both are treated alike."""
    return isinstance(recipe, Half) or (isinstance(recipe, Tangent | Quiet) and _is_half(recipe.of))


class _Silencer(Rewriter):
    def __init__(self, functions: Functions) -> None:
        super().__init__()
        self.functions = functions

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Call) and self.functions.summary(op.callee).has_output:
            op = replace(op, callee=Quiet(op.callee))
        return [] if isinstance(op, Print) else super().op(op)

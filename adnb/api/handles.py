"""The handles that Python calls. A handle names its function, so it always runs the latest definition."""

from __future__ import annotations

import ast
import inspect
import linecache
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import lru_cache, partialmethod
from typing import TYPE_CHECKING, Any

from adnb.api.handle_specs import (
    DefaultsSpec,
    HandleSpec,
    PartialSpec,
    Resolved,
    TypedSpec,
    display_name,
    from_plain,
    names,
    resolve,
    to_plain,
)
from adnb.api.source_bundles import SourceBundle, pack, pack_together, unpack
from adnb.incremental.passes import awaits_call
from adnb.incremental.report import Report
from adnb.incremental.revision import Revision
from adnb.incremental.workspace import Workspace, build_lock
from adnb.language import types
from adnb.language.batching import is_mapped
from adnb.language.diagnostics import clean, locate
from adnb.language.errors import CompileError
from adnb.language.pickling import Reduction, public, reduction
from adnb.language.recipes import Axis, Request, budgeted, with_written, written
from adnb.language.signatures import Signature
from adnb.language.source import Site
from adnb.language.variants import Shape, Variant
from adnb.runtime.caller import Caller, default_strides, python_signature
from adnb.runtime.library import Library
from adnb.runtime.shortcuts import exact_shortcut

if TYPE_CHECKING:
    from adnb.api.generic_calls import GenericCall

_MOST_SHORTCUTS = 8


class SpecBinding:
    """Implements the runtime's `Binding` for one spec. A handle gets a new one whenever it is redefined."""

    def __init__(self, workspace: Workspace, spec: HandleSpec) -> None:
        self.workspace, self.spec = workspace, spec
        self.name = display_name(spec)
        self.known: Resolved | None = None
        self.inspected: inspect.Signature | None = None
        self.last_revision: Revision | None = None
        """Set by a redefinition. A call that another thread has begun must get the code that fits its signature."""

    @property
    def revision(self) -> Revision:
        return self.last_revision or self.workspace.revision

    def resolved(self, ragged: tuple[int, ...] = ()) -> Resolved:
        with build_lock():
            revision = self.revision
            self.known = self.known or resolve(self.spec, revision)
            if not ragged:
                return self.known
            recipe = with_written(self.known.recipe, ragged=ragged)
            return Resolved(recipe, revision.describe(recipe).signature or self.known.signature)

    def signature(self, ragged: tuple[int, ...] = ()) -> Signature:
        return self.resolved(ragged).signature

    def source_signature(self, ragged: tuple[int, ...]) -> Signature:
        with build_lock():
            return self.revision.source_signature(self.resolved(ragged).recipe)

    def scratch_axes(self, ragged: tuple[int, ...]) -> Collection[Axis]:
        with build_lock():
            return self.revision.scratch_axes(written(self.resolved(ragged).recipe))

    def request(self, variant: Variant) -> Request:
        recipe, signature = self.resolved(variant.ragged)
        recipe = with_written(budgeted(recipe) if variant.recomputing else recipe, lengths=variant.lengths)
        strides = tuple(0 if variant.aliased else stride for stride in default_strides(signature))
        return Request(recipe, strides, variant.aliased, variant.guarded, variant.stretched)

    def library(self, variant: Variant, small: bool) -> Library:
        with build_lock():
            return self.revision.library(self.request(variant), small)

    def locate(self, site: Site) -> tuple[str, int, str]:
        definitions = self.revision.graph.definitions
        file, line = locate(site, definitions)
        text = clean(definitions[site.definition].source.text)
        # An entry with no modification time is never refreshed, so tracebacks show the text that was compiled even if
        # the file has been edited since.
        if not definitions[site.definition].is_python:
            linecache.cache[file] = (len(text), None, [f"{each}\n" for each in text.split("\n")], file)
        return file, line, types.short_name(site.definition)

    def python_class(self, name: str) -> Any:
        link = self.workspace.link
        return self.workspace.classes.get(name) or (link and link.capture.objects.get(name))


class _Docstring:
    """A descriptor that gives each instance the docstring of its loma function, and the class its own."""

    def __get__(self, function: Function | None, owner: type) -> str | None:
        if function is None:
            return "A compiled loma function, or a derivative of one."
        spec, link = function.spec, function.workspace.link
        if link and link.root:
            own = inspect.getdoc(link.root[0])
            return own if isinstance(spec, str) else f"`{display_name(spec)}`\n\n{own or ''}".strip()
        definition = function.workspace.revision.graph.definitions.get(names(spec)[0])
        if definition and isinstance(definition.node, ast.Assign):
            return f"`{ast.unparse(definition.node)}`"
        own = (
            ast.get_docstring(definition.node) if definition and isinstance(definition.node, ast.FunctionDef) else None
        )
        return own if isinstance(spec, str) else f"`{display_name(spec)}`\n\n{own or ''}".strip()


@public
class Function(Caller):
    __doc__ = _Docstring()
    py_func: Any = None
    """The Python function, for one that `jit` gave."""

    def __init__(self, workspace: Workspace, spec: HandleSpec) -> None:
        self.workspace, self.spec = workspace, spec
        self.__name__ = self.__qualname__ = display_name(spec)
        self.version = 0
        """Increases whenever the function, or anything that it depends on, is redefined."""
        self.on_redefinition: set[Callable[[], None]] = set()
        """Callbacks for the next redefinition. Each is called once, and then dropped."""
        self._bind()
        with build_lock():
            workspace.observers.add(self)

    def _bind(self) -> None:
        self._current_binding = SpecBinding(self.workspace, self.spec)
        self._specialised: dict[PartialSpec, tuple[SourceBundle | None, Function]] = {}
        self._with_defaults: dict[tuple[int, ...], Function] = {}
        self._generic: GenericCall | None = None
        self._typed: dict[tuple[types.Type, ...], Function | None] = {}
        """The handle for each call's types, or None if those are not enough, without some values or lengths."""
        self._latest_typed: Function | None = None
        self._typed_in: Revision | None = None
        self._generation = 0
        super().__init__(self._current_binding)

    def _refresh(self) -> None:
        """Follows any change to the Python objects that the workspace has definitions from."""
        link = self.workspace.link
        if not link or (self._guards is link.capture.guards.frozen and self._generation == link.generation):
            return
        with build_lock():
            guards = link.capture.guards
            if self._generation != link.generation and self._generic:
                self._drop_shortcuts()
            self._guards, self._generation = guards.frozen, link.generation

    @property
    def report(self) -> Report:
        """What has been built for this function and its kin, and why."""
        with build_lock():
            return self.workspace.revision.report

    def derive(self, spec: HandleSpec) -> Function:
        """A handle in the same workspace. A mistake in `spec` is raised now, not at the first call."""
        function = Function(self.workspace, spec)
        function.resolved()
        return function

    def resolved(self) -> Resolved:
        self._refresh()
        return self._current_binding.known or self._current_binding.resolved()

    def written_leaves(self, shapes: Sequence[Shape]) -> list[bool]:
        """For each leaf of the parameters, whether a call writes it or a copy of it.

        This builds the function for leaves of these `shapes`.
        """
        attributes = self._library_for(shapes).attributes
        return [written or copied for written, copied in zip(attributes.writes, attributes.exclusive, strict=True)]

    def result_shapes(
        self, shapes: Sequence[tuple[int, ...]], known: Sequence[float | None]
    ) -> list[tuple[int | None, ...]]:
        """Infers the results' shapes, without a call, from each leaf's shape and the scalars that are `known`.

        A length that cannot be inferred is None.
        """
        with build_lock():
            return self.workspace.revision.passes.result_shapes(self.resolved().recipe, shapes, known)

    def invalidate(self, affected: Collection[str], earlier: Revision) -> None:
        if self._latest_typed and any(
            x and any(name in affected for name in names(x.spec)) for x in self._typed.values()
        ):
            self._drop_shortcuts()
        if any(name in affected for name in names(self.spec)):
            self._current_binding.last_revision = earlier
            self._bind()
            # After the rebinding, so that no thread can pair the new version with the old signature.
            self.version += 1
            for callback in list(self.on_redefinition):
                callback()
                self.on_redefinition.discard(callback)

    def show(self, stage: str) -> str:
        """The function at one stage of the compiler: `normal`, `loops`, `trace`, `reverse` or `c`.

        It is the variant that made the latest call, if there has been one.
        """
        with build_lock():
            if awaits_call(*self.resolved()):
                if self._latest_typed:
                    return self._latest_typed.show(stage)
                if self.resolved().signature.is_generic:
                    raise TypeError(f"`{self.__name__}` takes its types from a call, so call it first")
                raise TypeError(f"`{self.__name__}` takes a function, so show a loma function that calls it")
            revision = self.workspace.revision
            request = revision.serving(self._current_binding.request(self._latest_variant() or Variant()))
            lines = [revision.passes.show(request, stage)]
            for site, reason in library.skipped() if stage == "loops" and (library := revision.loaded(request)) else ():
                place = f"line {self._current_binding.locate(site)[1]} of `{types.short_name(site.definition)}`"
                lines.append(f"a call skipped the fast version of the loop at {place}, because {reason}")
            return "\n".join(dict.fromkeys(lines))

    @property
    def __signature__(self) -> inspect.Signature:
        if self.py_func:
            return inspect.signature(self.py_func)
        self._refresh()
        binding = self._current_binding
        binding.inspected = binding.inspected or python_signature(binding.resolved().signature)
        return binding.inspected

    def __repr__(self) -> str:
        try:
            return f"<loma function {self.__name__}{self.__signature__}>"
        except (CompileError, ValueError):
            return f"<loma function {self.__name__}, which no longer compiles>"

    def __reduce__(self) -> Reduction:
        if (link := self.workspace.link) and link.root:
            from adnb.api.jit import reduce

            return reduce(self, link.root[0])
        graph = self.workspace.revision.graph
        return reduction("function", pack(graph, names(self.spec)), to_plain(self.spec))

    # A copy made by pickling would stop following redefinitions. Python's own functions are not copied either.
    def __copy__(self) -> Function:
        return self

    def __deepcopy__(self, memo: object) -> Function:
        return self

    def _call_in_full(self, arguments: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
        """The slow path of a call. The fast path in C never accepts a function as an argument, so that is done here."""
        recipe, signature = self.resolved()
        if (other := self.with_defaults(len(arguments), keywords or {})) is not self:
            return other(*arguments, **keywords or {})
        if not awaits_call(recipe, signature):
            return super()._call_in_full(arguments, keywords)
        with build_lock():
            function, values = self.for_call(arguments, keywords or {})
            epoch = self._epoch
        result = function(*values)
        shortcut, generic = function._shortcut, self._generic
        if shortcut and generic and generic.is_positional and len(values) == len(signature.parameters):
            known = function.resolved().signature.parameters
            if exact := exact_shortcut(shortcut, signature.parameters, known, values, generic.defaults):
                others = [each for each in self._shortcuts if each != exact]
                self._keep_shortcuts(epoch, exact, (exact, *others)[:_MOST_SHORTCUTS])
        return result

    def with_defaults(self, count: int, keywords: Collection[str] = ()) -> Function:
        """The handle for a call with so many arguments. It is another if a `vmap` maps a default that the call uses."""
        recipe, signature = self.resolved()
        left_out = tuple(
            k
            for k, p in enumerate(signature.parameters[count:], count)
            if p.default is not None and p.type != types.UNKNOWN and p.name not in keywords and is_mapped(recipe, k)
        )
        if left_out and left_out not in self._with_defaults:
            self._with_defaults[left_out] = self.derive(DefaultsSpec(self.spec, left_out))
        return self._with_defaults.get(left_out, self)

    def _call_again(self, name: str, arguments: tuple[Any, ...]) -> Any:
        """A shortcut of a generic function is borrowed, so the handle that it came from repeats the call."""
        if not awaits_call(*self.resolved()):
            return getattr(super(), name)(arguments)
        self._drop_shortcuts()
        return self._call_in_full(arguments, None)

    _call_guarded = partialmethod(_call_again, "_call_guarded")
    _call_recomputing = partialmethod(_call_again, "_call_recomputing")
    _call_stretched = partialmethod(_call_again, "_call_stretched")

    def for_call(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any], of: HandleSpec | None = None
    ) -> tuple[Function, list[Any]]:
        """The handle that has the types of a call, and the arguments to give it. With `of`, it is that one's handle."""
        from adnb.api import generic_calls, python_link  # Typed programs need not wait for these.

        with build_lock():
            link = python_link.link_of(self.workspace)
            recipe, signature = self.resolved()
            if self._generic is None:
                revision = self.workspace.revision
                precision = revision.graph.definitions[names(self.spec)[0]].source.precision
                self._generic = generic_calls.GenericCall(
                    self.__name__, recipe, signature, revision.source_signature(recipe), precision
                )
            generic, capture = self._generic, link.capture
            values = generic.bind(arguments, dict(keywords))
            general = generic.types(capture, values, "argument")
            if changes := capture.changes():
                self.workspace.replace(changes)
                self._refresh()
            function = self._typed_as(generic, general, None) or self._typed_as(
                generic, general, generic.types(capture, values, "exact")
            )
            assert function is not None and isinstance(function.spec, TypedSpec)
            function = self.derive(function.spec._replace(of=of)) if of else function
            self._latest_typed, pairs = function, zip(values, function.resolved().signature.parameters, strict=True)
        return function, [
            generic_calls.taken_apart(capture, x, p.type) for x, p in pairs if not isinstance(p.type, types.Callable)
        ]

    def generic_arguments(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
        """A value for each parameter of the handle that `for_call` has given."""
        assert self._generic is not None
        return self._generic.bind(arguments, dict(keywords))

    def _typed_as(
        self, generic: GenericCall, general: tuple[types.Type, ...], exact: tuple[types.Type, ...] | None
    ) -> Function | None:
        typed, key = self._typed, general + (exact or ())
        if key not in typed or (exact is None and typed[key] is None and self.workspace.revision is not self._typed_in):
            self._typed_in = revision = self.workspace.revision
            source = replace(written(self.resolved().recipe), arguments=general, weak=generic.weak(general))
            found = revision.arguments_for(source, exact)
            spec = found and TypedSpec(self.spec, found, source.weak)
            same = (each for each in typed.values() if each and each.spec == spec)
            typed[key] = next(same, None) or (self.derive(spec) if spec else None)
        return typed[key]

    def bind_arguments(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        """A value for each parameter, in order."""
        try:
            bound = self.__signature__.bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"{self.__name__}(): {error}") from None
        bound.apply_defaults()
        return bound.args

    def specialised(self, functions: list[Any]) -> Function:
        """A handle with `functions` bound to the `Callable` parameters. It takes only the other arguments."""
        parameters = [p for p in self.resolved().signature.parameters if isinstance(p.type, types.Callable)]
        for parameter, given in zip(parameters, functions, strict=True):
            if not isinstance(given, Function):
                wanted = f"a loma function ({parameter.type})"
                raise TypeError(f"{self.__name__}(): `{parameter.name}` needs {wanted}, not {type(given).__name__}")
        spec = PartialSpec(self.spec, tuple(function.spec for function in functions))
        bundle = None
        if any(function.workspace is not self.workspace for function in functions):
            bundle = pack_together((f.workspace.revision.graph, names(f.spec)) for f in (self, *functions))
        last_bundle, function = self._specialised.get(spec, (None, None))
        if function is None or bundle != last_bundle:
            workspace = self.workspace if bundle is None else unpack(bundle, self.workspace.cache_dir)
            function = Function(workspace, spec)
            self._specialised[spec] = bundle, function
        return function


# A worker is sent the same function with each task. Nothing can redefine it there, so one handle serves them all.
@lru_cache(maxsize=128)
def restore_function(bundle: SourceBundle, spec: object) -> Function:
    return Function(unpack(bundle), from_plain(spec))

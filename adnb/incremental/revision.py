"""One state of a workspace: a set of definitions, and all that has been found out and built from them."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from adnb.cache.store import Store
from adnb.incremental import ledger
from adnb.incremental.artefacts import Artefact, Build
from adnb.incremental.graph import Graph, roots
from adnb.incremental.keys import Parts, explain, key_of, recipe_parts, source_parts
from adnb.incremental.labels import label
from adnb.incremental.loading import load
from adnb.incremental.manifests import Description, decode, encode
from adnb.incremental.passes import Passes
from adnb.incremental.progress import Progress
from adnb.incremental.report import History, Record, Report
from adnb.language.diagnostics import locate, render
from adnb.language.errors import DerivativeWarning
from adnb.language.recipes import Axis, Recipe, Request, Written, artefact_name, with_written, written
from adnb.language.signatures import Signature
from adnb.language.types import Type
from adnb.runtime.library import Library


class Revision:
    defer: Callable[[Callable[[], None]], bool] | None = None
    """Is offered a build that no call waits for, and says whether it will make it. The IPython extension sets this."""

    def __init__(self, graph: Graph, open_store: Callable[[], Store], history: History) -> None:
        self.graph = graph
        self.passes = Passes(graph)
        self._open_store, self._history = open_store, history
        self._names: dict[str, Description] = {}
        self._recipes: dict[Recipe, Description] = {}
        self._scratch_axes: dict[Written, tuple[Axis, ...]] = {}
        self._artefacts: dict[Request, Artefact] = {}
        self._libraries: dict[Request, Library] = {}
        self._inherited: set[Request] = set()
        self._outdated: dict[Request, tuple[Record, Parts]] = {}
        """What earlier revisions had built and this one has lost, with the source that each was built from."""

    def successor(self, graph: Graph, affected: set[str], restated: Collection[str]) -> Revision:
        """A revision that keeps all that `affected` does not touch. `restated` are the names just defined."""
        new = Revision(graph, self._open_store, self._history)
        new._names = {name: each for name, each in self._names.items() if name not in affected}
        new._recipes = {recipe: each for recipe, each in self._recipes.items() if affected.isdisjoint(roots(recipe))}
        new._outdated = dict(self._outdated)
        plainly_affected = graph.without_rules.affected_since(self.graph.without_rules)
        for request, artefact in self._artefacts.items():
            names = roots(request.recipe)
            if affected.isdisjoint(names) or (
                plainly_affected.isdisjoint(names)
                and self.graph.is_plain(request.recipe)
                and graph.is_plain(request.recipe)
            ):
                new._artefacts[request] = artefact
                new._inherited.add(request)
                if names and names[0] in restated:  # A function of the library has no roots.
                    new._report_reuse(request)
            else:
                new._outdated[request] = artefact.record, recipe_parts(self.graph, request.recipe)
        new._libraries = {request: each for request, each in self._libraries.items() if request in new._artefacts}
        return new

    @property
    def report(self) -> Report:
        return Report([*(artefact.record for artefact in self._artefacts.values()), *self._outdated_records()])

    def _outdated_records(self) -> Iterator[Record]:
        rebuilt = {artefact.record.label for artefact in self._artefacts.values()}
        for request, (record, parts) in self._outdated.items():
            if record.label in rebuilt or not all(name in self.graph.nodes for name in roots(request.recipe)):
                continue
            # There is no reason once the edit is undone.
            if reason := explain(parts, recipe_parts(self.graph, request.recipe)):
                yield replace(record, status="outdated", reason=reason, seconds=0.0, effort=None)

    def check(self, names: Sequence[str]) -> list[Description]:
        """Describes definitions, or raises one `CompileError` for all their mistakes."""
        if unknown := [name for name in names if name not in self._names]:

            def run() -> tuple[Description, ...]:
                found = self._names | dict(zip(unknown, self.passes.check(unknown), strict=True))
                return tuple(found[name] for name in ordered)

            ordered = sorted(names)
            title = ordered[0] + (f" and {len(ordered) - 1} more" if ordered[1:] else "")
            self._names.update(zip(ordered, self._manifest(ordered, "definitions", title, run), strict=True))
        descriptions = [self._names[name] for name in names]
        self._recipes.update((each.recipe, each) for each in descriptions if each.recipe)
        return descriptions

    def is_checked(self, name: str) -> bool:
        return name in self._names

    def describe(self, recipe: Recipe) -> Description:
        if recipe not in self._recipes:
            self._recipes[recipe] = self._manifest(
                roots(recipe), repr(recipe), artefact_name(recipe), lambda: self.passes.describe(recipe)
            )
        return self._recipes[recipe]

    def source_signature(self, recipe: Recipe) -> Signature:
        """That of the function that a recipe starts from."""
        signature = self.describe(replace(written(recipe), lengths=())).signature
        assert signature is not None
        return signature

    def arguments_for(self, function: Written, exact: tuple[Type, ...] | None) -> tuple[Type, ...] | None:
        """The types to compile a generic function for: see compiler/frontend/narrowing.py."""
        subject, run = f"types for {function!r}, {exact!r}", partial(self.passes.arguments_for, function, exact)
        found: tuple[Type, ...] | None = self._manifest(roots(function), subject, artefact_name(function), run)
        return found

    def scratch_axes(self, recipe: Written) -> tuple[Axis, ...]:
        if recipe not in self._scratch_axes:
            self._scratch_axes[recipe] = self._manifest(
                roots(recipe), f"scratch axes of {recipe!r}", recipe.name, lambda: self.passes.scratch_axes(recipe)
            )
        return self._scratch_axes[recipe]

    def warn(self, descriptions: Iterable[Description]) -> None:
        definitions = self.graph.definitions
        for finding in dict.fromkeys(finding for each in descriptions for finding in each.warnings):
            text = render(finding, definitions, "warning").removeprefix("warning: ")
            # With no registry, Python shows the warning every time, as a cell that is run again should.
            warnings.warn_explicit(text, DerivativeWarning, *locate(finding.site, definitions))

    def build(self, requests: Collection[Request]) -> list[Request]:
        """Returns all that `requests` need, themselves included."""
        complete = all(request in self._artefacts for request in requests)
        needed = self._new_build().run(requests)
        if not complete:
            for request in self._inherited.intersection(needed):
                self._report_reuse(request)
        return needed

    def build_ahead(self, requests: Collection[Request]) -> None:
        """Builds `requests`, and the variants that make a call again when it meets a NaN or a length of 1."""
        while requests:
            self.build(requests)
            attributes = {each: self._artefacts[each].header.attributes for each in requests}
            requests = [
                *(replace(each, guarded=True) for each in requests if attributes[each].speculative),
                *(replace(each, guarded=False, stretched=True) for each in requests if attributes[each].unstretched),
            ]

    def serving(self, request: Request) -> Request:
        """The request, or the one with no fixed lengths if that is all that can be had without compiling."""
        if request == (general := _general(request)) or request in self._libraries:
            return request
        build = self._new_build()
        return request if build.may_compile or build.find(request) else general

    def library(self, request: Request, small: bool = False) -> Library:
        """`small` says that the call may be a trial run, for a later one that has other lengths and cannot compile."""
        request = self.serving(request)
        if request not in self._libraries:
            if written(request.recipe).lengths and (small or ledger.is_kept()) and self._new_build().may_compile:
                both = partial(self._build_with_general, request)
                if not (Revision.defer and Revision.defer(both)):
                    both()
            new = {each: load(self._artefacts[each]) for each in self.build([request]) if each not in self._libraries}
            libraries = self._libraries | new
            for each, library in new.items():
                library.link([libraries[link] for link in self._artefacts[each].header.links])
                library.bind(self._bound_array)
            # Assigned last, so that an interrupt leaves no library half linked.
            self._libraries = libraries
        return self._libraries[request]

    def _bound_array(self, name: str, position: int) -> Any:
        value = self.graph.definitions[name].value
        assert value is not None
        return value.arrays[position]

    def loaded(self, request: Request) -> Library | None:
        return self._libraries.get(request)

    def _build_with_general(self, request: Request) -> None:
        general = _general(request)
        self.build([request, general])
        # A constant 1 is broadcast by the usual variant, but the same 1 would stop the general one.
        has_one = any(length == 1 for *_, length in written(request.recipe).lengths)
        if has_one and self._artefacts[general].header.attributes.unstretched:
            self.build([replace(general, guarded=False, stretched=True)])

    def _new_build(self) -> Build:
        store = self._open_store()
        return Build(self.graph, self.passes, store, self._history, self._artefacts, self._label)

    def _label(self, request: Request) -> str:
        return label(request, self.source_signature)

    def _report_reuse(self, request: Request) -> None:
        artefact = self._artefacts[request]
        record = replace(artefact.record, status="cached", reason="unchanged", seconds=0.0, effort=None)
        self._artefacts[request] = artefact._replace(record=record)

    def _manifest(self, names: Collection[str], subject: str, title: str, run: Callable[[], object]) -> Any:
        """What `run` returns, from the cache if it has been run on the same definitions."""
        store = self._open_store()
        key = key_of(source_parts(self.graph, set(names)) | {"manifest": subject})
        if entry := store.read(key):
            return decode(entry.data)
        with closing(Progress(lambda: f"checking {title}")):
            result = run()
        store.write(key, f"manifest of {title}", encode(result))
        return result


def _general(request: Request) -> Request:
    return replace(request, recipe=with_written(request.recipe, lengths=()))

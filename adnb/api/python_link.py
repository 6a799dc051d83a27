"""Keeps a workspace's definitions in step with the Python objects that some of them come from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from adnb.api import handles, imports
from adnb.api.capture import Capture
from adnb.api.handle_specs import function_type, names
from adnb.api.python_source import NoSource
from adnb.incremental.workspace import Workspace, build_lock
from adnb.language.source import Definition
from adnb.language.types import Static, Type
from adnb.language.values import Typer
from adnb.runtime._native import guards_hold


class PythonLink:
    """A workspace has one if it is that of a Python function, if it imports, or once a call has passed it an object."""

    def __init__(self, workspace: Workspace, root: tuple[Any, str] | None = None) -> None:
        self._workspace, self.root = workspace, root
        self._capture: Capture | None = None
        self.generation = 0
        """Increases whenever Python's objects are read anew."""

    @property
    def capture(self) -> Capture:
        """The current reading. If Python's objects have changed, this replaces the definitions that came from them."""
        if capture := self._current():
            return capture
        with build_lock():
            # Another thread may have read them while this one waited.
            if not (capture := self._current()):
                capture = self._read(())
                self._workspace.replace(capture.changes())
                self._capture, self.generation = capture, self.generation + 1
        return capture

    def _current(self) -> Capture | None:
        capture = self._capture
        return capture if capture and guards_hold(capture.guards.frozen) else None

    def forget(self) -> None:
        self._capture = None

    def define(self, definitions: Sequence[Definition]) -> set[str]:
        """As `Workspace.define`, with the imports followed."""
        with build_lock():
            capture = self._read(definitions)
            affected = self._workspace.define(definitions, capture.changes())
            self._capture, self.generation = capture, self.generation + 1
        return affected

    def _read(self, new: Sequence[Definition]) -> Capture:
        capture = Capture(self._handle_type, self._workspace.classes)
        current = self._workspace.revision.graph.definitions | {each.name: each for each in new}
        own = [each for each in current.values() if ":" not in each.name and not each.is_python]
        capture.note_attributes(node for each in own for node in each.nodes)
        imports.resolve(capture, own)
        if self.root:
            try:
                capture.root(*self.root)
            except NoSource as reason:
                raise TypeError(
                    f"adnb cannot compile {reason}; put it in a file or a notebook cell, or reload it"
                ) from None
        return capture

    def _handle_type(self, capture: Capture, value: Any, typer: Typer) -> Type | None:
        """The type of a compiled function, as a value."""
        if not isinstance(value, handles.Function):
            return None
        other = value.workspace
        if other.link and other.link.root:
            return function_type(value.spec, typer.type(other.link.root[0]))
        name = names(value.spec)[0]
        if other is not self._workspace:
            if other.link:
                capture.guards.include(other.link.capture.guards)
            capture.guards.attribute(value, "version")
            prefix, graph = (
                capture.new_name(id(other), "loma", "", other)[0].replace(":", "") + ":",
                other.revision.graph,
            )
            for each in imports.prefixed((graph.definitions[each] for each in sorted(graph.reach([name]))), prefix):
                if not capture.has(each.name):
                    capture.add(each)
            name = prefix + name
        return function_type(value.spec, Static("function", name))


def link_of(workspace: Workspace) -> PythonLink:
    if workspace.link is None:
        workspace.link = PythonLink(workspace)
    link: PythonLink = workspace.link
    return link

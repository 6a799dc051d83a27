"""The changing definitions of a notebook or a module, and the handles that are told of each change."""

from __future__ import annotations

import os
import sys
import threading
import warnings
import weakref
from collections.abc import Collection, Sequence
from typing import Any, Protocol

from adnb.cache.store import Store
from adnb.incremental.graph import Graph
from adnb.incremental.manifests import Description
from adnb.incremental.passes import awaits_call
from adnb.incremental.report import History
from adnb.incremental.revision import Revision
from adnb.language.recipes import Recipe, Request
from adnb.language.signatures import Signature
from adnb.language.source import Definition
from adnb.runtime.caller import default_strides

NOTEBOOK_VARIABLE = "JPY_SESSION_NAME"
"""Jupyter's server sets it to the notebook's path."""
_THIS_PROCESS = os.urandom(8).hex()


class _Lock:
    """Lets one thread build at a time, since passes share their memos, and the cache's claims are per process."""

    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.RLock()

    def __call__(self) -> threading.RLock:
        return self._lock


build_lock = _Lock()


class Observer(Protocol):
    def invalidate(self, affected: Collection[str], earlier: Revision) -> None:
        """Drops any state that depends on the `affected` names. Calls under way finish in `earlier`."""


class Workspace:
    def __init__(self, cache_dir: str | os.PathLike[str] | None = None, scope: str | None = None) -> None:
        self.cache_dir = None if cache_dir is None else Store(cache_dir).folder
        self.revision = Revision(Graph(), self._open_store, History(scope or current_scope()))
        self.observers: weakref.WeakSet[Observer] = weakref.WeakSet()
        self.link: Any = None
        """What keeps the definitions that come from Python's objects current: see api/python_link.py."""
        self.classes: dict[str, type] = {}
        """The Python class for each class that is written in loma."""

    def define(self, definitions: Sequence[Definition], imported: Sequence[Definition] = ()) -> set[str]:
        """Checks definitions and builds their declared derivatives. They take effect only if all of that succeeds.

        Returns the names whose meaning may have changed.
        """
        names = [definition.name for definition in definitions]
        with build_lock():
            graph = self.revision.graph.updated([*definitions, *imported])
            affected = graph.affected_since(self.revision.graph)
            revision = self.revision.successor(graph, affected, set(names))
            descriptions = revision.check(names)
            revision.warn(descriptions)
            declared = [each for each, at in zip(descriptions, definitions, strict=True) if at.kind == "derivative"]
            revision.build(default_requests(declared))
            observers = list(self.observers)
            try:
                self._switch(revision, observers, affected)
            except KeyboardInterrupt:
                # Finish the switch before the interrupt propagates, or some observers would keep the old definitions.
                self._switch(revision, observers, affected)
                raise
            return affected

    def adopt(self, definitions: Sequence[Definition]) -> None:
        """Fills an empty workspace with definitions that another has accepted. Each is checked when it is needed."""
        self.revision = self.revision.successor(Graph().updated(definitions), set(), ())

    def replace(self, definitions: Sequence[Definition]) -> None:
        """Puts definitions in force unchecked. Each is checked when it is needed."""
        with build_lock():
            graph = self.revision.graph.updated(definitions)
            affected = graph.affected_since(self.revision.graph)
            self._switch(self.revision.successor(graph, affected, ()), list(self.observers), affected)

    def _switch(self, revision: Revision, observers: list[Observer], affected: set[str]) -> None:
        for observer in observers:
            observer.invalidate(affected, self.revision)
        self.revision = revision

    def _open_store(self) -> Store:
        """Opens the cache anew each time, so that a change to the environment or the folder takes effect at once."""
        store = Store(self.cache_dir)
        if place := store.unsafe_place():
            advice = "set ADNB_CACHE_DIR to a folder that only you can write"
            message = f"adnb is not using its cache, because another user can write {place}; {advice}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        return store


def default_request(recipe: Recipe, signature: Signature) -> Request:
    """The artefact that serves a call on separate, contiguous arrays."""
    return Request(recipe, default_strides(signature))


def default_requests(descriptions: Sequence[Description]) -> list[Request]:
    """The default request of each function that does not wait for a call to give it types."""
    return [
        default_request(recipe, signature)
        for recipe, signature, _, _ in descriptions
        if recipe and signature and not awaits_call(recipe, signature)
    ]


def current_scope() -> str:
    """Where cells and strings come from. If a notebook's name cannot be told, it has no history before this process."""
    notebook = os.environ.get(NOTEBOOK_VARIABLE) or getattr(sys.modules.get("__main__"), "__vsc_ipynb_file__", None)
    try:
        return os.path.abspath(notebook or (_THIS_PROCESS if "ipykernel" in sys.modules else ""))
    except OSError:
        return ""

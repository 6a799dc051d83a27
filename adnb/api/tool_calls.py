"""A call of a function's build for `find_nan` or `profile`, which can be made again and again."""

from __future__ import annotations

import ast
import threading
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

from adnb.api.handles import Function, SpecBinding
from adnb.api.transforms import require_function
from adnb.incremental.passes import awaits_call
from adnb.language import types
from adnb.language.recipes import Request, Tool, written
from adnb.language.source import Definition, Site
from adnb.language.variants import Variant
from adnb.runtime.caller import Caller
from adnb.runtime.library import Library

tool_lock = threading.RLock()
"""The runtime has one state for the tools."""


class _WritesArguments(Exception):
    """Stops the first call before it has run."""


class _ToolBinding(SpecBinding):
    def __init__(self, function: Function, tool: Tool) -> None:
        super().__init__(function.workspace, function.spec)
        self.tool = tool
        self.writes = False
        # Sites must keep their meaning, whatever another thread redefines.
        self.last_revision = function.workspace.revision

    def request(self, variant: Variant) -> Request:
        return replace(super().request(variant), tool=self.tool)

    def library(self, variant: Variant, small: bool) -> Library:
        library = super().library(variant, small=False)
        if any(library.attributes.writes) and not self.writes:
            self.writes = True
            raise _WritesArguments
        return library


class ToolCall:
    """It leaves the user's arguments as they are: a function that writes any is given copies."""

    def __init__(self, tool: Tool, f: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.is_stand_in = hasattr(type(f), "compiled_call")
        """`f` is a sparse derivative or a `hessp`, and this calls the product that lies behind it."""
        if self.is_stand_in:
            (f, arguments), keywords = f.compiled_call(*arguments, **keywords), {}  # type: ignore[attr-defined]
        function = require_function(f, tool)
        self.name = function.__name__
        function = function.with_defaults(len(arguments), keywords)
        if awaits_call(*function.resolved()):
            function, values = function.for_call(arguments, keywords)
            arguments, keywords = tuple(values), {}
        self._binding = _ToolBinding(function, tool)
        self._caller = Caller(self._binding)
        self._given = self._latest = arguments, keywords
        self.locate = self._binding.locate
        self.root = Site(written(self._binding.resolved().recipe).name.partition(".")[0], 0)

    def prepared(self) -> Callable[[], Any]:
        """The next call, with any copies made."""
        if self._binding.writes:
            try:
                self._latest = deepcopy(self._given)
            except (TypeError, ValueError) as error:
                problem = f"`{self.name}` writes its arguments, and they cannot be copied: {error}"
                raise TypeError(f"{self._binding.tool} calls a function several times, but {problem}") from None
        arguments, keywords = self._latest
        return lambda: self._caller(*arguments, **keywords)

    def __call__(self) -> Any:
        try:
            return self.prepared()()
        except _WritesArguments:
            pass
        return self.prepared()()

    def arguments(self, written: bool) -> dict[str, Any]:
        """By name: those that were given, or the copies that the latest call has written."""
        if written and not self._binding.writes:
            return {}
        arguments, keywords = self._latest if written else self._given
        names = (p.name for p in self._binding.signature().parameters if not isinstance(p.type, types.Callable))
        return dict(zip(names, arguments, strict=False)) | keywords

    def definition(self, site: Site) -> Definition:
        return self._binding.revision.graph.definitions[site.definition]

    def node(self, site: Site) -> ast.AST:
        return self.definition(site).nodes[site.node]

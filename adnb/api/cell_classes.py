"""The Python classes for the dataclasses, named tuples and plain classes that loma source defines."""

from __future__ import annotations
import __future__

import ast
import dataclasses
import math
import typing
from collections.abc import Sequence
from typing import Any

import numpy as np

from adnb.api.handles import Function
from adnb.incremental.workspace import Workspace
from adnb.language.definitions import uses
from adnb.language.source import Definition


def python_classes(workspace: Workspace, definitions: Sequence[Definition]) -> dict[str, type]:
    """Runs each `class` statement in Python. An instance of the result is an instance of the loma class."""
    for definition in definitions:
        space = {"__name__": "__main__"} | {
            name: x for name in uses(definition) if (x := _meaning(workspace, name)) is not None
        }
        module = ast.Module([definition.node], [])
        exec(compile(module, definition.source.name, "exec", __future__.annotations.compiler_flag), space)
        workspace.classes[definition.name] = space[definition.name]  # type: ignore[assignment]
    if workspace.link:
        workspace.link.forget()
    return {definition.name: workspace.classes[definition.name] for definition in definitions}


def _meaning(workspace: Workspace, name: str) -> Any:
    """What a name in a class's body is to Python."""
    revision = workspace.revision
    definition = revision.graph.definitions.get(name)
    if definition is None:
        known = {
            "np": np,
            "numpy": np,
            "math": math,
            "dataclass": dataclasses.dataclass,
            "NamedTuple": typing.NamedTuple,
        }
        is_pythons = name in ("min", "max", "round", "bool") or name.startswith("_")
        return known.get(name) or (None if is_pythons else vars(np).get(name))
    if definition.kind == "constant":
        return revision.passes.constant(name)
    if definition.kind in ("function", "derivative"):
        return Function(workspace, name)
    if definition.kind == "import":
        space: dict[str, Any] = {}
        try:
            exec(compile(ast.Module([definition.node], []), definition.source.name, "exec"), space)
        except ImportError:  # It is a `.loma` file.
            return None
        return space.get(name)
    return workspace.classes.get(name)

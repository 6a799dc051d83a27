"""`adnb.compile` and `adnb.load`, and the modules that they return."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from adnb.api.handles import Function
from adnb.api.source_bundles import SourceBundle, pack, unpack
from adnb.api.sources import definitions_of, foreign_path, read_text
from adnb.cache.store import digest
from adnb.incremental.workspace import Workspace, build_lock
from adnb.language.pickling import Reduction, public, reduction
from adnb.language.source import Definition, Source
from adnb.language.types import F32, F64, Struct, Type, dual
from adnb.runtime.structs import struct_class

Folder = str | os.PathLike[str] | None


@public
def compile(
    source: str, precision: int = 64, constants: Mapping[str, object] | None = None, cache_dir: Folder = None
) -> Module:
    """Checks loma source and builds the derivatives that it declares. Other functions are built on first use.

    `precision` is the width of `float` and `int`. `constants` are numbers that the source may use by name.
    """
    if not isinstance(source, str):
        raise TypeError(f"compile needs source text, not {type(source).__name__}; `adnb.load` takes a path")
    # Tracebacks look lines up by the source's name, so different sources need different names.
    name = f"<loma {digest(source)[:6]}>"
    return _module(Source(name, textwrap.dedent(source), precision), constants, Workspace(cache_dir))


@public
def load(
    path: str | os.PathLike[str],
    precision: int = 64,
    constants: Mapping[str, object] | None = None,
    cache_dir: Folder = None,
) -> Module:
    """As `compile`, for a file."""
    source = Source(os.fspath(path), read_text(path), precision)
    return _module(source, constants, Workspace(cache_dir, scope=os.path.abspath(path)))


def _module(source: Source, constants: Mapping[str, object] | None, workspace: Workspace) -> Module:
    define(workspace, definitions_of(source, constants))
    return Module(workspace, source.name, source.precision)


def define(workspace: Workspace, definitions: Sequence[Definition]) -> set[str]:
    """As `Workspace.define`, with the imports of other modules followed."""
    if not workspace.link and not any(map(foreign_path, definitions)):
        return workspace.define(definitions)
    from adnb.api.python_link import link_of  # Other programs need not wait for what reads Python's source.

    return link_of(workspace).define(definitions)


@public
class Module:
    """The functions, derivatives, structs and constants of one source, as attributes."""

    # The user's definitions are attributes too, so private attributes are name-mangled to avoid a clash.
    def __init__(self, workspace: Workspace, name: str, precision: int) -> None:
        vars(self).update(
            variables(workspace, [name for name in workspace.revision.graph.definitions if ":" not in name], precision)
        )
        self.__workspace, self.__name, self.__precision = workspace, name, precision

    def __getattr__(self, name: str) -> Any:
        """Python tries this after the user's functions and structs, so one of those may be called `report`."""
        if name.startswith("_Module__"):
            raise AttributeError(name)
        with build_lock():
            revision = self.__workspace.revision
            definition = revision.graph.definitions.get(name)
            if definition and definition.kind == "constant":
                return revision.passes.constant(name)
            if name == "report":
                return revision.report
            if isinstance(type := _named_type(self.__workspace, name, self.__precision), Struct):
                return struct_class(type)
        raise AttributeError(f"{self.__name} defines no `{name}`", name=name, obj=self)

    def __dir__(self) -> list[str]:
        definitions = self.__workspace.revision.graph.definitions.values()
        constants = [each.name for each in definitions if each.kind == "constant"]
        return list({*(name for name in vars(self) if not name.startswith("_Module__")), *constants, "report"})

    def __repr__(self) -> str:
        return f"<adnb module {self.__name}: {', '.join(self.__workspace.revision.graph.definitions)}>"

    def __reduce__(self) -> Reduction:
        graph = self.__workspace.revision.graph
        return reduction("module", pack(graph, graph.definitions), self.__name, self.__precision)


def restore_module(bundle: SourceBundle, name: str, precision: int) -> Module:
    return Module(unpack(bundle), name, precision)


def variables(workspace: Workspace, names: Collection[str], precision: int) -> dict[str, object]:
    """What Python sees of some definitions: a handle for each function, and two classes for each struct."""
    found: dict[str, object] = {}
    with build_lock():
        definitions = workspace.revision.graph.definitions
        structs = [name for name in names if definitions[name].kind == "struct"]
        for name in ("_dfloat", *structs, *(f"_d{name}" for name in structs)):
            if isinstance(type := _named_type(workspace, name, precision), Struct):
                found[name] = struct_class(type)
        for name in names:
            if definitions[name].kind in ("function", "derivative"):
                found[name] = _handle(workspace, name)
        if classes := [definitions[name] for name in names if definitions[name].kind == "class"]:
            from adnb.api.cell_classes import python_classes

            found |= python_classes(workspace, classes)
    return found


def _handle(workspace: Workspace, name: str) -> object:
    function = Function(workspace, name)
    value = getattr(workspace.revision.graph.definitions[name].node, "value", None)
    if any(keyword.arg == "sparse" for keyword in getattr(value, "keywords", ())):
        from adnb.api.sparse_derivatives import SparseDerivative, is_sparse  # Other programs need not wait for SciPy.

        return SparseDerivative(function) if is_sparse(function) else function
    return function


def _named_type(workspace: Workspace, name: str, precision: int) -> Type | None:
    """Each `_d` before the name of a type stands for a `Diff`."""
    if name in workspace.revision.graph.definitions:
        return workspace.revision.check([name])[0].struct
    if name == "float":
        return F32 if precision == 32 else F64
    inner = _named_type(workspace, name[2:], precision) if name.startswith("_d") else None
    return inner and dual(inner)

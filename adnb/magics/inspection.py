"""`f?`, `f??` and Shift-Tab, which would otherwise describe the Python classes behind functions and structs."""

from __future__ import annotations

import ast
from html import escape
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.oinspect import Inspector

from adnb.api.handle_specs import names
from adnb.api.handles import Function
from adnb.incremental.workspace import Workspace
from adnb.language.diagnostics import clean
from adnb.language.errors import CompileError
from adnb.language.source import Definition
from adnb.runtime.structs import StructClass, struct_class

_OF_THE_PYTHON_CLASS = ("call_def", "string_form", "class_docstring", "init_docstring", "subclasses", "file", "source")


def install(shell: InteractiveShell, workspace: Workspace) -> None:
    def own_fields(obj: object, detail_level: int) -> dict[str, str | None]:
        if isinstance(obj, Function):
            return _function_fields(obj, detail_level > 0)
        return _struct_fields(obj, workspace, detail_level > 0) if isinstance(obj, StructClass) else {}

    class LomaInspector(type(shell.inspector)):  # type: ignore[misc]
        def info(self, obj: object, *rest: Any, detail_level: int = 0, **named: Any) -> Any:
            return super().info(obj, *rest, detail_level=detail_level, **named) | own_fields(obj, detail_level)

        def _info(self, obj: object, *rest: Any, detail_level: int = 0, **named: Any) -> Any:
            """IPython 7 calls this in place of `info`."""
            return super()._info(obj, *rest, detail_level=detail_level, **named) | own_fields(obj, detail_level)

        def _getdef(self, obj: object, oname: str = "") -> Any:
            """Colab's inspector would give the signature of a handle's `__call__`."""
            return Inspector._getdef(self, obj, oname) if isinstance(obj, Function) else super()._getdef(obj, oname)

        def _mime_format(self, text: str, formatter: object = None) -> Any:
            """IPython 7 puts a docstring into HTML as it is."""
            bundle = super()._mime_format(text, formatter)
            return bundle if formatter else bundle | {"text/html": f"<pre>{escape(text)}</pre>"}

    def extend(change: object = None) -> None:
        shell.inspector.__class__ = LomaInspector

    extend()
    # A change of colours makes a new inspector.
    shell.observe(extend, "colors")


def _function_fields(function: Function, detailed: bool) -> dict[str, str | None]:
    """A derivative's source is its declaration, if it has one, and the function that it comes from."""
    graph = function.workspace.revision.graph
    pending, shown = names(function.spec), {}
    for name in pending:
        if name in graph.definitions and name not in shown:
            shown[name] = graph.definitions[name]
            if shown[name].kind == "derivative":
                pending += graph.nodes[name].uses
    fields = _fields("loma function", list(shown.values()), detailed)
    try:
        function.resolved()
    except (CompileError, ValueError) as error:
        fields["docstring"] = f"It no longer compiles.\n\n{error}"
    return fields


def _struct_fields(cls: StructClass, workspace: Workspace, detailed: bool) -> dict[str, str | None]:
    """A class does not know its source, so only the notebook's own structs show theirs."""
    struct, revision = cls.__struct__, workspace.revision
    current = revision.check([struct.name])[0].struct if revision.is_checked(struct.name) else None
    definitions = [revision.graph.definitions[struct.name]] if current and struct_class(current) is cls else []
    own = "".join(ast.get_docstring(each.node) or "" for each in definitions if isinstance(each.node, ast.ClassDef))
    return _fields("loma struct", definitions, detailed) | {
        "init_definition": f"{struct.name}({', '.join(f'{name}: {member}' for name, member in struct.members)})",
        "docstring": None if detailed and definitions else own or "Members that are not given are zero.",
    }


def _fields(kind: str, definitions: list[Definition], detailed: bool) -> dict[str, str | None]:
    fields: dict[str, str | None] = dict.fromkeys(_OF_THE_PYTHON_CLASS) | {"type_name": kind}
    if definitions:
        fields["file"] = f"{definitions[0].source.name}:{definitions[0].node.lineno}"
        fields["source"] = "\n\n".join(map(_text, reversed(definitions))) if detailed else None
    return fields


def _text(definition: Definition) -> str:
    node = definition.node
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    return "\n".join(clean(definition.source.text).split("\n")[first - 1 : node.end_lineno])

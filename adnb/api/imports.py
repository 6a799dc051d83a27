"""The imports of loma source that name a Python module or another `.loma` file."""

from __future__ import annotations

import ast
import importlib
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace

from adnb.api.capture import Capture
from adnb.api.sources import foreign_path, read_text
from adnb.language.definitions import split, uses
from adnb.language.diagnostics import error_at_line
from adnb.language.source import Definition, Source


def resolve(capture: Capture, definitions: Sequence[Definition]) -> None:
    """Adds to `capture` the imports among these definitions, now with links, and all that they lead to."""
    for definition in definitions:
        if (path := foreign_path(definition)) is None or "#" in definition.name:
            continue
        assert isinstance(definition.node, ast.Import | ast.ImportFrom)
        module_name, _, name = (path, "", "") if isinstance(definition.node, ast.Import) else path.rpartition(".")
        folders = [os.path.dirname(os.path.abspath(definition.source.name)), *sys.path]
        files = (os.path.join(folder, *module_name.split(".")) + ".loma" for folder in folders)
        if file := next(filter(os.path.isfile, files), None):
            found = _loma_file(capture, file, module_name, definition.source.precision)
            target = found[1].get(name) if name else found[0]
        else:
            target = _from_python(capture, definition, module_name, name, folders[0])
        if target is None:
            raise _mistake(definition, f"`{module_name}` has no `{name}`")
        capture.add(definition, {"": target})


def _from_python(capture: Capture, definition: Definition, module_name: str, name: str, folder: str) -> str | None:
    sys.path.append(folder)
    try:
        module = importlib.import_module(module_name)
        if name and not hasattr(module, name) and hasattr(module, "__path__"):
            importlib.import_module(f"{module_name}.{name}")
    except ModuleNotFoundError as error:
        if not f"{module_name}.{name}".startswith(error.name or "?"):
            raise
        raise _mistake(
            definition, f"cannot import `{error.name}`: it is neither a Python module nor a `.loma` file"
        ) from None
    finally:
        sys.path.remove(folder)
    space, value = vars(module), module
    if name:
        capture.guards.item(space, name)
        if name not in space:
            return None
        value = space[name]
    return capture.definition_of(value, (id(space), name), module_name, name or module_name)


def _loma_file(capture: Capture, file: str, module_name: str, precision: int) -> tuple[str, dict[str, str]]:
    """The definition of the file as a module, and those of its names."""
    own = split(Source(file, read_text(file), precision))
    module, is_new = capture.new_name((os.path.abspath(file), precision), module_name, "")
    prefix = module.replace(":", "") + ":"
    names = {each.name: prefix + each.name for each in own}
    if is_new:
        renamed = prefixed(own, prefix)
        for each in renamed:
            capture.add(each)
        capture.synthetic(module, "module", None, names)
        capture.note_attributes(node for each in own for node in each.nodes)
        resolve(capture, renamed)
    return module, names


def prefixed(definitions: Iterable[Definition], prefix: str) -> list[Definition]:
    """The definitions of one source under new names, so that they can join those of another."""
    given = list(definitions)
    names = {each.name: each.name if ":" in each.name else prefix + each.name for each in given}

    def links(definition: Definition) -> dict[str, str]:
        old = definition.links if definition.links is not None else {name: name for name in uses(definition)}
        return {name: names[target] for name, target in old.items() if target in names}

    return [replace(each, name=names[each.name], links=links(each)) for each in given]


def _mistake(definition: Definition, message: str) -> Exception:
    node = definition.node
    return error_at_line(definition.source, node.lineno, (node.col_offset, node.end_col_offset or 0), message, "")

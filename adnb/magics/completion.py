"""What Tab offers: the magics' arguments, and loma's names in place of Python's in a `%%loma` cell."""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Iterable, Iterator

from IPython.core.completer import Completion
from IPython.core.interactiveshell import InteractiveShell

from adnb import library
from adnb.api.cache_actions import ACTIONS
from adnb.api.handles import Function
from adnb.incremental.vocabulary import stages
from adnb.incremental.workspace import Workspace
from adnb.magics import built_ins
from adnb.magics.cursor import Cursor, cursor_in
from adnb.magics.meanings import Names
from adnb.magics.tooltips import help_for

# `import a.b` or `from a.b`, and `from a.b import c,`, each without the name that is being typed.
_MODULE_PATH = re.compile(r"^[ \t]*(?:import|from) +(?:([\w.]+)\.)?\Z", re.MULTILINE)
_IMPORTED_NAME = re.compile(r"^[ \t]*from +([\w.]+) +import +(?:\([^)]*|.*)\Z", re.MULTILINE)


def install(shell: InteractiveShell, workspace: Workspace) -> None:
    """Wraps the completer, since a matcher of IPython 7 sees one line, and cannot withhold Python's names."""
    original = shell.Completer.completions

    def completions(text: str, offset: int) -> Iterator[Completion]:
        line = text[:offset].rpartition("\n")[2]
        cursor = cursor_in(text, offset)
        # IPython turns `\alpha` into the letter.
        if cursor and not re.search(r"\\\w+$", line):
            word, candidates = cursor.prefix, _in_cell(cursor, workspace)
        else:
            word = re.split(r"\s", line)[-1]
            candidates = _arguments(shell, line.removesuffix(word).split())
        if candidates is None:
            return original(text, offset)
        found = [each for each in set(candidates) if each.startswith(word) and (word or not each.startswith("_"))]
        found.sort(key=lambda each: (not each.endswith("="), each.lower(), each))
        return (Completion(offset - len(word), offset, each, type="loma") for each in found)

    shell.Completer.completions = completions  # type: ignore[method-assign]


def _arguments(shell: InteractiveShell, before: list[str]) -> Iterable[str] | None:
    match before:
        case ["%%loma", *_, "--precision"]:
            return ["32", "64"]
        case ["%%loma", *given]:
            variables = shell.user_ns.keys() - shell.user_ns_hidden.keys() if "--const" in given else ()
            return ["--const", "--precision", "--report", *variables]
        case ["%loma_show", *_, "--stage"]:
            return stages()
        case ["%loma_show"] | ["%loma_show", "--stage", _]:
            return [name for name, value in shell.user_ns.items() if isinstance(value, Function)]
        case ["%loma_show", *_]:
            return ["--stage"]
        case ["%loma_cache"]:
            return ACTIONS
    return None


def _in_cell(cursor: Cursor, workspace: Workspace) -> Iterable[str] | None:
    """None where IPython knows better: for a module that is not the library's."""
    if cursor.is_in_prose:
        return []
    before = cursor.before.removesuffix(cursor.prefix)
    if found := _MODULE_PATH.search(before) or _IMPORTED_NAME.search(before):
        if not (found[1] and library.is_package(found[1])):
            return None
        return library.submodules(found[1]) if found.re is _MODULE_PATH else built_ins.members(found[1])
    names = Names(cursor, workspace.revision.graph.definitions)
    if cursor.is_after_dot:
        owner = cursor.owner()
        if owner is None or isinstance(owner, ast.Constant):
            return []
        meaning = names.of(owner)
        if isinstance(meaning, ast.Import | ast.ImportFrom):
            return None
        return names.any_members() if isinstance(meaning, ast.Assign | ast.AnnAssign | None) else names.members(meaning)
    signatures = [help_for(names.of(callee)).parameters or "" for callee in cursor.callees()[:1]]
    return [*names.visible(), *keyword.kwlist, *(f"{name}=" for each in signatures for name in _keywords(each))]


def _keywords(parameters: str) -> list[str]:
    try:
        match ast.parse(f"def f{parameters}: pass").body:
            case [ast.FunctionDef(args=arguments)]:
                return [each.arg for each in arguments.args + arguments.kwonlyargs if each.arg != "self"]
    except SyntaxError:
        pass
    return []

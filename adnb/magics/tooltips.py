"""Shift-Tab in a `%%loma` cell, where a name means what it does to loma, and not to Python."""

from __future__ import annotations

import ast
from typing import Any

from adnb.api.handles import Function
from adnb.incremental.workspace import Workspace
from adnb.magics import built_ins
from adnb.magics.built_ins import Help
from adnb.magics.cursor import Cursor, cursor_in
from adnb.magics.meanings import Instance, Meaning, Names


def install(shell: Any, workspace: Workspace) -> None:
    """Only the kernel sees the cell. The shell is given just a name."""
    original = shell.kernel.do_inspect

    def do_inspect(code: str, cursor_pos: int, *rest: Any, **named: Any) -> Any:
        if not (cursor := cursor_in(code, cursor_pos)):
            return original(code, cursor_pos, *rest, **named)
        definitions = workspace.revision.graph.definitions
        name, meaning = _subject(cursor, Names(cursor, definitions))
        # A handle knows more than the text does, such as the signature of a derivative.
        if isinstance(shell.user_ns.get(name), Function) and name in definitions:
            known = definitions[name].node
            if isinstance(meaning, ast.stmt) and ast.dump(meaning) == ast.dump(known):
                return original(name, len(name), *rest, **named)
        data = {"text/plain": _text(name, meaning)} if meaning else {}
        return {"status": "ok", "found": bool(data), "data": data, "metadata": {}}

    shell.kernel.do_inspect = do_inspect


def help_for(meaning: Meaning) -> Help:
    match meaning:
        case str(path):
            return built_ins.help_for(path)
        case ast.FunctionDef(args=arguments, returns=returns):
            result = f" -> {ast.unparse(returns)}" if returns else ""
            return Help(f"({ast.unparse(arguments)}){result}", ast.get_docstring(meaning) or "")
        case ast.ClassDef(body=body):
            fields = [ast.unparse(each) for each in body if isinstance(each, ast.AnnAssign)]
            for each in body:
                if isinstance(each, ast.FunctionDef) and each.name == "__init__":
                    fields = ast.unparse(each.args).split(", ")[1:]
            return Help(f"({', '.join(fields)})", ast.get_docstring(meaning) or "")
        case ast.stmt():
            return Help(None, ast.unparse(meaning))
    return Help(None, "")


def _subject(cursor: Cursor, names: Names) -> tuple[str, Meaning]:
    """The name at the cursor, or else the call around it."""
    candidates = cursor.callees()[:1]
    owner = cursor.owner()
    if not cursor.is_in_prose and (owner or not cursor.is_after_dot):
        name: ast.expr = ast.Attribute(owner, cursor.word) if owner else ast.Name(cursor.word)
        # A variable yields to the call, whose arguments are being typed.
        candidates.insert(len(candidates) if isinstance(names.of(name), Instance) else 0, name)
    return next(((ast.unparse(each), meaning) for each in candidates if (meaning := names.of(each))), ("", None))


def _text(name: str, meaning: Meaning) -> str:
    if isinstance(meaning, Instance):
        return f"{name}: {meaning}"
    parameters, text = help_for(meaning)
    origin = f"Built into loma, as {meaning}." if isinstance(meaning, str) else ""
    return "\n\n".join(filter(None, [name + (parameters or ""), text, origin]))

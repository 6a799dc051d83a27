"""Splits a source into its top-level definitions, and says which names each one might depend on.

Nothing is checked here but syntax. A statement that binds no new name still becomes a definition, under a name that no
program can spell, so that the front end reports it together with the source's other mistakes.
"""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterable, Iterator
from typing import Literal, get_args

from adnb.language.diagnostics import clean, error_at_line
from adnb.language.recipes import TransformKind
from adnb.language.scopes import local_names
from adnb.language.source import Definition, Kind, Source

MAX_CHARACTERS = 4_000_000
TRANSFORMS: tuple[TransformKind, ...] = get_args(TransformKind)

Mode = Literal["rev", "fwd"]
RULE_DECORATORS: dict[str, Mode] = {"custom_rev": "rev", "custom_fwd": "fwd"}


def split(source: Source) -> list[Definition]:
    """The definitions of a source, in order. Raises `CompileError` if it is not Python's syntax."""
    definitions: dict[str, Definition] = {}
    imported: set[tuple[str, str]] = set()
    for position, statement in enumerate(part for whole in _parse(source).body for part in _separated(whole)):
        for name, kind in _bindings(statement):
            if isinstance(statement, ast.Import | ast.ImportFrom):
                # Importing the same thing twice is harmless.
                if (meaning := (name, imports(statement)[name])) in imported:
                    continue
                imported.add(meaning)
            if not name.isidentifier() or name in definitions:
                name = f"{name}#{position}"
            definitions[name] = Definition(name, kind, statement, source)
    return list(definitions.values())


def spelled_name(definition: Definition) -> str:
    """The name as written. It differs from `definition.name` just where the statement binds no new name."""
    return definition.name.partition("#")[0]


def imports(statement: ast.Import | ast.ImportFrom) -> dict[str, str]:
    """The dotted path that each name bound by an import stands for."""
    if isinstance(statement, ast.ImportFrom):
        module = "." * statement.level + (statement.module or "")
        return {alias.asname or alias.name: f"{module}.{alias.name}" for alias in statement.names}
    return {alias.asname or alias.name: alias.name for alias in statement.names}


def uses(definition: Definition) -> list[str]:
    """Every top-level name that a definition might refer to, whether or not it is defined, in a fixed order."""
    node = definition.node
    if definition.links is not None:
        return list(dict.fromkeys(definition.links.values()))
    names: dict[str, None] = {}
    for part in node.body + node.decorator_list + node.bases if isinstance(node, ast.ClassDef) else [node]:
        for name in _free_names(part, definition.nodes if part is node else list(ast.walk(part))):
            names[name] = None
            while name.startswith("_d") and len(name) > 2:
                name = name[2:]
                names[name] = None
    return list(names)


def rule_target(definition: Definition) -> tuple[Mode, str] | None:
    """For a function under `@custom_rev(f)` or `@custom_fwd(f)`: the mode, and the name of `f`."""
    if isinstance(definition.node, ast.FunctionDef):
        for decorator in definition.node.decorator_list:
            match decorator:
                case ast.Call(ast.Name(name), [ast.Name(target)], []) if name in RULE_DECORATORS:
                    return RULE_DECORATORS[name], definition.linked(target) or target
    return None


def quoted_annotation(text: str) -> ast.expr | None:
    """The type that a forward reference such as `"Vec"` spells."""
    try:
        return quietly_parsed(text.strip(), "eval").body if len(text) < 200 else None  # type: ignore[attr-defined]
    except (SyntaxError, ValueError):
        return None


def quietly_parsed(text: str, mode: str) -> ast.AST:
    # Python's warnings about escape sequences would otherwise show on a cache miss but not on a hit.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text, mode=mode)


def _parse(source: Source) -> ast.Module:
    if len(source.text) > MAX_CHARACTERS:
        message = f"this source has {len(source.text):,} characters, and the limit is {MAX_CHARACTERS:,}"
        raise error_at_line(source, 1, None, message, "split it, and pass large tables as arguments")
    text = clean(source.text)
    if (null := text.find("\0")) >= 0:
        line = text.count("\n", 0, null) + 1
        raise error_at_line(source, line, None, "this line holds a null byte", "save the file as UTF-8 text")
    try:
        module = quietly_parsed(text, "exec")
    except SyntaxError as error:
        start = (error.offset or 1) - 1
        end = (error.end_offset or 0) - 1 if error.end_lineno == error.lineno else start
        raise error_at_line(source, error.lineno or 1, (start, end), error.msg, "") from None
    except UnicodeEncodeError as error:
        line = text.count("\n", 0, error.start) + 1
        raise error_at_line(source, line, None, "this line is not valid Unicode", "save the file as UTF-8") from None
    except (RecursionError, MemoryError):
        lengths = [len(line) for line in text.split("\n")]
        message = "this source nests too deeply: a chain of operators or of `elif`s can have about 2,500 links"
        fix = "split the longest chain into several statements"
        raise error_at_line(source, lengths.index(max(lengths)) + 1, None, message, fix) from None
    assert isinstance(module, ast.Module)
    return module


def _separated(statement: ast.stmt) -> list[ast.stmt]:
    """`A, B = 1, 2` is two definitions, so that an edit to one leaves the users of the other alone."""
    match statement:
        case ast.Assign([ast.Tuple([_, *_] as targets)], ast.Tuple(values)) if len(targets) == len(values):
            pairs = zip(targets, values, strict=True)
            return [ast.copy_location(ast.Assign([target], value), statement) for target, value in pairs]
        case ast.Assign([ast.Tuple([_, *_] as targets)], ast.Call() | ast.Name() | ast.Subscript() as whole) if all(
            isinstance(target, ast.Name) for target in targets
        ):
            items = (ast.Subscript(whole, ast.Constant(k), ast.Load()) for k in range(len(targets)))
            assignments = (ast.Assign([target], item) for target, item in zip(targets, items, strict=True))
            return [ast.fix_missing_locations(ast.copy_location(each, statement)) for each in assignments]
    return [statement]


def _bindings(statement: ast.stmt) -> list[tuple[str, Kind]]:
    match statement:
        case ast.FunctionDef(name):
            return [(name, "function")]
        case ast.ClassDef(name, bases, _, body, decorators):
            has_init = any(isinstance(each, ast.FunctionDef) and each.name == "__init__" for each in body)
            has_only_methods = isinstance(body[-1], ast.FunctionDef) and not any(
                isinstance(each, ast.AnnAssign) for each in body
            )
            return [(name, "class" if bases or decorators or has_init or has_only_methods else "struct")]
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name(callee))) if callee in TRANSFORMS:
            return [(name, "derivative")]
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return [(name, "constant")]
        case ast.ImportFrom("math", [ast.alias("*")], 0) | ast.ImportFrom("__future__") | ast.Pass():
            return []
        case ast.Expr(ast.Constant(str())):
            return []
        case ast.Import() | ast.ImportFrom():
            return [(name, "import") for name in imports(statement)]
    return [("", "constant")]


def _free_names(root: ast.AST, nodes: list[ast.AST]) -> Iterator[str]:
    """A local hides a top-level name in the function's body, but not in a call or an annotation."""
    local: set[str] = set()
    if isinstance(root, ast.FunctionDef):
        local = set(local_names(root))
        yield from _names_in([*root.decorator_list, root.args, root.returns])
    for node in nodes:
        match node:
            case ast.Name(name, ast.Load()) if name not in local:
                yield name
            case ast.Call(ast.Name(name)):
                yield name
            case ast.AnnAssign(annotation=annotation) | ast.arg(annotation=annotation):
                yield from _names_in([annotation])


def _names_in(annotations: Iterable[ast.AST | None]) -> Iterator[str]:
    for node in (node for annotation in annotations if annotation for node in ast.walk(annotation)):
        match node:
            case ast.Name(name):
                yield name
            case ast.Constant(str(text)):
                yield from _names_in([quoted_annotation(text)])

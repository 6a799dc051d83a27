"""Finds the syntax of a Python function, and makes sure that it is the syntax of the code that Python would run."""

from __future__ import annotations

import ast
import copy
import dis
import linecache
import warnings
import weakref
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FunctionType
from typing import NamedTuple

from adnb.language.definitions import RULE_DECORATORS
from adnb.language.source import Source

_OUR_DECORATORS = ("simd", "extern", *RULE_DECORATORS)
_INCIDENTAL = ("JUMP", "NULL", "PRECALL", "RESUME", "NOP", "EXTENDED_ARG", "CACHE", "NOT_TAKEN", "FOR_ITER")
"""Instructions that vary with what else was compiled together with a function."""


class NoSource(Exception):
    """Its message describes the function, as the object of a sentence."""


class Syntax(NamedTuple):
    node: ast.stmt
    """A `def` without Python's decorators, which have been applied already; or a lambda, as a statement."""
    source: Source

    @property
    def function(self) -> ast.FunctionDef | ast.Lambda:
        node = self.node.value if isinstance(self.node, ast.Expr) else self.node
        assert isinstance(node, ast.FunctionDef | ast.Lambda)
        return node


# Code objects compare by their contents, but not by their file.
_found: weakref.WeakKeyDictionary[CodeType, Syntax] = weakref.WeakKeyDictionary()


carried: dict[str, None] = {}
"""The texts that pickles have brought, since another process may have no way to read a notebook's cell."""


def text_of(function: FunctionType) -> str:
    """The file as Python last read it. Asking early keeps a later edit of the file from hiding the source."""
    text = "".join(linecache.getlines(function.__code__.co_filename, function.__globals__))
    if not text and not any(_search(function.__code__, each) for each in carried):
        raise NoSource(f"the function `{function.__name__}`, whose source Python does not have")
    return text


def syntax_of(function: FunctionType) -> Syntax:
    code = function.__code__
    if (known := _found.get(code)) and known.source.name == code.co_filename:
        return known
    found = _search(code, text_of(function))
    if found is None:
        linecache.checkcache(code.co_filename)
        found = next(filter(None, (_search(code, text) for text in [text_of(function), *carried])), None)
    if found is None:
        raise NoSource(f"the function `{function.__name__}`, whose file has changed since it was imported")
    _found[code] = found
    return found


@lru_cache(maxsize=16)
def _compiled(text: str) -> tuple[list[ast.FunctionDef | ast.Lambda], list[CodeType]]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse(text)
            code = compile(module, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return [], []
    return [each for each in ast.walk(module) if isinstance(each, ast.FunctionDef | ast.Lambda)], list(_within(code))


def _within(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner
            yield from _within(inner)


def _search(code: CodeType, text: str) -> Syntax | None:
    nodes, codes = _compiled(text)
    namesakes = [each for each in codes if each.co_name == code.co_name]
    namesakes.sort(key=lambda each: (each != code, each.co_firstlineno != code.co_firstlineno))
    # A test runner rewrites `assert`s, with locals that no source can name.
    is_rewritten = any(name.startswith("@") for name in code.co_varnames)
    for each in namesakes:
        is_same = each == code or _essence(each) == _essence(code)
        if (is_same or (is_rewritten and each.co_firstlineno == code.co_firstlineno)) and (node := _node(each, nodes)):
            return Syntax(_as_statement(_mangled(node, code)), Source(code.co_filename, text))
    return None


def _essence(code: CodeType) -> list[object]:
    """What a function does, without where it stands or how its calls are made."""
    found: list[object] = [code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]]
    lines = sorted({line for *_, line in code.co_lines() if line})
    columns = {
        each.positions.col_offset for each in dis.get_instructions(code) if each.positions and "STORE" in each.opname
    }
    for each in dis.get_instructions(code):
        if isinstance(each.argval, CodeType):
            found.append(_essence(each.argval))
        elif not any(word in each.opname for word in _INCIDENTAL):
            found.append((each.opname.replace("METHOD", "ATTR"), repr(each.argval)))
        elif "JUMP" in each.opname or "FOR_ITER" in each.opname:
            target = next((x.positions for x in dis.get_instructions(code) if x.offset >= each.argval), None)
            found.append((each.opname, lines.index(target.lineno) if target and target.lineno in lines else None))
    return [*found, columns]


def _node(code: CodeType, nodes: list[ast.FunctionDef | ast.Lambda]) -> ast.FunctionDef | ast.Lambda | None:
    spans = [(line, start) for line, _, start, end in code.co_positions() if line and start is not None and end]

    def fits(node: ast.FunctionDef | ast.Lambda) -> bool:
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            return (node.name, first) == (code.co_name, code.co_firstlineno)
        start, end = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
        is_around = all(start <= span <= end for span in spans)
        return code.co_name == "<lambda>" and node.lineno == code.co_firstlineno and is_around

    # Of lambdas in one another, the innermost that holds all of the code is the last.
    found = [node for node in nodes if fits(node) and len(node.args.posonlyargs + node.args.args) == code.co_argcount]
    return found[-1] if found else None


def _mangled(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> ast.FunctionDef | ast.Lambda:
    """In a class, Python reads `self.__x` as `self._Class__x`."""
    outer = code.co_qualname.split(".")
    classes = [name for name, after in pairwise(outer) if "<" not in name and after != "<locals>"]

    def private(root: ast.AST) -> list[ast.Attribute]:
        attributes = (each for each in ast.walk(root) if isinstance(each, ast.Attribute))
        return [each for each in attributes if each.attr.startswith("__") and not each.attr.endswith("__")]

    if classes and private(node):
        for each in private(node := copy.deepcopy(node)):
            each.attr = f"_{classes[-1].lstrip('_')}{each.attr}"
    return node


def _as_statement(node: ast.FunctionDef | ast.Lambda) -> ast.stmt:
    if isinstance(node, ast.Lambda):
        return ast.copy_location(ast.Expr(node), node)
    node = copy.copy(node)
    decorators, node.decorator_list = node.decorator_list, []
    for decorator in map(copy.copy, decorators):
        head = decorator.func if isinstance(decorator, ast.Call) else decorator
        name = head.attr if isinstance(head, ast.Attribute) else getattr(head, "id", "")
        if name in _OUR_DECORATORS:
            bare = ast.copy_location(ast.Name(name, ast.Load()), head)
            if isinstance(decorator, ast.Call):
                decorator.func = bare
            node.decorator_list.append(decorator if isinstance(decorator, ast.Call) else bare)
    return node

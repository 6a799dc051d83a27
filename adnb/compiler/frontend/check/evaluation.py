"""Has NumPy work out a constant such as `np.linspace(0, 1, 50) ** 2`.

The checker has accepted the expression, so it calls nothing but the library.
"""

from __future__ import annotations

import ast
import builtins
import copy
import importlib
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from adnb import library
from adnb.compiler.frontend.check import constants, names
from adnb.compiler.frontend.check.context import Context, spell
from adnb.compiler.frontend.shapes import innermost, is_number, rank
from adnb.language.types import Array, Static, Struct, Tuple, Type, parts, within
from adnb.language.values import Typer

_LARGEST_EXPONENT = 10_000
_FIX = "a constant is made of numbers, other constants and the library; compute the rest in a function"


def by_numpy(context: Context, node: ast.expr, type: Type, keeps_type: bool) -> constants.Constant:
    """`type` is what the checker found. Its widths hold, but its lengths may be open."""
    try:
        used = {each.id: names.resolve(context, each.id) for each in ast.walk(node) if isinstance(each, ast.Name)}
        variables = {name: _python(found.type, iter(found.data)) for name, found in used.items() if found}
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            value = eval(compile(_Bounded().expression(node), "<constant>", "eval"), variables | {"_bounded": _bounded})
        typer = Typer("global")
        found = typer.type(_as_checked(value, type, keeps_type))
        if any(isinstance(each, Static) and each.kind == "opaque" for each in within(found)):
            raise TypeError("it is not made of numbers")
    except Exception as error:
        raise context.mistake(node, f"`{spell(node)}` cannot be worked out at compile time: {error}", _FIX) from None
    if sum(array.size for array in typer.arrays) > constants.MOST_CELLS:
        message = f"this constant has over {constants.MOST_CELLS:,} numbers"
        raise context.mistake(node, message, "pass it as an argument, or import it from a Python module")
    cells = [array.reshape(-1) for array in typer.arrays]
    return constants.Constant(found, tuple(tuple((x.view(x.real.dtype)).tolist()) for x in cells))


class _Bounded(ast.NodeTransformer):
    """Has each exponent tested first, since Python would work on `9 ** 9 ** 9` for hours."""

    def expression(self, node: ast.expr) -> ast.Expression:
        return ast.fix_missing_locations(ast.Expression(self.visit(copy.deepcopy(node))))

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Pow | ast.LShift):
            node.right = ast.Call(ast.Name("_bounded", ast.Load()), [node.right], [])
        return node


def _bounded(exponent: Any) -> Any:
    if isinstance(exponent, int) and exponent > _LARGEST_EXPONENT:
        raise OverflowError("the power is too large")
    return exponent


def _as_checked(value: Any, type: Type, keeps_type: bool) -> Any:
    element = innermost(type)
    if isinstance(value, list | tuple | range | zip) and isinstance(type, Array) and type.is_list and not keeps_type:
        return [_as_checked(item, type.element, False) for item in value]
    if is_number(element):
        if not rank(type) and not keeps_type and str(element)[-2:] != "32":
            return np.asarray(value).item()
        return np.asarray(value).astype(str(element))[()]
    return value


def _python(type: Type, data: Any) -> Any:
    """A constant as NumPy's functions take it."""
    if isinstance(type, Static):
        if type.kind == "builtin":
            return _imported(type.value)
        if type.is_data or type.kind == "dtype":
            return type.python if type.is_data else np.dtype(str(type.value))
    elif isinstance(type, Tuple) and type.form in ("tuple", "list", "dict"):
        items = [_python(item, data) for item in type.items]
        return (
            dict(zip(type.keys, items, strict=True))
            if type.form == "dict"
            else items
            if type.form == "list"
            else tuple(items)
        )
    elif not isinstance(type, Tuple) and (is_number(type) or not isinstance(type, Struct)):
        cells = next(data)
        if not isinstance(cells, constants.Bound):
            nested = replace(constants.Constant(type), data=(cells,)).python
            return nested if isinstance(type, Array) and type.is_list else np.array(nested, str(innermost(type)))[()]
    raise TypeError(f"it uses `{type if parts(type) else str(type).partition(' ')[2] or type}`")


def _imported(path: str) -> Any:
    if "." not in path and not library.is_module(path):
        homes = ["numpy", *names.BARE_HOMES] if path not in ("float", "int", "bool", "min", "max", "abs", "sum") else []
        found = (getattr(importlib.import_module(home), path, None) for home in homes)
        return next((each for each in found if each is not None), None) or _pythons(path)
    if library.is_module(path):
        return importlib.import_module(path)
    module, _, name = path.rpartition(".")
    return getattr(_imported(module), name)


def _pythons(name: str) -> Any:
    """A bare `sum`, `min` or `max` of an array is NumPy's."""
    plain = getattr(builtins, name)

    def either(*arguments: Any, **keywords: Any) -> Any:
        is_array = len(arguments) == 1 and isinstance(arguments[0], np.ndarray | list)
        return (getattr(np, name) if is_array else plain)(*arguments, **keywords)

    return either if name in ("sum", "min", "max") else plain

"""Products, factorisations and solves, on vectors and matrices, with the defaults of NumPy and SciPy."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    containers,
    conversions,
    elementwise,
    lists,
    operators,
    reductions,
    statics,
    views,
)
from adnb.compiler.frontend.check.context import each
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import array_of, element_of, lengths, rank, shape_text
from adnb.language.types import BOOL, Array, Scalar, Tuple, Type

if TYPE_CHECKING:
    from adnb.compiler.frontend.check.use import Use

_CHECKS = ("check", "check_finite")
"""SciPy's `check_finite` is accepted and changes nothing."""
_TRANSPOSES = {"N": 0, "T": 1, "C": 2}


def product(scope: Scope, node: ast.AST, operands: list[tree.Expr], name: str) -> tree.Expr:
    operands = each(lambda operand: _operand(scope, operand, name, (1, 2)), operands)
    left, right = (lengths(operand.type) for operand in operands)
    if _differ(left[-1], right[0]):
        raise scope.mistake(node, f"the shapes {shape_text(left)} and {shape_text(right)} do not fit in a product")
    element = _promoted(scope, operands)
    if element == BOOL:
        raise scope.mistake(node, f"{name} cannot multiply two arrays of bools", "convert one with `.astype(int)`")
    converted = [elementwise.as_elements(scope, operand, element) for operand in operands]
    return tree.Product(array_of(element, left[:-1] + right[1:]), node, converted)


def _differ(first: int | None, second: int | None) -> bool:
    return first is not None and second is not None and first != second


def _promoted(scope: Scope, arrays: list[tree.Expr]) -> Scalar:
    return conversions.promotion([elementwise.element(scope, array) for array in arrays])[0]


def _operand(scope: Scope, value: tree.Expr, name: str, ranks: tuple[int, ...]) -> tree.Expr:
    value = lists.as_array(scope, value)
    if rank(value.type) not in ranks:
        wanted = " or ".join(("a vector", "a matrix")[each - 1] for each in ranks)
        fix = "loop over the first axis" if rank(value.type) > 2 else ""
        if name == "`@`" and isinstance(value.type, Scalar):
            fix = "to scale an array, write `*`"
        raise scope.mistake(value.node, f"{name} needs {wanted} here, but this is `{scope.show(value.type)}`", fix)
    return elementwise.numeric(scope, value, f"an operand of {name}")


def _system(use: Use, matrix: tree.Expr, *right: tree.Expr) -> list[tree.Expr]:
    """A square matrix, and any right-hand side that fits it, as floats of one width."""
    scope = use.scope
    matrix = _operand(scope, matrix, use.spelled, (2,))
    right = tuple(_operand(scope, side, use.spelled, (1, 2)) for side in right)
    shape = lengths(matrix.type)
    if _differ(*shape):
        raise scope.mistake(matrix.node, f"{use.spelled} needs a square matrix, but this has shape {shape_text(shape)}")
    for side in right:
        other = lengths(side.type)
        if _differ(shape[0], other[0]):
            message = f"the shapes {shape_text(shape)} and {shape_text(other)} do not fit in a system of equations"
            raise scope.mistake(use.node, message)
    element = reductions.floats_for(scope, _promoted(scope, [matrix, *right]))
    return [elementwise.as_elements(scope, operand, element) for operand in (matrix, *right)]


def _routine(use: Use, name: str, operands: list[tree.Expr], type: Type | None = None) -> tree.Expr:
    raises = bool(use.setting(use.keyword("check"), "check", True))
    return tree.Routine(type or operands[-1].type, use.node, operands, name, raises)


def _dot(use: Use) -> tree.Expr:
    operands, _ = use.operands(2)
    if use.name == "dot" and any(isinstance(operand.type, Scalar) for operand in operands):
        return use.each_element(operands, lambda x, y: operators.binary(use.scope, use.node, ast.Mult(), x, y))
    return product(use.scope, use.node, operands, use.spelled)


def _outer(use: Use) -> tree.Expr:
    scope, node = use.scope, use.node
    left, right = (views.flat(scope, node, use.numeric_array(operand)) for operand in use.operands(2)[0])
    return operators.binary(scope, node, ast.Mult(), views.with_new_axis(scope, node, left, 1), right)


def _diagonal(use: Use) -> tree.Expr:
    (array,), _ = use.operands(1)
    array = _operand(use.scope, array, use.spelled, (1, 2) if use.name == "diag" else (2,))
    shape = lengths(array.type)
    element = element_of(array.type)
    if len(shape) == 1:
        return tree.Routine(array_of(element, shape * 2), use.node, [array], "diagonal_matrix")
    length = None if shape[0] is None or shape[1] is None else min(shape[0], shape[1])
    diagonal = tree.Diagonal(type := Array(element, length), use.node, [array], use.scope.sharing.read_only(type))
    return reductions.total(use.scope, use.node, diagonal) if use.name == "trace" else diagonal


def _cholesky(use: Use) -> tree.Expr:
    scipy = use.module == "scipy.linalg"
    (matrix,), settings = use.operands(
        1, ("lower",) * (not use.module.startswith(("numpy", "core"))), ("upper",) * (not scipy) + _CHECKS
    )
    (matrix,) = _system(use, matrix)
    lower = use.setting(settings.get("lower"), "lower", not scipy) and not use.setting(settings.get("upper"), "upper")
    if lower:
        return _routine(use, "cholesky", [matrix])
    factor = _routine(use, "cholesky", [views.transposed(use.scope, use.node, matrix)])
    return views.transposed(use.scope, use.node, factor)


def _substituted(use: Use, triangle: tree.Expr, right: tree.Expr, lower: bool, transpose: bool) -> tree.Expr:
    if transpose:
        triangle, lower = views.transposed(use.scope, use.node, triangle), not lower
    return _routine(use, "solve_lower" if lower else "solve_upper", [triangle, right])


def _solve_triangular(use: Use) -> tree.Expr:
    operands, settings = use.operands(2, ("trans", "lower"), _CHECKS)
    triangle, right = _system(use, *operands)
    given = settings.get("trans")
    letter = given and statics.python(given)
    transpose = _TRANSPOSES.get(letter, -1) if isinstance(letter, str) else use.setting(given, "trans")
    if given and transpose not in _TRANSPOSES.values():
        raise use.scope.mistake(given.node, '`trans` is 0 or "N" for the matrix, and 1 or "T" for its transpose')
    return _substituted(use, triangle, right, bool(use.setting(settings.get("lower"), "lower")), bool(transpose))


def _cho_solve(use: Use) -> tree.Expr:
    scope, (pair, side) = use.scope, use.arguments(2, keywords=_CHECKS)
    if not (isinstance(pair.type, Tuple) and len(pair.type.items) == 2):
        message = f"{use.spelled} needs the factor and its `lower` flag as a pair"
        raise scope.mistake(pair.node, message, "write `cho_solve((cholesky(a), True), b)`")
    triangle, flag = containers.items(scope, pair, use.before)
    factor, right = _system(use, triangle, side)
    lower = bool(use.setting(flag, "lower"))
    # The factor is evaluated once, by the outer solve, because that reads its triangle before the inner solve runs.
    first, again = scope.kept(factor)
    return _substituted(use, first, _substituted(use, again, right, lower, not lower), lower, lower)


def _solve(use: Use) -> tree.Expr:
    operands, _ = use.operands(1 if use.name == "inv" else 2, keywords=_CHECKS)
    return _routine(use, use.name, _system(use, *operands))


def _determinant(use: Use) -> tree.Expr:
    operands = _system(use, *use.operands(1, keywords=("check",) * (use.name == "logdet"))[0])
    element = element_of(operands[0].type)
    return _routine(use, use.name, operands, Tuple((element, element)) if use.name == "slogdet" else element)


RULES: dict[str, Callable[[Use], tree.Expr]] = {
    **dict.fromkeys(["dot", "matmul"], _dot),
    **dict.fromkeys(["diag", "diagonal", "trace"], _diagonal),
    **dict.fromkeys(["solve", "inv"], _solve),
    **dict.fromkeys(["det", "logdet", "slogdet"], _determinant),
    "outer": _outer,
    "cholesky": _cholesky,
    "solve_triangular": _solve_triangular,
    "cho_solve": _cho_solve,
}

"""Views of an array's storage: slices, new axes, transposes and reshapes."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    builtins,
    constants,
    containers,
    conversions,
    elementwise,
    expressions,
    statics,
    type_syntax,
)
from adnb.compiler.frontend.check.context import counted, each
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import array_of, innermost, is_sequence, lengths, rank, shape_text
from adnb.language.types import I64, NONE, Array, Type

if TYPE_CHECKING:
    from adnb.compiler.frontend.check.use import Use


def sliced(
    scope: Scope, node: ast.AST, array: tree.Expr, axis: int, index: tree.Expr, before: list[tree.Statement]
) -> tree.Expr:
    def bound(value: tree.Expr) -> tree.Expr:
        return conversions.exactly(scope, [expressions.whole_number(scope, value, "a bound of a slice")], I64)[0]

    values = (
        [statics.loaded(scope, x) for x in index.operands]
        if isinstance(index, tree.MakeStruct)
        else containers.items(scope, index, before)
    )
    given = {name: value for name, value in zip(("start", "stop", "step"), values, strict=True) if value.type != NONE}
    if not given:
        return array
    return window(scope, node, array, axis, dict(zip(given, each(bound, given.values()), strict=True)))


def window(scope: Scope, node: ast.AST, array: tree.Expr, axis: int, bounds: dict[str, tree.Expr]) -> tree.Expr:
    """A slice, with any of `start`, `stop` and `step` as int64s."""
    known = {name: int(value.value) for name, value in bounds.items() if isinstance(value, tree.Literal)}
    if known.get("step") == 0:
        raise scope.mistake(bounds["step"].node, "the step of a slice must not be zero")
    shape = list(lengths(array.type))
    whole, shape[axis] = shape[axis], None
    if whole is not None and len(known) == len(bounds):
        shape[axis] = len(range(whole)[slice(*map(known.get, ("start", "stop", "step")))])
    assert isinstance(array.type, Array)
    if axis == 0:
        type: Type = replace(array.type, length=shape[0])
    else:
        type = array_of(innermost(elementwise.rectangular(scope, array).type), shape)
    return tree.Slice(type, node, [array, *bounds.values()], axis, tuple(bounds))


def rearranged(scope: Scope, node: ast.AST, array: tree.Expr, axes: Sequence[int | None]) -> tree.Expr:
    """The array with its axes in this order. None is a new one, of length 1."""
    shape = lengths(elementwise.rectangular(scope, array).type)
    type = array_of(innermost(array.type), [1 if axis is None else shape[axis] for axis in axes])
    type_syntax.check_size(scope.context, type, node)
    return tree.Rearrange(type, node, [array], tuple(axes))


def with_new_axis(scope: Scope, node: ast.AST, array: tree.Expr, axis: int) -> tree.Expr:
    return rearranged(scope, node, array, [*range(axis), None, *range(axis, rank(array.type))])


def transposed(scope: Scope, node: ast.AST, array: tree.Expr) -> tree.Expr:
    return rearranged(scope, node, array, range(rank(array.type))[::-1])


def flat(scope: Scope, node: ast.AST, array: tree.Expr) -> tree.Expr:
    return array if rank(array.type) == 1 else _reshaped(scope, node, array, [conversions.index(node, -1)])


def axes_named(use: Use, values: Sequence[tree.Expr], array: tree.Expr) -> list[int]:
    """Constant axes, written one by one or as a tuple, each counted from the front."""
    count, axes = rank(array.type), []
    for value in (
        containers.items(use.scope, values[0], []) if len(values) == 1 and is_sequence(values[0].type) else values
    ):
        axis, node = use.setting(value, "axis"), value.node
        if not -count <= axis < count:
            raise use.scope.mistake(node, f"`{use.scope.show(array.type)}` has no axis {axis}")
        if axis % count in axes:
            raise use.scope.mistake(node, f"axis {axis % count} is named twice")
        axes.append(axis % count)
    return axes


def _reshaped(scope: Scope, node: ast.AST, array: tree.Expr, sizes: list[tree.Expr]) -> tree.Expr:
    old = lengths(elementwise.rectangular(scope, array).type)
    asked = [int(size.value) if isinstance(size, tree.Literal) else None for size in sizes]
    negative = [length for length in asked if length is not None and length < 0]
    if negative not in ([], [-1]):
        raise scope.mistake(node, "a shape can have one -1, for the length that is left, and no other negative length")
    free = asked.index(-1) if negative else None
    shape = [None if length == -1 else length for length in asked]
    if None not in (*old, *asked):
        total, others = (math.prod(length for length in each if length is not None) for each in (old, shape))
        if (total != others) if free is None else (others == 0 or total % others):
            raise scope.mistake(node, f"cannot reshape an array of shape {shape_text(old)} to {shape_text(asked)}")
        shape = [total // others if length is None else length for length in shape]
    if any(length and length > constants.MAX_LENGTH for length in shape):
        shape = [None] * len(shape)
    checked = [size if k == free else tree.Intrinsic(I64, size.node, [size], "size") for k, size in enumerate(sizes)]
    return tree.Reshape(array_of(innermost(array.type), shape), node, [array, *checked], free)


def _reshape(use: Use) -> tree.Expr:
    most = type_syntax.MAX_AXES
    array, rest = use.operand_and_rest(1, most)
    sizes = builtins.shape_given(use, rest, most)
    if not sizes:
        raise use.scope.mistake(use.node, "an array has at least one axis", "take its element with `.item()`")
    return _reshaped(use.scope, use.node, array, sizes)


def _ravel(use: Use) -> tree.Expr:
    (array,), _ = use.operands(1)
    array = elementwise.rectangular(use.scope, use.array(array))
    if use.name == "flatten":
        return flat(use.scope, use.node, builtins.copied(use.scope, use.node, array))
    return tree.Ravel(flat(use.scope, use.node, array).type, use.node, [array])


def _transpose(use: Use) -> tree.Expr:
    array, rest = use.operand_and_rest(0, type_syntax.MAX_DEPTH)
    if not rest or rest[0].type == NONE:
        return transposed(use.scope, use.node, array)
    axes = axes_named(use, rest, array)
    if len(axes) != rank(array.type):
        message = (
            f"{use.spelled} needs all {counted(rank(array.type), 'position')} of the axes, but here has {len(axes)}"
        )
        raise use.scope.mistake(use.node, message)
    return rearranged(use.scope, use.node, array, axes)


RULES: dict[str, Callable[[Use], tree.Expr]] = {
    "reshape": _reshape,
    "ravel": _ravel,
    "flatten": _ravel,
    "transpose": _transpose,
}

"""A derivative of a sparse matrix, or by one, has the pattern of that matrix. Any other int of a derivative is zero."""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.autodiff.buffers import check_shapes, each_number, private_copy
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.values import Value
from adnb.language.sparse import pattern_leaves
from adnb.language.types import Tuple, Type


def with_patterns(b: Builder, types: Sequence[Type], derivative: list[Value], model: Sequence[Value]) -> list[Value]:
    """`derivative`, with the patterns of `model`. Both start with the leaves of values of these types."""
    result = list(derivative)
    for k in _positions(types):
        result[k] = private_copy(b, model[k])
    return result


def check_patterns(
    b: Builder, types: Sequence[Type], given: Sequence[Value], model: Sequence[Value], what: str
) -> None:
    """Raises ValueError unless the derivative that is `given` has its entries where `model` has them."""
    text = f"{what} must have the pattern of its sparse matrix, entry for entry"

    def check_equal(x: Value, y: Value) -> None:
        b.check(b.prim("eq", x, y), "ValueError", text)

    for k in _positions(types):
        if is_memory(model[k]):
            check_shapes(b, given[k], model[k], text)
            each_number(b, [given[k], model[k]], lambda pair, at: check_equal(*(b.load(x, at) for x in pair)))
        else:
            check_equal(given[k], model[k])


def _positions(types: Sequence[Type]) -> list[int]:
    return [k for k, flag in enumerate(pattern_leaves(Tuple(tuple(types)))) if flag]

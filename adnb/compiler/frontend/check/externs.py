"""The primitives by which the library stands on NumPy's and SciPy's own code, and the decorators that give it rules."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import calls, containers, conversions, operators, statics
from adnb.compiler.frontend.check.given import Given
from adnb.compiler.frontend.shapes import innermost, is_number, is_ragged
from adnb.compiler.ir.primitives import special_primitive
from adnb.language.types import BOOL, F64, Static, Tuple, Type

if TYPE_CHECKING:
    from adnb.compiler.frontend.check.use import Use

RuleKind = Literal["linearised_by", "transposed_by"]
_MANY = 10**9


def library_rule(decorator: ast.expr) -> tuple[str, str] | None:
    """For `@core.linearised_by(f)` or `@core.transposed_by(f)`: which of the two it is, and the name of `f`."""
    match decorator:
        case ast.Call(ast.Attribute(ast.Name("core"), "linearised_by" | "transposed_by" as kind), [ast.Name(rule)], []):
            return kind, rule
    return None


def is_out_of_line(decorator: ast.expr) -> bool:
    """`@core.out_of_line` marks a function that runs for so long that inlining would only add compile time."""
    return ast.unparse(decorator) == "core.out_of_line"


def can_pass_to_python(type: Type) -> bool:
    if isinstance(type, Tuple):
        return type.form in ("tuple", "list") and all(map(can_pass_to_python, type.items))
    return type.is_data if isinstance(type, Static) else is_number(innermost(type)) and not is_ragged(type)


def _call_python(use: Use) -> tree.Expr:
    """`core.call_python("numpy.linalg.eigh", outputs, a, UPLO="L")` gives `outputs`, filled from what the call returns.

    That is a new array, a number that only tells a type, None for what is not wanted, or a tuple of those.
    """
    scope, node = use.scope, use.node
    path, outputs, *positional = use.arguments(2, _MANY, tuple(use.keywords))
    for value in (outputs, *positional, *use.keywords.values()):
        if not can_pass_to_python(value.type):
            raise scope.mistake(value.node, f"NumPy and SciPy cannot be given `{scope.show(value.type)}` from here")
    keywords = containers.made(scope, node, list(use.keywords.values()), "dict", tuple(use.keywords))
    return tree.Intrinsic(
        outputs.type, node, [path, outputs, containers.made(scope, node, positional, "tuple"), keywords], "call_python"
    )


def _of_floats(use: Use, name: str, values: list[tree.Expr]) -> tree.Expr:
    type, weak = conversions.promotion(values)
    type, weak = (type, weak) if type.kind == "float" else (use.scope.float, True)
    return operators.primitive(use.scope, use.node, name, values, type, weak)


def _special(use: Use) -> tree.Expr:
    """`core.special("jv", v, x)` calls the C function behind `scipy.special.jv`. No derivative passes through it."""
    name, *numbers = use.arguments(2, _MANY)
    return _of_floats(use, special_primitive(statics.python(name), len(numbers)), numbers)


def _each(use: Use) -> tree.Expr:
    """`core.each(f, x, y)` applies a function of real numbers to operands that are broadcast together."""
    function, *operands = use.arguments(2, _MANY)
    return use.each_element(operands, lambda *numbers: calls.apply(use.scope, use.node, function, Given(numbers)))


def _is_varied(use: Use) -> tree.Expr:
    """`core.is_varied(x)` tells whether a float in `x` depends on something that is being differentiated by."""
    return tree.Intrinsic(BOOL, use.node, [use.value()], "is_varied")


def _probe(use: Use) -> tree.Expr:
    """`core.probe(value)` is a direction for `jvp`, of any type, that moves just the floats that are varied.

    `core.probe(value, whole)` heeds no differentiation after the first that varies anything in `whole`.
    """
    values = use.arguments(1, 2)
    return tree.Intrinsic(values[0].type, use.node, list(values), "probe")


def _moved(use: Use) -> tree.Expr:
    """`core.moved(value, direction, distance)` is `value + distance * direction`, for a value of any type."""
    value, direction, distance = use.arguments(3)
    assert value.type == direction.type
    return tree.Intrinsic(
        value.type, use.node, [value, direction, *conversions.exactly(use.scope, [distance], F64)], "moved"
    )


RULES: dict[str, Callable[[Use], tree.Expr]] = {
    "call_python": _call_python,
    "special": _special,
    "polygamma": lambda use: _of_floats(use, "polygamma", use.numbers(2)),
    "each": _each,
    "is_varied": _is_varied,
    "probe": _probe,
    "moved": _moved,
}

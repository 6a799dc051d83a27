"""Passing one argument: its conversion, and what the callee may do with its memory."""

from __future__ import annotations

import ast
from dataclasses import replace

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import access, conversions, flow, joins, lists
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import holds_references, is_ragged, leaf_types, outline
from adnb.language.recipes import Recipe, Transform, written
from adnb.language.signatures import Parameter
from adnb.language.types import Array, Callable, Scalar, Static, Struct, Type


def passed(
    scope: Scope, value: tree.Expr, parameter: Parameter, name: str, recipe: Recipe | None, before: list[tree.Statement]
) -> tree.Expr:
    wanted, role = parameter.type, f"the parameter `{parameter.name}` of `{name}`"
    if parameter.mode == "out" and not isinstance(wanted, Array):
        argument = _out_argument(scope, value, wanted, role, before)
        if recipe and parameter.origin is not None and _may_write_inputs(recipe):
            scope.sharing.forward_out(written(recipe), parameter.origin, argument.place, scope.context.site(value.node))
        return argument
    if not isinstance(wanted, Callable):
        value = conversions.convert(scope, value, wanted, role)
    if isinstance(wanted, Scalar) or recipe is None or not leaf_types(wanted):
        return value
    if parameter.mode == "out":
        scope.sharing.write(value, scope.context.site(value.node))
    elif parameter.origin is not None and not (parameter.mode == "in" and _is_copied(wanted)):
        source = written(recipe)
        if recipe == source or _may_write_inputs(recipe):
            scope.sharing.pass_to(source, parameter.origin, value)
    return value


def _is_copied(type: Type) -> bool:
    return isinstance(type, Struct) and not holds_references(type)


def _may_write_inputs(recipe: Recipe) -> bool:
    """True for a written function and its `fwd_diff`s. Every other transform works on copies of its inputs."""
    return not isinstance(recipe, Transform) or (recipe.kind == "fwd_diff" and _may_write_inputs(recipe.of))


def _out_argument(
    scope: Scope, value: tree.Expr, wanted: Type, role: str, before: list[tree.Statement]
) -> tree.OutArgument:
    node = value.node
    binding = scope.binding(node.id) if isinstance(node, ast.Name) else None
    holding = binding and scope.locals.get(binding.name)
    if binding and holding and not holding.absent:
        # An earlier argument may have given this local another type.
        value = flow.held(scope, binding.name, holding, node)
        wider = joins.join(scope, (holding.type, holding.weak), (wanted, False))
        if (
            binding.fixed is None
            and wider
            and (wider != (holding.type, holding.weak) or isinstance(holding.type, Static))
        ):
            widened = replace(conversions.widen(scope, value, wider[0]), weak=False)
            before += flow.bind(scope, binding.name, node, widened, holding, constant=False)
        elif binding.mode == "local" and is_ragged(wanted) and outline(wanted) == outline(value.type):
            before += flow.bind(scope, binding.name, node, conversions.widen(scope, value, wanted), holding)
        value = flow.held(scope, binding.name, scope.locals[binding.name], node)
    elif isinstance(value, tree.Index):
        lists.make_room(scope, value, wanted)
    if not isinstance(value, tree.Local | tree.Member | tree.Index):
        message = f"{role} is an `Out`, so it needs a variable, a member or an element to write to"
        raise scope.mistake(node, message, f"declare one, as in `out: {scope.show(wanted)}`, and pass that")
    if value.type != wanted:
        message = f"{role} is `Out[{scope.show(wanted)}]`, but this is `{scope.show(value.type)}`"
        raise scope.mistake(node, message, f"an `Out` is shared, never converted: declare it `{scope.show(wanted)}`")
    access.writable(scope, value, plain=False)
    return tree.OutArgument(wanted, node, value)

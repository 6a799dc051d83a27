"""Every kind of derivative, from one primitive: a run on dual numbers. A gradient is one run for each input."""

import functools
import operator

from .duals import Dual, add, chain, is_reverse, new_tag, split, tag_of
from .functions import Function, unwrapped
from .loma_types import FLOAT, ArrayType, Parameter, TupleType, is_float
from .values import Array, Place, Struct, convert, copy_back, floats_in, map_floats, with_floats, zero


def _dot(left, right):
    return functools.reduce(add, map(chain, left, right), 0.0)


def _zeroed(value):
    return map_floats(lambda _: 0.0, value)


def _part(value, tag, which):
    return map_floats(lambda x: split(x, tag)[which], value)


def _outputs(function, result, arguments):
    outs = [value for p, value in zip(function.parameters, arguments, strict=True) if p.direction == "Out"]
    return ([] if result is None else [result]) + [out.load() if type(out) is Place else out for out in outs]


def _push_forward(function, arguments, slopes, reverse):
    """Runs on copies. `slopes` has a list for each perturbed position; `None` in one leaves that float alone."""
    tag = new_tag(reverse)
    copies = []
    for position, argument in enumerate(arguments):
        floats = floats_in(argument)
        if position in slopes:
            floats = [x if s is None else Dual(tag, x, s) for x, s in zip(floats, slopes[position], strict=True)]
        copies.append(with_floats(argument, floats))
    return tag, function.run(copies), copies


def _pull_back(function, arguments, positions, weigh):
    """Gives the result, the arguments as the call left them, and the gradient for each position."""
    _, result, written = _push_forward(function, arguments, {}, reverse=True)
    gradients = []
    with function.program.silence():
        for position in positions:
            count = len(floats_in(arguments[position]))
            entries = []
            for entry in range(count):
                unit = [1.0 if other == entry else None for other in range(count)]
                tag, *outcome = _push_forward(function, arguments, {position: unit}, reverse=True)
                entries.append(weigh([split(x, tag)[1] for x in floats_in(_outputs(function, *outcome))]))
            gradients.append(with_floats(arguments[position], entries))
    return result, written, gradients


def _as_given(function, arguments):
    """Transforms see `3` for a float parameter as the float that it becomes."""
    pairs = zip(function.parameters, arguments, strict=False)
    return [convert(value, p.type) if is_float(p.type) and type(value) is not Place else value for p, value in pairs]


def _write_outs(function, arguments, written):
    for parameter, argument, changed in zip(function.parameters, arguments, written, strict=True):
        if parameter.direction == "Out":
            copy_back(argument, changed)


def _selection(function, wrt):
    """The positions, their type taken together, and a function that packs one value for each as `wrt` is packed."""
    many = isinstance(wrt, tuple)
    positions = [function.position(item) if isinstance(item, str) else item for item in (wrt if many else [wrt])]
    types = tuple(function.parameters[position].type for position in positions)
    return (positions, TupleType(types), tuple) if many else (positions, types[0], operator.itemgetter(0))


def value_and_grad(function, wrt=0, memory=None):
    """There is no tape here, so any `memory` is enough."""
    positions, gradient_type, pack = _selection(function, wrt)

    def run(arguments):
        arguments = _as_given(function, arguments)
        value, written, gradients = _pull_back(function, arguments, positions, operator.itemgetter(0))
        _write_outs(function, arguments, written)
        return value, pack(gradients)

    return Function(function.program, function.parameters, TupleType((function.result, gradient_type)), run)


def grad(function, wrt=0):
    both = value_and_grad(function, wrt)
    return Function(function.program, both.parameters, both.result.items[1], lambda arguments: both.run(arguments)[1])


def jvp(function, wrt=0):
    positions, tangent_type, _ = _selection(function, wrt)

    def run(given):
        arguments, tangents = _as_given(function, given), convert(given[-1], tangent_type)
        slopes = dict(zip(positions, map(floats_in, tangents if isinstance(wrt, tuple) else [tangents]), strict=True))
        tag, result, written = _push_forward(function, arguments, slopes, reverse=False)
        _write_outs(function, arguments, _part(written, tag, 0))
        outputs = unwrapped(_outputs(function, result, written))
        return _part(outputs, tag, 0), _part(outputs, tag, 1)

    parameters = [*function.parameters, Parameter("tangent", tangent_type)]
    return Function(function.program, parameters, TupleType((function.result, function.result)), run)


def hvp(function, wrt=0):
    gradient = grad(function, wrt)
    both = jvp(gradient, wrt)
    has_outs = any(parameter.direction == "Out" for parameter in function.parameters)

    def run(arguments):
        slopes = both.run(arguments)[1]
        return slopes[0] if has_outs else slopes

    return Function(function.program, both.parameters, gradient.result, run)


def hessian(function, wrt=0):
    """For a float or a vector."""
    (position,), annotated, _ = _selection(function, wrt)
    if is_float(annotated):
        return grad(grad(function, wrt), wrt)
    product = hvp(function, wrt)

    def run(arguments):
        vector = arguments[position]
        indices = range(len(vector.cells))
        units = [with_floats(vector, [float(row == column) for column in indices]) for row in indices]
        return Array([product.run([*arguments, unit]) for unit in units], ArrayType(FLOAT))

    return Function(function.program, function.parameters, ArrayType(annotated), run)


def _split_count(function, items):
    """The thread count of a `@simd` function stays last, and has no adjoint."""
    return (list(items[:-1]), [items[-1]]) if function.simd else (list(items), [])


def rev_diff(function):
    originals, count = _split_count(function, function.parameters)
    parameters = []
    for original in originals:
        parameters.append(Parameter(original.name, original.type, "In"))
        if original.direction != "Out":
            parameters.append(Parameter("adjoint of " + original.name, original.type, "Out"))
    if function.result:
        parameters.append(Parameter("_dreturn", function.result, "In"))

    def run(given):
        remaining = iter(_as_given(derivative, given))
        arguments, adjoints, cotangents = [], {}, []
        for position, original in enumerate(originals):
            value = next(remaining)
            if original.direction == "Out":
                cotangents += floats_in(value)
                value = _zeroed(value) if type(value) in (Array, Struct) else _cell(original)
            else:
                adjoints[position] = next(remaining)
            arguments.append(value)
        if function.result:
            cotangents = floats_in(next(remaining)) + cotangents
        arguments += remaining
        _, _, gradients = _pull_back(function, arguments, adjoints, functools.partial(_dot, cotangents))
        for adjoint, gradient in zip(adjoints.values(), gradients, strict=True):
            copy_back(adjoint, with_floats(adjoint, map(add, floats_in(adjoint), floats_in(gradient))))

    derivative = Function(function.program, parameters + count, None, run, function.simd)
    return derivative


def _cell(parameter):
    return Place([zero(parameter.type)], 0, parameter.type)


def _to_pairs(value, annotated, tag, types):
    """A value of type `Diff[annotated]`, from one whose floats carry that tag."""
    paired = types.differential(annotated)
    if type(value) is Place:
        value = value.load()
    if type(value) is Array:
        cells = [_to_pairs(cell, annotated.element, tag, types) for cell in value.cells]
        return Array(cells, paired.element, value.row_shape)
    if type(value) is Struct:
        members = annotated.members
        return Struct(paired, {name: _to_pairs(value.members[name], members[name], tag, types) for name in members})
    if type(value) is tuple:
        return tuple(_to_pairs(item, inner, tag, types) for item, inner in zip(value, annotated.items, strict=True))
    if is_float(annotated):
        return Struct(paired, dict(zip(("val", "dval"), split(value, tag), strict=True)))
    return value


def _from_pairs(value, annotated, tag):
    if type(value) is Place:
        value = value.load()
    if is_float(annotated):
        return Dual(tag, value.members["val"], value.members["dval"])
    if type(value) is Array:
        cells = [_from_pairs(cell, annotated.element, tag) for cell in value.cells]
        return Array(cells, annotated.element, value.row_shape)
    if type(value) is Struct:
        members = annotated.members
        return Struct(annotated, {name: _from_pairs(value.members[name], members[name], tag) for name in members})
    if type(value) is tuple:
        return tuple(_from_pairs(item, inner, tag) for item, inner in zip(value, annotated.items, strict=True))
    return value


def _call_translated(callee, given, originals, inward, outward):
    """Calls across the border between pairs and dual numbers, keeping aliases, and writes the changes back."""
    translated, arguments = {}, []
    for value, original, parameter in zip(given, originals, callee.parameters, strict=True):
        inner = inward(value, original.type)
        if parameter.direction == "Out" and type(inner) not in (Array, Struct):
            inner = Place([inner], 0, parameter.type)
        is_shared = type(value) is Array or parameter.direction == "Out"
        arguments.append(translated.setdefault(id(value), inner) if is_shared else inner)
    result = callee.run(arguments)
    for value, original, inner in zip(given, originals, arguments, strict=True):
        if type(value) is Place:
            value.store(outward(inner, original.type))
        elif type(value) is Array or original.direction == "Out":
            copy_back(value, outward(inner, original.type))
    return result


def fwd_diff(function):
    types = function.program.types

    def run(given):
        tag = new_tag(reverse=False)
        inward, outward = functools.partial(_from_pairs, tag=tag), functools.partial(_to_pairs, tag=tag, types=types)
        return outward(_call_translated(function, given, function.parameters, inward, outward), function.result)

    parameters = [Parameter(p.name, types.differential(p.type), p.direction) for p in function.parameters]
    return Function(function.program, parameters, types.differential(function.result), run, function.simd)


def run_with_rules(function, rules, body, arguments):
    """Runs a function that has custom rules; `rules` maps "custom_fwd" and "custom_rev" to them."""
    arguments = _as_given(function, arguments)
    tag = max(map(tag_of, floats_in(arguments)), default=0)
    if not tag:
        return body(arguments)
    if "custom_fwd" in rules and not (is_reverse(tag) and "custom_rev" in rules):
        inward = functools.partial(_to_pairs, tag=tag, types=function.program.types)
        outward = functools.partial(_from_pairs, tag=tag)
        result = _call_translated(rules["custom_fwd"], arguments, function.parameters, inward, outward)
        return outward(result, function.result)
    return _run_with_reverse_rule(function, rules["custom_rev"], arguments, tag)


def _run_with_reverse_rule(function, rule, arguments, tag):
    """The rule gives one row of the Jacobian for each output, and each row times the tangent is a slope."""
    values = _part(arguments, tag, 0)
    is_out = [parameter.direction == "Out" for parameter in function.parameters]
    tangent = floats_in([_part(value, tag, 1) for value, out in zip(arguments, is_out, strict=True) if not out])
    result = function.run(values)
    outputs = _outputs(function, result, values)
    floats, perturbed = floats_in(outputs), []
    for row, value in enumerate(floats):
        cotangents = with_floats(outputs, [float(row == column) for column in range(len(floats))])
        last = [] if result is None else [cotangents.pop(0)]
        given, adjoints = [], []
        for parameter, argument in zip(function.parameters, values, strict=True):
            if parameter.direction == "Out":
                given.append(cotangents.pop(0))
            else:
                adjoints.append(_zeroed(argument) if type(argument) in (Array, Struct) else _cell(parameter))
                given += [argument, adjoints[-1]]
        rule.run(given + last)
        perturbed.append(Dual(tag, value, _dot(floats_in(adjoints), tangent)))
    outputs = with_floats(outputs, perturbed)
    result = None if result is None else outputs.pop(0)
    for target, output in zip([a for a, out in zip(arguments, is_out, strict=True) if out], outputs, strict=True):
        copy_back(target, Place([output], 0, None) if type(target) is Place else output)
    return result


TRANSFORMS = {
    transform.__name__: transform for transform in (rev_diff, fwd_diff, grad, value_and_grad, jvp, hvp, hessian)
}

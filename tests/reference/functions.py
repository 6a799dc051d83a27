"""What all callable things have in common, and how Python's objects pass in and out of them."""

import numpy

from .duals import primal
from .loma_types import ArrayType, Scalar, StructType
from .values import Array, Place, Struct, Wrapped, convert, floats_in, map_floats, zero


class Function:
    """`run` takes one interpreter value for each parameter; calling the object takes Python's."""

    def __init__(self, program, parameters, result, run, simd=False):
        self.program, self.parameters, self.result, self.run, self.simd = program, parameters, result, run, simd

    def position(self, name):
        return [parameter.name for parameter in self.parameters].index(name)

    def __call__(self, *given, **keywords):
        given = dict(enumerate(given)) | {self.position(name): value for name, value in keywords.items()}
        arguments, made, converted = [], [], {}
        for position, parameter in enumerate(self.parameters):
            argument = given.get(position, parameter.default)
            if argument is None:
                is_adjoint = parameter.name.startswith("adjoint of ")
                value = map_floats(lambda _: 0.0, arguments[-1]) if is_adjoint else zero(parameter.type)
            else:
                value = from_python(argument, parameter.type)
                if type(value) is Array:
                    value = converted.setdefault(id(argument), value)
            if parameter.direction == "Out" and type(parameter.type) is Scalar:
                value = Place([value], 0, parameter.type)
            if argument is None and (floats_in(value) or not is_adjoint):
                made.append(value)
            arguments.append(value)
        result = self.run(arguments)
        for position, argument in given.items():
            if isinstance(argument, numpy.ndarray) and argument.flags.writeable and argument.size:
                if type(arguments[position]) is Array or self.parameters[position].direction == "Out":
                    argument[...] = _nested_lists(to_python(arguments[position]))
            elif isinstance(argument, dict) and self.parameters[position].direction == "Out":
                argument.update(to_python(arguments[position]))
        return to_python(unwrapped(([] if result is None else [result]) + made))


def unwrapped(outputs):
    """A single output is not wrapped in a tuple."""
    return tuple(outputs) if len(outputs) > 1 else next(iter(outputs), None)


def from_python(given, annotated):
    match annotated:
        case ArrayType(element):
            row_shape = given.shape[1:] if isinstance(given, numpy.ndarray) and type(element) is ArrayType else ()
            return Array([from_python(item, element) for item in given], element, row_shape)
        case StructType(_, members):
            values = {name: from_python(_member(given, name, members), members[name]) for name in members}
            return Struct(annotated, values)
        case Scalar():
            return convert(numpy.asarray(given).item(), annotated)
    return tuple(from_python(item, inner) for item, inner in zip(given, annotated.items, strict=True))


def _member(given, name, members):
    if isinstance(given, dict | numpy.void):
        return given[name]
    if isinstance(given, numpy.ndarray | list | tuple):
        return given[list(members).index(name)]
    return getattr(given, name)


def to_python(value):
    if type(value) is Array:
        return [to_python(cell) for cell in value.cells]
    if type(value) is Struct:
        return {name: to_python(member) for name, member in value.members.items()}
    if type(value) is Place:
        return to_python(value.load())
    if type(value) is Wrapped:
        return int(value)
    return tuple(map(to_python, value)) if type(value) is tuple else primal(value)


def _nested_lists(value):
    if isinstance(value, dict | list):
        return [_nested_lists(item) for item in (value.values() if isinstance(value, dict) else value)]
    return value

"""Evaluates expressions, in Python's order."""

import ast
import functools
import math

import numpy

from . import duals, linear_algebra
from .built_ins import COMPARISONS, CONSTANTS, OPERATORS, rounds_to_int
from .duals import primal
from .loma_types import FLOAT, ArrayType, Scalar, StructType
from .values import (
    Array,
    OutOfRange,
    Place,
    Struct,
    Wrapped,
    convert,
    copy_array,
    exact,
    is_floating,
    own,
    type_of,
    wrap,
)
from .whole_arrays import elementwise, view


def _squared_length(squares, x, y):
    length = duals.hypot(primal(x), primal(y))
    return duals.revalued(squares, length * length)


class Quotient:
    """An expression of ints with `/` in it: which meaning holds depends on where the whole expression goes."""

    def __init__(self, true, truncated):
        self.true, self.truncated = true, truncated


def _readings(value):
    return (value.true, value.truncated) if type(value) is Quotient else (value, value)


def _is_negative_literal(node):
    return type(node) is ast.UnaryOp and type(node.op) is ast.USub and type(node.operand) is ast.Constant


def _parts(subscript):
    return subscript.elts if type(subscript) is ast.Tuple else (subscript,)


def _is_new_axis(node):
    return type(node) is ast.Constant and node.value is None


def _makes_view(subscript):
    return any(type(part) is ast.Slice or _is_new_axis(part) for part in _parts(subscript))


_GROWING = {ast.Add: int.__add__, ast.Sub: int.__sub__, ast.Mult: int.__mul__, ast.Pow: pow, ast.LShift: int.__lshift__}
_MOST_BITS = 4096
"""Past this an int is too large for a float, so its exact value is of no use."""


def _grown(operator, left, right):
    """What Python gives, unless that is no int or is too large to keep."""
    if operator not in _GROWING or operator in (ast.Pow, ast.LShift) and not 0 <= right <= _MOST_BITS:
        return None
    result = _GROWING[operator](int(exact(left)), int(exact(right)))
    return result if result.bit_length() <= _MOST_BITS else None


class Evaluator:
    def __init__(self, program, variables, annotated, classic=False):
        self.program, self.variables, self.annotated, self.classic = program, variables, annotated, classic
        self.doubts = program.doubts

    def _check_index(self, node, index, length):
        may_be_negative = not self.classic or _is_negative_literal(node)
        if not -length * may_be_negative <= index < length:
            raise OutOfRange(index, length)
        if type(index) is Wrapped:
            self.doubts.overflow()

    def evaluate(self, node):
        return _EVALUATORS[type(node)](self, node)

    def evaluate_for(self, node, annotated):
        """The value of an expression that goes to something of that type."""
        if type(annotated) is Scalar and annotated.kind == "int":
            return self.for_int(self.both_readings(node))
        if type(node) is ast.List and type(annotated) is ArrayType:
            items = [self.evaluate_for(item, annotated.element) for item in node.elts]
            return copy_array(Array(items, None), annotated.element)
        return self.evaluate(node)

    def for_int(self, value):
        if is_floating(value):
            self.doubts.rounding(value)
        return _readings(value)[1]

    def both_readings(self, node):
        match node:
            case ast.BinOp(left, operator, right):
                return self.combine_readings(type(operator), self.both_readings(left), self.both_readings(right))
            case ast.UnaryOp(ast.USub(), operand):
                return self.combine_readings(ast.Mult, -1, self.both_readings(operand))
        return self.evaluate(node)

    def combine_readings(self, operator, left, right):
        (true_left, int_left), (true_right, int_right) = _readings(left), _readings(right)
        if any(is_floating(side) or type(side) is Array for side in (int_left, int_right)):
            return self.combine(operator, true_left, true_right)
        if operator is ast.Div:
            truncated = abs(int_left) // abs(int_right) * (1 if (int_left < 0) == (int_right < 0) else -1)
        else:
            truncated = self.combine(operator, int_left, int_right)
        is_plain = operator is not ast.Div and Quotient not in (type(left), type(right))
        if is_plain or OPERATORS[operator][2] is None:
            return truncated
        return Quotient(self.combine(operator, true_left, true_right), truncated)

    def combine(self, operator, left, right, in_array=False):
        method, on_ints, on_floats = OPERATORS[operator]
        self.program.fuel.spend()
        if type(left) is Struct:
            return left.type.methods[f"__{method}__"].run([left, right])
        if type(right) is Struct:
            return right.type.methods[f"__r{method}__"].run([right, left])
        if operator is ast.MatMult:
            self.program.fuel.spend(math.prod(left.shape + right.shape[1:]))
            return linear_algebra.product(left, right)
        if type(left) is Array or type(right) is Array:
            return elementwise(functools.partial(self.combine, operator, in_array=True), left, right)
        if self.classic:
            left, right = (int(side) if type(side) is Wrapped else side for side in (left, right))
        if is_floating(left) or is_floating(right) or operator is ast.Div:
            left, right = exact(left), exact(right)
        if is_floating(left) or is_floating(right):
            if operator is ast.Mod or operator is ast.FloorDiv:
                self.doubts.rounding(duals.divide(left, right))
            result = on_floats(left, right)
            self.doubts.size(result)
            return result
        result = on_ints(left, right)
        if type(result) is not int:
            return result
        if self.classic or in_array:
            return wrap(result, self.program.precision)
        return self._as_in_python(operator, left, right, result)

    def _as_in_python(self, operator, left, right, result):
        """An int remembers that it has overflowed, for the sake of a float or a remainder that is made from it."""
        bits, wrapped = self.program.precision, [side for side in (left, right) if type(side) is Wrapped]
        is_fresh = all(side.is_fresh for side in wrapped)
        if wrapped and operator is ast.Mod and abs(right).bit_count() != 1:
            if not is_fresh or type(right) is Wrapped:
                self.doubts.overflow()
            return exact(left) % int(right)
        if wrapped and operator is ast.FloorDiv:
            self.doubts.overflow()
            return wrap(exact(left) // exact(right), bits)
        grown = _grown(operator, left, right)
        if grown is None and operator in _GROWING:
            self.doubts.overflow()
        return wrap(result, bits) if grown in (None, wrap(result, bits)) else Wrapped(grown, bits, is_fresh)

    def truth(self, node):
        value = self.evaluate(node)
        if is_floating(value):
            self.doubts.comparison(value, 0.0)
        return bool(primal(value))

    def place(self, node):
        if type(node) is ast.Name:
            shared = self.variables.get(node.id)
            return shared if type(shared) is Place else Place(self.variables, node.id, self.annotated.get(node.id))
        owner = self.evaluate(node.value)
        if type(node) is ast.Attribute:
            return Place(owner.members, node.attr, owner.type.members[node.attr])
        if _makes_view(node.slice):
            return Place([self._view(owner, node.slice)], 0, None)
        array, index = self.locate(owner, node.slice)
        return Place(array.cells, index, array.element)

    def locate(self, array, subscript):
        """The innermost row that a subscript reaches, and the checked position in it."""
        nodes = _parts(subscript)
        for node, index in zip(nodes, [self._index(node) for node in nodes], strict=True):
            self._check_index(node, index, len(array.cells))
            row, array = array, array.cells[index]
        return row, index

    def _index(self, node):
        if type(node) is ast.Slice:
            return slice(*(part and self._index(part) for part in (node.lower, node.upper, node.step)))
        return self.evaluate(node) if type(node) is ast.Name else self.for_int(self.both_readings(node))

    def _view(self, array, subscript):
        indices = {node: self._index(node) for node in _parts(subscript)}
        for node, length in zip([node for node in indices if not _is_new_axis(node)], array.shape, strict=False):
            if type(node) is not ast.Slice:
                self._check_index(node, indices[node], length)
        self.program.fuel.spend(math.prod(array.shape) // 4)
        return view(array, lambda places: places[tuple(indices.values())])

    def _name(self, node):
        for scope in (self.variables, self.program.constants, self.program.functions, CONSTANTS):
            if node.id in scope:
                value = scope[node.id]
                if type(value) is Wrapped:
                    return Wrapped(value.exact, value.bits, is_fresh=False)
                return value.load() if type(value) is Place else value
        raise NameError(f"line {node.lineno}: {node.id} has no value")

    def _is_library(self, node):
        if type(node) is ast.Attribute:
            return node.attr == "linalg" and self._is_library(node.value)
        return type(node) is ast.Name and node.id in ("math", "np", "numpy") and node.id not in self.variables

    def _attribute(self, node):
        if self._is_library(node.value):
            return CONSTANTS[node.attr]
        owner = self.evaluate(node.value)
        if type(owner) is Array and node.attr == "T":
            return view(owner, numpy.transpose)
        if type(owner) is Array and node.attr == "size":
            return math.prod(owner.shape)
        return owner.members[node.attr] if type(owner) is Struct else getattr(owner, node.attr)

    def _subscript(self, node):
        owner = self.evaluate(node.value)
        if type(owner) is tuple:
            return owner[self.evaluate(node.slice)]
        if _makes_view(node.slice):
            return self._view(owner, node.slice)
        array, index = self.locate(owner, node.slice)
        return array.cells[index]

    def _binary(self, node):
        match node:
            case ast.BinOp(ast.Call(ast.Name("abs" | "hypot" as name), parts), ast.Pow(), ast.Constant(2)):
                if name not in self.program.functions:
                    # Differentiated as the smooth function that it is, even at zero.
                    sides = list(map(self.evaluate, parts))
                    squares = [self.combine(ast.Mult, x, x) for x in sides]
                    if name == "abs":
                        return squares[0]
                    return elementwise(_squared_length, self.combine(ast.Add, *squares), *sides)
            case ast.BinOp(ast.Call(ast.Name("norm")) as call, ast.Pow(), ast.Constant(2)):
                if "norm" not in self.program.functions:
                    return self._call_built_in("squared norm", call)
        return self.combine(type(node.op), self.evaluate(node.left), self.evaluate(node.right))

    def _unary(self, node):
        if type(node.op) is ast.Not:
            return not self.truth(node.operand)
        value = self.evaluate(node.operand)
        if type(node.op) is ast.USub:
            if type(value) is Struct:
                return value.type.methods["__neg__"].run([value])
            if type(value) in (Array, Wrapped):
                return self.combine(ast.Mult, -1, value)
            return duals.negate(value) if is_floating(value) else wrap(-value, self.program.precision)
        if type(node.op) is ast.Invert and type(value) is Array:
            return elementwise(lambda x: not x if type(x) is bool else ~x, value)
        return ~value if type(node.op) is ast.Invert else value

    def _boolean(self, node):
        return (all if type(node.op) is ast.And else any)(map(self.truth, node.values))

    def _compare(self, node):
        left = self.evaluate(node.left)
        for operator, comparator in zip(node.ops, node.comparators, strict=True):
            right = self.evaluate(comparator)
            holds = elementwise(functools.partial(self._holds, type(operator)), left, right)
            if holds is not True:
                return holds
            left = right
        return True

    def _holds(self, operator, left, right):
        if is_floating(left) or is_floating(right):
            left, right = exact(left), exact(right)
            self.doubts.comparison(left, right)
        return COMPARISONS[operator](primal(left), primal(right))

    def _list(self, node):
        items = [self.evaluate(item) for item in node.elts]

        def widest(cells):
            if cells and type(cells[0]) is Array:
                return ArrayType(widest([cell for row in cells for cell in row.cells]))
            return FLOAT if not cells or any(map(is_floating, cells)) else type_of(cells[0])

        return copy_array(Array(items, None), widest(items))

    def _formatted(self, node):
        value = primal(self.evaluate(node.value))
        specification = self.evaluate(node.format_spec) if node.format_spec else ""
        if specification and type(value) is float:
            self.doubts.formatting(value, specification)
        return format(value, specification)

    def _call(self, node):
        if type(node.func) is ast.Attribute:
            if self._is_library(node.func.value):
                result = self._call_built_in(node.func.attr, node)
                return int(result) if rounds_to_int(node) else result
            owner = self.evaluate(node.func.value)
            if type(owner) is Array and node.func.attr == "astype":
                return self.program.built_ins["astype"](owner, self.program.types.read(node.args[0], {}))
            if type(owner) is Struct:
                return self._call_function(owner.type.methods[node.func.attr], node, [owner])
            return self._call_built_in(node.func.attr, node, owner)
        name = node.func.id
        if hasattr(self.variables.get(name), "run"):
            return self._call_function(self.variables[name], node, [])
        if name in self.program.functions:
            return self._call_function(self.program.functions[name], node, [])
        if type(struct := self.program.types.lookup(name)) is StructType:
            given = [*zip(struct.members, node.args, strict=False), *((k.arg, k.value) for k in node.keywords)]
            values = {member: self.evaluate_for(value, struct.members[member]) for member, value in given}
            return Struct(struct, {member: own(values[member], inner) for member, inner in struct.members.items()})
        return self._call_built_in(name, node)

    def _call_function(self, function, node, leading):
        arguments = leading + [parameter.default for parameter in function.parameters[len(leading) :]]
        keywords = [(function.position(keyword.arg), keyword.value) for keyword in node.keywords]
        for position, argument in [*enumerate(node.args, len(leading)), *keywords]:
            parameter = function.parameters[position]
            if parameter.direction == "Out" and type(parameter.type) is Scalar:
                arguments[position] = self.place(argument)
            else:
                arguments[position] = self.evaluate_for(argument, parameter.type)
        return function.run(arguments)

    def _call_built_in(self, name, node, *owner):
        match name:
            case "print":
                items = [primal(self.evaluate(argument)) for argument in node.args]
                options = {keyword.arg: self.evaluate(keyword.value) for keyword in node.keywords}
                return None if self.program.silenced else print(*items, **options)
            case "thread_id":
                return self.program.thread
            case "atomic_add":
                place = self.place(node.args[0])
                amount = self.evaluate(node.args[1])
                return place.store(self.combine(ast.Add, place.load(), amount))
            case "int2float":
                return convert(_readings(self.both_readings(node.args[0]))[1], FLOAT)
        arguments = [self.evaluate(argument) for argument in node.args]
        options = {
            k.arg: self.program.types.read(k.value, {}) if k.arg == "dtype" else self.evaluate(k.value)
            for k in node.keywords
        }
        self.program.fuel.spend(
            sum(math.prod(x.shape) for x in (*owner, *arguments) if type(x) is Array and name != "len")
        )
        return self.program.built_ins[name](*owner, *arguments, **options)


_EVALUATORS = {
    ast.Constant: lambda self, node: node.value,
    ast.Name: Evaluator._name,
    ast.Attribute: Evaluator._attribute,
    ast.Subscript: Evaluator._subscript,
    ast.BinOp: Evaluator._binary,
    ast.UnaryOp: Evaluator._unary,
    ast.BoolOp: Evaluator._boolean,
    ast.Compare: Evaluator._compare,
    ast.IfExp: lambda self, node: self.evaluate(node.body if self.truth(node.test) else node.orelse),
    ast.Tuple: lambda self, node: tuple(convert(self.evaluate(item), None) for item in node.elts),
    ast.List: Evaluator._list,
    ast.JoinedStr: lambda self, node: "".join(map(self.evaluate, node.values)),
    ast.FormattedValue: Evaluator._formatted,
    ast.Call: Evaluator._call,
}

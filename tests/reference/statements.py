"""Runs the statements of one call."""

import ast
import builtins
import itertools

from . import whole_arrays
from .expressions import Evaluator
from .fuel import TooLong
from .loma_types import Scalar
from .values import Array, Place, Struct, convert, is_floating, overwrite, zero

BREAK, CONTINUE, RETURN = "break", "continue", "return"


def _is_array_of_numbers(value):
    return type(value) is Array and type(whole_arrays.innermost(value)) is Scalar


class Frame(Evaluator):
    def __init__(self, program, variables, annotated, shared, result_type, classic):
        super().__init__(program, variables, annotated, classic)
        self.shared, self.result_type, self.result = shared, result_type, None

    def execute(self, statements):
        """Gives the jump that left the block, if any."""
        for statement in statements:
            if jump := _EXECUTORS[type(statement)](self, statement):
                return jump
        return None

    def assign(self, target, value):
        if type(target) is ast.Tuple:
            items = value if type(value) is tuple else value.cells
            for inner, item in zip(target.elts, items, strict=True):
                self.assign(inner, item)
        else:
            self._store(target, self.place(target), value)

    def _store(self, target, place, value):
        if is_floating(value) and getattr(place.type, "kind", None) == "int":
            self.doubts.rounding(value)
        if type(target) is ast.Subscript and _is_array_of_numbers(place.load()):
            whole_arrays.assign(place.load(), value)
        elif type(target) is not ast.Name or place.container is not self.variables:
            place.store(value)
        elif type(value) is Array and type(place.type) is Scalar:
            # The search for locals that widen does not tell a float from an array of them.
            self.variables[target.id] = value
        elif type(value) is Struct and target.id in self.shared:
            overwrite(place.load(), value)
        else:
            self.variables[target.id] = convert(value, place.type)

    def _assignment(self, node):
        first = node.targets[0]
        if type(first) is ast.Name:
            value = self.evaluate_for(node.value, self.annotated.get(first.id))
        elif type(first) is not ast.Tuple and len(node.targets) == 1:
            # The value comes first, but only the target can say whether `/` truncates.
            readings = self.both_readings(node.value) if self._divides(node.value) else self.evaluate(node.value)
            place = self.place(first)
            self._store(first, place, self._reading_for(place, readings))
            return
        else:
            value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _divides(self, node):
        if type(node) is ast.BinOp:
            return type(node.op) is ast.Div or self._divides(node.left) or self._divides(node.right)
        return type(node) is ast.UnaryOp and self._divides(node.operand)

    def _reading_for(self, place, readings):
        is_int = getattr(place.type, "kind", None) == "int"
        return self.for_int(readings) if is_int else getattr(readings, "true", readings)

    def _declaration(self, node):
        annotated = self.annotated[node.target.id]
        value = self.evaluate_for(node.value, annotated) if node.value else zero(annotated)
        self.variables[node.target.id] = convert(value, annotated)

    def _update(self, node):
        place = self.place(node.target)
        if type(old := place.load()) is Array:
            whole_arrays.assign(old, self.combine(type(node.op), old, self.evaluate(node.value)))
            return
        if getattr(place.type, "kind", None) == "int":
            value = self.for_int(self.combine_readings(type(node.op), place.load(), self.both_readings(node.value)))
        else:
            value = self.combine(type(node.op), place.load(), self.evaluate(node.value))
        self._store(node.target, place, value)

    def _items(self, node):
        """Lazily, because a loop sees what its earlier iterations wrote to the array."""
        match node:
            case ast.Call(ast.Name(name), arguments) if name not in self.program.functions:
                if name == "range":
                    return range(*map(self.evaluate, arguments))
                if name == "enumerate":
                    start = [*arguments[1:], *(keyword.value for keyword in node.keywords)]
                    return enumerate(self._items(arguments[0]), *map(self.evaluate, start))
                if name == "zip":
                    return zip(*map(self._items, arguments), strict=False)
                if name == "reversed":
                    return reversed(self._items(arguments[0]))
        return self.evaluate(node).cells

    def _loop(self, node, iterations):
        for _ in iterations:
            self.program.fuel.spend()
            jump = self.execute(node.body)
            if jump in (BREAK, RETURN):
                return RETURN if jump is RETURN else None
        return self.execute(node.orelse)

    def _for(self, node):
        return self._loop(node, (self.assign(node.target, item) for item in self._items(node.iter)))

    def _while(self, node):
        condition = node.test.elts[0] if type(node.test) is ast.Tuple else node.test
        trips = itertools.count()
        try:
            return self._loop(node, itertools.takewhile(lambda _: self.truth(condition), trips))
        except TooLong as error:
            error.while_trips = max(error.while_trips, next(trips))
            raise

    def _return(self, node):
        if node.value:
            self.result = convert(self.evaluate_for(node.value, self.result_type), self.result_type)
        return RETURN

    def _expression(self, node):
        self.evaluate(node.value)

    def _assert(self, node):
        if not self.truth(node.test):
            raise AssertionError(self.evaluate(node.msg) if node.msg else "")

    def _raise(self, node):
        if type(node.exc) is ast.Name:
            raise getattr(builtins, node.exc.id)
        raise getattr(builtins, node.exc.func.id)(*map(self.evaluate, node.exc.args))


_EXECUTORS = {
    ast.Assign: Frame._assignment,
    ast.AnnAssign: Frame._declaration,
    ast.AugAssign: Frame._update,
    ast.If: lambda self, node: self.execute(node.body if self.truth(node.test) else node.orelse),
    ast.For: Frame._for,
    ast.While: Frame._while,
    ast.Return: Frame._return,
    ast.Expr: Frame._expression,
    ast.Assert: Frame._assert,
    ast.Raise: Frame._raise,
    ast.Break: lambda self, node: BREAK,
    ast.Continue: lambda self, node: CONTINUE,
    ast.Pass: lambda self, node: None,
}


def bind(parameter, argument):
    """What the callee's variable holds. Only an `Out` or a plain struct parameter is the caller's own."""
    if type(argument) is Place or (type(argument) is Struct and parameter.direction != "In"):
        return argument
    return convert(argument, parameter.type)

"""Loads loma source, which is trusted to be valid, and offers it as adnb does.

    program = compile(source)
    value_and_grad(program.loss)(weights, data)
    program.doubts.reasons        # empty unless rounding could have changed the outcome

Left out: externs, and linear algebra on ints. Arithmetic on `float32` and `int32` is done in 64 bits, and narrowed
where it is stored.
"""

import ast
import contextlib
import functools

from .built_ins import built_in_functions
from .conditioning import Doubts
from .derivatives import TRANSFORMS, grad, hessian, hvp, jvp, run_with_rules, value_and_grad
from .expressions import Evaluator
from .fuel import Fuel
from .functions import Function
from .loma_types import FLOAT, INT, Parameter, StructType, Types, direction_of
from .statements import Frame, bind
from .widening import float_locals

__all__ = ["compile", "grad", "hessian", "hvp", "jvp", "value_and_grad"]


class Program:
    def __init__(self, source, precision, constants):
        self.precision, self.constants = precision, dict(constants)
        self.types, self.doubts, self.fuel = Types(precision), Doubts(), Fuel()
        self.built_ins = built_in_functions(self.types, self.doubts, self.fuel)
        self.functions = {}
        self.silenced, self.thread = False, None
        self.is_single_precision = precision == 32 or "float32" in source
        if self.is_single_precision:
            self.doubts.expect_single_precision()
        self._load(ast.parse(source).body)

    def __getattr__(self, name):
        if name in self.functions:
            return self.functions[name]
        raise AttributeError(name)

    @contextlib.contextmanager
    def silence(self):
        """A derivative runs its function many times, and prints once."""
        before, self.silenced = self.silenced, True
        try:
            yield
        finally:
            self.silenced = before

    def _load(self, statements):
        classes = [node for node in statements if isinstance(node, ast.ClassDef)]
        definitions = [node for node in statements if isinstance(node, ast.FunctionDef)]
        self.types.named |= {node.name: StructType(node.name) for node in classes}
        declarations = []
        for node in statements:
            match node:
                case ast.Assign([ast.Name(name)], ast.Call(ast.Name(transform)) as call) if transform in TRANSFORMS:
                    declarations.append((name, call))
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    self.constants[name] = self._constant(value)
                case ast.Assign([ast.Tuple(names)], value):
                    self.constants |= zip([name.id for name in names], self._constant(value), strict=True)
        for node in classes:
            members = [member for member in node.body if isinstance(member, ast.AnnAssign)]
            self.types.named[node.name].members |= {m.target.id: self._type(m.annotation) for m in members}
        for node in classes:
            struct = self.types.named[node.name]
            struct.methods |= {m.name: self._define(m, struct) for m in node.body if isinstance(m, ast.FunctionDef)}
        self.functions |= {node.name: self._define(node) for node in definitions}
        self._attach_rules(definitions)
        for name, call in declarations:
            self.functions[name] = self._declared(call)

    def _type(self, annotation):
        return self.types.read(annotation, self.constants)

    def _constant(self, node):
        return node and Evaluator(self, {}, {}).evaluate(node)

    def _declared(self, node):
        if isinstance(node, ast.Name):
            return self.functions[node.id]
        options = {keyword.arg: ast.literal_eval(keyword.value) for keyword in node.keywords}
        return TRANSFORMS[node.func.id](self._declared(node.args[0]), *map(ast.literal_eval, node.args[1:]), **options)

    def _attach_rules(self, definitions):
        rules = {}
        for node in definitions:
            for decorator in node.decorator_list:
                match decorator:
                    case ast.Call(ast.Name("custom_rev" | "custom_fwd" as mode), [ast.Name(name)]):
                        rules.setdefault(name, {})[mode] = self.functions[node.name]
        for name, own_rules in rules.items():
            function = self.functions[name]
            function.run = functools.partial(run_with_rules, function, own_rules, function.run)

    def _define(self, node, owner=None):
        defaults = [None] * (len(node.args.args) - len(node.args.defaults)) + node.args.defaults
        parameters = [
            Parameter(p.arg, self._type(p.annotation) or owner, direction_of(p.annotation), self._constant(default))
            for p, default in zip(node.args.args, defaults, strict=True)
        ]
        result = self._type(node.returns)
        shared = {parameter.name for parameter in parameters if parameter.direction == "Out"}

        # Deferred, because it needs the results of functions that are defined later.
        @functools.cache
        def local_types():
            annotated = {parameter.name: parameter.type for parameter in parameters}
            annotated |= {n.target.id: self._type(n.annotation) for n in ast.walk(node) if isinstance(n, ast.AnnAssign)}
            return annotated | dict.fromkeys(float_locals(node, annotated, self), FLOAT)

        def run(arguments):
            self.fuel.spend()
            variables = {p.name: bind(p, argument) for p, argument in zip(parameters, arguments, strict=True)}
            frame = Frame(self, variables, local_types(), shared, result, all(p.direction for p in parameters))
            frame.execute(node.body)
            if result and frame.result is None:
                raise NameError(f"{node.name} ends without a result")
            return frame.result

        def run_each_thread(arguments):
            outer = self.thread
            for self.thread in range(arguments[-1]):
                run(arguments[:-1])
            self.thread = outer

        if any(isinstance(decorator, ast.Name) and decorator.id == "simd" for decorator in node.decorator_list):
            return Function(self, [*parameters, Parameter("thread count", INT, "In")], None, run_each_thread, simd=True)
        return Function(self, parameters, result, run)


def compile(source, precision=64, constants=None):
    return Program(source, precision, constants or {})

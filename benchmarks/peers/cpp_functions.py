"""Spells the functions and structs of a program as the same loops in C++. Only what the programs use is covered.

An array `a` becomes a pointer `a` and its extents `a_0`, `a_1`. `//` and `%` are C's, so their operands may not be
negative. A local belongs to the block that first assigns it.
"""

import ast
from dataclasses import dataclass, field

from benchmarks.peers.plain import members

_TYPES = {"float": "double", "float32": "float", "int": "long", "None": "void"}
_OPERATORS = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "/", ast.Mod: "%"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.And: "&&", ast.Or: "||", ast.Not: "!", ast.USub: "-"},
}


@dataclass(frozen=True)
class Variable:
    name: str
    element: str
    rank: int = 0

    @property
    def extents(self) -> list[str]:
        return [f"{self.name}_{axis}" for axis in range(self.rank)]

    @property
    def declarations(self) -> list[str]:
        first = f"{self.element}{'* __restrict' * bool(self.rank)} {self.name}"
        return [first, *(f"long {extent}" for extent in self.extents)]


def parameters(function: ast.FunctionDef) -> list[Variable]:
    return [Variable(parameter.arg, *_type(parameter.annotation)) for parameter in function.args.args]


def definitions(module: ast.Module) -> str:
    structs = {node.name for node in module.body if isinstance(node, ast.ClassDef)}
    return "\n".join(_definition(node, structs) for node in module.body)


def _type(annotation: ast.expr | None) -> tuple[str, int]:
    """Of the elements, and the rank."""
    name = ast.unparse(annotation) if annotation else "None"
    element = name.replace("Array[", "").rstrip("]")
    return _TYPES.get(element, element), name.count("Array[")


def _definition(node: ast.stmt, structs: set[str]) -> str:
    if isinstance(node, ast.ClassDef):
        return f"struct {node.name} {{ real {', '.join(members(node))}; }};"
    if isinstance(node, ast.Assign):
        return f"static constexpr {_Scope(structs, {}).statement(node)}"
    assert isinstance(node, ast.FunctionDef)
    scope = _Scope(structs, {parameter.name: parameter for parameter in parameters(node)})
    listed = ", ".join(part for parameter in parameters(node) for part in parameter.declarations)
    return f"static inline {_type(node.returns)[0]} {node.name}({listed}) {scope.block(node.body)}"


@dataclass
class _Scope:
    structs: set[str]
    variables: dict[str, Variable]
    allocated: list[str] = field(default_factory=list)

    def block(self, body: list[ast.stmt]) -> str:
        inner = _Scope(self.structs, dict(self.variables), list(self.allocated))
        lines = [inner.statement(statement) for statement in body]
        return "\n".join(["{", *lines, _frees(inner.allocated[len(self.allocated) :]) + "}"])

    def statement(self, statement: ast.stmt) -> str:
        spell = self.expression
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("zeros"), extents, keywords)):
                element, _ = _type(keywords[0].value if keywords else ast.Name("float"))
                return self.allocation(Variable(name, element, len(extents)), list(map(spell, extents)))
            case ast.Assign([ast.Name(name)], ast.Call(ast.Attribute(ast.Name(original), "copy"))):
                source = self.variables[original]
                allocation = self.allocation(Variable(name, source.element, source.rank), source.extents)
                # Enzyme cannot tell the type of what a `memcpy` moves.
                return f"{allocation} {_each_cell(source)} {name}[cell] = {original}[cell];"
            case ast.Assign([ast.Tuple([ast.Name(a), ast.Name(b)])], value) if ast.unparse(value) == f"({b}, {a})":
                # Swapping the pointers would be less work, but then Enzyme's gradient is wrong.
                swap = f"auto held = {a}[cell]; {a}[cell] = {b}[cell]; {b}[cell] = held;"
                return f"{_each_cell(self.variables[a])} {{ {swap} }}"
            case ast.Assign([ast.Tuple(targets)], ast.Name() | ast.Attribute(_, "shape") as whole):
                parts = (f"{ast.unparse(target)} = {ast.unparse(whole)}[{k}]" for k, target in enumerate(targets))
                return " ".join(map(self.statement, ast.parse("\n".join(parts)).body))
            case ast.Assign([ast.Name(name)], value) if name not in self.variables:
                self.variables[name] = Variable(name, "auto")
                return f"auto {name} = {spell(value)};"
            case ast.Assign([target], value):
                return f"{spell(target)} = {spell(value)};"
            case ast.AugAssign(target, operator, value):
                return f"{spell(target)} {_OPERATORS[type(operator)]}= {spell(value)};"
            case ast.For(ast.Name(index), ast.Call(ast.Name("range"), [_] | [_, _] as bounds), body):
                start, stop = ["0", *map(spell, bounds)][-2:]
                return f"for (long {index} = {start}; {index} < {stop}; {index}++) {self.block(body)}"
            case ast.For(ast.Name(item), ast.Name(array), body):
                return self.loop_over({item: array}, body)
            case ast.For(ast.Tuple(items), ast.Call(ast.Name("zip"), arrays), body):
                return self.loop_over(dict(zip(map(ast.unparse, items), map(ast.unparse, arrays), strict=True)), body)
            case ast.While(test, body):
                return f"while ({spell(test)}) {self.block(body)}"
            case ast.If(test, then, otherwise):
                return f"if ({spell(test)}) {self.block(then)} else {self.block(otherwise)}"
            case ast.Break() | ast.Continue():
                return f"{ast.unparse(statement)};"
            case ast.Expr(ast.Call() as call):
                return f"{spell(call)};"
            case ast.Return(None):
                return f"{_frees(self.allocated)}return;"
            case ast.Return(ast.expr() as value):
                return f"auto returned = {spell(value)}; {_frees(self.allocated)}return returned;"
        raise NotImplementedError(f"no C++ for `{ast.unparse(statement)}`")

    def loop_over(self, arrays: dict[str, str], body: list[ast.stmt]) -> str:
        """`arrays` are vectors of one length, each under the name of its item."""
        [(first, array), *_] = arrays.items()
        loads = ast.parse("\n".join(f"{item} = {each}[{first}_at]" for item, each in arrays.items())).body
        return f"for (long {first}_at = 0; {first}_at < {array}_0; {first}_at++) {self.block(loads + body)}"

    def allocation(self, array: Variable, extents: list[str]) -> str:
        self.variables[array.name] = array
        self.allocated.append(array.name)
        values = [f"({array.element}*)calloc({' * '.join(extents)}, sizeof({array.element}))", *extents]
        return " ".join(f"{declared} = {value};" for declared, value in zip(array.declarations, values, strict=True))

    def expression(self, expression: ast.expr) -> str:
        """An array, or a row of one, comes out as its pointer and its extents, ready to be passed."""
        spell = self.expression
        match expression:
            case ast.Constant(value):
                return f"{value:d}L" if isinstance(value, int) else repr(value)
            case ast.Name(name):
                return ", ".join([name, *(self.variables[name].extents if name in self.variables else [])])
            case ast.Attribute(struct, member):
                return f"{spell(struct)}.{member}"
            case ast.UnaryOp(operator, operand):
                return f"({_OPERATORS[type(operator)]}{spell(operand)})"
            case ast.BinOp(base, ast.Pow(), ast.Constant(2)):
                return f"square_of({spell(base)})"
            case ast.BinOp(base, ast.Pow(), ast.Constant(3)):
                return f"(square_of({spell(base)}) * {spell(base)})"
            case ast.BinOp(base, ast.Pow(), exponent):
                return f"pow({spell(base)}, {spell(exponent)})"
            case ast.BinOp(left, ast.Div(), right):
                return f"((real){spell(left)} / {spell(right)})"
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return f"({spell(left)} {_OPERATORS[type(operator)]} {spell(right)})"
            case ast.BoolOp(operator, operands):
                return f"({f' {_OPERATORS[type(operator)]} '.join(map(spell, operands))})"
            case ast.IfExp(test, then, otherwise):
                return f"({spell(test)} ? {spell(then)} : {spell(otherwise)})"
            case ast.Call(ast.Name("len"), [ast.Name(array)]):
                return f"{array}_0"
            case ast.Call(ast.Name(callee), operands):
                listed = ", ".join(map(spell, operands))
                return f"{callee}{{{listed}}}" if callee in self.structs else f"{_TYPES.get(callee, callee)}({listed})"
            case ast.Subscript(ast.Attribute(ast.Name(array), "shape"), ast.Constant(axis)):
                return f"{array}_{axis}"
            case ast.Subscript(ast.Name(array), index):
                return self.subscript(self.variables[array], index.elts if isinstance(index, ast.Tuple) else [index])
        raise NotImplementedError(f"no C++ for `{ast.unparse(expression)}`")

    def subscript(self, array: Variable, indices: list[ast.expr]) -> str:
        offset, *others = [*map(self.expression, indices), *["0"] * (array.rank - len(indices))]
        for extent, index in zip(array.extents[1:], others, strict=True):
            offset = f"({offset} * {extent} + {index})"
        if remaining := array.extents[len(indices) :]:
            return ", ".join([f"{array.name} + {offset}", *remaining])
        return f"{array.name}[{offset}]"


def _each_cell(array: Variable) -> str:
    return f"for (long cell = 0; cell < {' * '.join(array.extents)}; cell++)"


def _frees(names: list[str]) -> str:
    return "".join(f"free({name}); " for name in names)

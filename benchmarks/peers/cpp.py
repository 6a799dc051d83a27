"""Spells a loma function as the same loops in C++, so that Enzyme differentiates the same work.

An array `a` becomes a pointer `a` and its extents `a_0`, `a_1`. Only what the programs use is covered.
"""

import ast
from pathlib import Path

import numpy as np

from benchmarks.programs import Arguments

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Lt: "<", ast.Gt: ">", ast.And: "&&"}


def gradient_source(source: str, arguments: Arguments, wrt: tuple[int, ...]) -> str:
    """For enzyme-ad's `cpp_call`: the entry `run` takes the gradients, and then the arrays among `arguments`."""
    [function] = ast.parse(source).body
    assert isinstance(function, ast.FunctionDef)
    names = [parameter.arg for parameter in function.args.args]
    tensors = [f"d_{names[position]}" for position in wrt]
    parameters, setup, passed = [], [], []

    def add_scalar(name: str, value: float) -> None:
        kind = "long" if isinstance(value, int) else "double"
        parameters.append(f"{kind} {name}")
        # Volatile, so that LLVM knows no more of the sizes than adnb does.
        setup.append(f"volatile {kind} {name} = {value!r};")
        passed.append(f"enzyme_const, ({kind}){name}")

    for position, (name, argument) in enumerate(zip(names, arguments, strict=True)):
        if not isinstance(argument, np.ndarray):
            add_scalar(name, argument)
            continue
        pointer = "const long*" if argument.dtype.kind == "i" else "const double*"
        tensors.append(name)
        parameters.append(f"{pointer} __restrict {name}")
        if position in wrt:
            setup.append(f"__builtin_memset(&d_{name}, 0, {argument.nbytes});")
            passed.append(f"enzyme_dup, ({pointer})&{name}, (double*)&d_{name}")
        else:
            passed.append(f"enzyme_const, ({pointer})&{name}")
        for axis, extent in enumerate(argument.shape):
            add_scalar(f"{name}_{axis}", extent)

    return "\n".join(
        [
            Path(__file__).with_name("prelude.hpp").read_text(),
            f"static double objective({', '.join(parameters)}) {_block(function.body, set(names), [])}",
            f"template <{', '.join(f'class T_{name}' for name in tensors)}>",
            f"void run({', '.join(f'T_{name}& {name}' for name in tensors)}) {{",
            *setup,
            f"__enzyme_autodiff((void*)objective, {', '.join(passed)});",
            "}",
        ]
    )


def _block(body: list[ast.stmt], declared: set[str], allocated: list[str]) -> str:
    declared = set(declared)
    return "\n".join(["{", *(_statement(statement, declared, allocated) for statement in body), "}"])


def _statement(statement: ast.stmt, declared: set[str], allocated: list[str]) -> str:
    match statement:
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name("zeros"), extents)):
            allocated.append(name)
            sizes = "".join(f"long {name}_{axis} = {_expression(extent)}; " for axis, extent in enumerate(extents))
            cells = " * ".join(map(_expression, extents))
            return f"{sizes}double* __restrict {name} = (double*)calloc({cells}, sizeof(double));"
        case ast.Assign([ast.Name(name)], value) if name not in declared:
            declared.add(name)
            return f"auto {name} = {_expression(value)};"
        case ast.Assign([target], value):
            return f"{_expression(target)} = {_expression(value)};"
        case ast.AugAssign(target, operator, value):
            return f"{_expression(target)} {_OPERATORS[type(operator)]}= {_expression(value)};"
        case ast.For(ast.Name(index), ast.Call(ast.Name("range"), [_] | [_, _] as bounds), body):
            start, stop = ["0", *map(_expression, bounds)][-2:]
            return f"for (long {index} = {start}; {index} < {stop}; {index}++) {_block(body, declared, allocated)}"
        case ast.While(test, body):
            return f"while ({_expression(test)}) {_block(body, declared, allocated)}"
        case ast.If(test, then, otherwise):
            branches = (_block(branch, declared, allocated) for branch in (then, otherwise))
            return f"if ({_expression(test)}) {' else '.join(branches)}"
        case ast.Return(ast.expr() as value):
            frees = "".join(f"free({name}); " for name in allocated)
            return f"double result = {_expression(value)}; {frees}return result;"
    raise NotImplementedError(f"no C++ for `{ast.unparse(statement)}`")


def _expression(expression: ast.expr) -> str:
    match expression:
        case ast.Constant(value):
            return f"{value}L" if isinstance(value, int) else repr(value)
        case ast.Name(name):
            return name
        case ast.UnaryOp(ast.USub(), operand):
            return f"(-{_expression(operand)})"
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
            return f"({_expression(left)} {_OPERATORS[type(operator)]} {_expression(right)})"
        case ast.BoolOp(operator, operands):
            return f"({f' {_OPERATORS[type(operator)]} '.join(map(_expression, operands))})"
        case ast.Call(ast.Name("len"), [ast.Name(array)]):
            return f"{array}_0"
        case ast.Call(ast.Name(callee), operands):
            return f"{callee}({', '.join(map(_expression, operands))})"
        case ast.Subscript(ast.Attribute(ast.Name(array), "shape"), ast.Constant(axis)):
            return f"{array}_{axis}"
        case ast.Subscript(ast.Name(array), ast.Tuple([row, column])):
            return f"{array}[{_expression(row)} * {array}_1 + {_expression(column)}]"
        case ast.Subscript(ast.Name(array), index):
            return f"{array}[{_expression(index)}]"
    raise NotImplementedError(f"no C++ for `{ast.unparse(expression)}`")

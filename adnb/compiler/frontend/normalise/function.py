"""Normalisation of one function: its parameters, its constants, and the loop that `@simd` stands for.

def f(a: Array[float], x: float) -> float:      def f(a: buffer<float64, 1>, x: float64):
    if x < 0:                                       v0 = lt(x, 0.0)
        return 0.0                                  result = if v0:
    return a[0] * x                                     yield 0.0
                                                    else:
                                                        check(within(0, dim(a, 0)), ...)
                                                        yield mul(load(a[0]), x)
                                                    return result
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Sequence
from functools import partial

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.normalise.arrays import own
from adnb.compiler.frontend.normalise.control import block
from adnb.compiler.frontend.normalise.externs import python_extern
from adnb.compiler.frontend.normalise.frame import Frame, undefined
from adnb.compiler.frontend.normalise.intrinsics import converted, narrowed
from adnb.compiler.frontend.shapes import innermost, leaf_types
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.fixed_lengths import check_fixed_lengths
from adnb.compiler.ir.operations import Block, Extern, Function
from adnb.compiler.ir.values import TRUE, Value
from adnb.language.recipes import FixedLength
from adnb.language.source import Site
from adnb.language.types import I64, NONE, Scalar, short_name


def normalise(
    function: tree.Function,
    site: Callable[[ast.AST], Site],
    private: Container[tree.Variable],
    lengths: Sequence[FixedLength],
) -> Function:
    """The IR of a checked function. The `private` parameters and tables are copied before they are used."""
    frame = Frame(Builder(), site, function.signature.result or NONE, partial(block, last=False))
    b = frame.at(function.node)
    for parameter, variable in zip(function.signature.parameters, function.parameters, strict=True):
        frame[variable] = [Value(leaf.type, leaf.spelled(parameter.name)) for leaf in parameter.leaves]
        b.block.params += frame[variable]
    check_fixed_lengths(b, function.signature, lengths)
    name = short_name(function.name)
    if function.library is not None:
        extern = Extern(function.library, name, args=list(b.block.params))
        b.block.yields = b.emit(extern, leaf_types(frame.result.type))
        return Function(name, b.block)
    if function.python is not None:
        b.block.yields = python_extern(frame, function, function.python)
        return Function(name, b.block)

    copies = []
    for table in function.tables:
        element = innermost(table.variable.type)
        assert isinstance(element, Scalar)
        buffer = b.table(element, table.shape, table.values, table.bound)
        buffer.name = table.variable.name
        frame[table.variable] = [b.copy(buffer) if table.variable in private else buffer]
        copies += [(buffer, *frame[table.variable])] * bool(table.bound and table.variable in private)

    def body() -> None:
        for variable in function.parameters:
            if variable in private:
                frame[variable] = own(b, variable.type, frame[variable])
        block(frame, function.body.statements, last=True)

    if function.thread is None:
        body()
        for original, copy in copies:
            _check_unwritten(frame.at(function.node), original, copy)
        b.block.yields = frame[frame.result] if frame.result in frame else undefined(frame.result.type)
    else:
        count = b.prim("max", converted(frame, b.block.params[-1], I64), 0)
        with frame.region(Block([Value(I64, "thread")], yields=[TRUE])) as region:
            frame[function.thread] = [narrowed(frame, region.block.params[0], function.thread.type)]
            body()
        b.loop_(count, TRUE, [], region.block, promised=True)
    if function.classic:
        return Function(name, b.block)
    return Function(name, b.block, frame.as_in_python, frame.powers, frame.unsigned, frame.fitted)


def _check_unwritten(b: Builder, original: Value, copy: Value) -> None:
    """A global that the checker lost track of is used through a copy, so a write to it would be lost."""
    text = f"this function has written to the global `{original.name}`; work on `{original.name}.copy()`"

    def compare(at: list[Value]) -> None:
        old, new = b.load(original, at), b.load(copy, at)
        b.check(b.prim("or", b.prim("eq", old, new), b.prim("ne", old, old)), "ValueError", text)

    b.each_cell(b.shape(original), compare)

"""Floating-point contraction: which products may be fused with the addition that uses them.

A fused `a * b - c` is not zero where Python's is, and any later subtraction or comparison can expose the last bit. So a
product is fused only if it serves for nothing but the value of a derivative, which has no bits in Python to match. A
function and its gradient then also decide every branch from the same bits.
"""

from __future__ import annotations

from adnb.compiler.analysis.aliases import Aliases, is_memory
from adnb.compiler.analysis.slicing import Slicer
from adnb.compiler.ir.operations import Algebra, Block, Call, Extern, Op, Prim, Print, PythonCall
from adnb.compiler.ir.values import Value

_CONTINUOUS = {
    *("add", "sub", "mul", "chain", "neg", "abs", "min", "max", "hypot", "square", "select", "matters"),
    *("exp", "expm1", "sin", "cos", "atan", "sinh", "cosh", "tanh", "erf"),
    *("broadcast", "slide", "lane", "across_add", "across_min", "across_max"),
}
"""The primitives that have no jump, pole or edge of a domain. `matters` only skips work that would add zero."""


def fusable_products(body: Block, aliases: Aliases) -> set[Op]:
    """Needs the chain rule's products as `chain`, so it comes before their guards are dropped."""
    slicer = Slicer(body, aliases)
    chains = set(_named(slicer, "chain"))
    if not chains:
        return set()
    decisive = slicer.slice(item for op in slicer.ops for item in _sensitive(op))
    results = slicer.slice(body.yields, filter(is_memory, [*body.params, *body.yields]), without=chains)
    # At 0 a root has an infinite slope, which only an exact zero of the user's own arithmetic can cancel.
    divisors = slicer.slice(op.args[1] for op in _named(slicer, "div"))
    is_steep = bool(_named(slicer, "pow")) or not divisors.isdisjoint(_named(slicer, "sqrt"))
    products = chains.union([] if is_steep else _named(slicer, "mul"))
    return {op for op in products if op not in decisive and op not in results and not op.pinned}


def _named(slicer: Slicer, name: str) -> list[Op]:
    return [op for op in slicer.ops if isinstance(op, Prim) and op.name == name]


def _sensitive(op: Op) -> list[Op | Value]:
    """The operation itself, or some operands, if a change in the last bit of a float there may be a large one after."""
    if isinstance(op, Prim):
        rounds = op.name == "cast" and op.result.scalar.kind == "float"
        if op.args[-1].scalar.kind != "float" or op.name in _CONTINUOUS or rounds:
            return []
        return [op.args[1]] if op.name == "div" else [op]
    divides = isinstance(op, Algebra) and not op.name.startswith("multiply")
    return [op] if divides or isinstance(op, Call | Extern | PythonCall | Print) else []

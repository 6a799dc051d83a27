"""Tells the passes which lengths of a function's arguments are constants."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from adnb.compiler.ir.builder import Builder
from adnb.language.recipes import FixedLength
from adnb.language.signatures import Signature


def check_fixed_lengths(b: Builder, signature: Signature, lengths: Sequence[FixedLength]) -> None:
    """Writes a check of each, from which length inference learns it. The caller has made sure that they pass."""
    starts = [0, *accumulate(len(parameter.leaves) for parameter in signature.parameters)]
    for position, leaf, axis, length in lengths:
        found = b.dim(b.block.params[starts[position] + leaf], axis)
        b.check(b.prim("eq", found, length), "InternalError", "this code was built for another shape")

"""Tells each test of contiguity which interleaved arguments its buffer may be a part of.

An array of structs from Python is one block of memory, so the cells of each leaf lie a whole struct apart. One that
compiled code makes has a block for each leaf. Both are C-contiguous, and `ravel` must not copy either.
"""

from __future__ import annotations

from adnb.compiler.analysis.aliases import Aliases, Summaries
from adnb.compiler.ir.operations import Contiguous, Function, Load, walk
from adnb.compiler.ir.uses import base, holds_references
from adnb.compiler.ir.values import Value
from adnb.language.signatures import Signature
from adnb.language.types import Array, Struct, Tuple, Type, parts


def tests_contiguity(function: Function) -> bool:
    return any(isinstance(op, Contiguous) for op in walk(function.body))


def name_interleaved(function: Function, signature: Signature | None, summaries: Summaries) -> None:
    """In place. Without a signature, as in a piece of a derivative, any parameter may be interleaved."""
    params = function.body.params
    if signature:
        flags = [_has_structs_in_arrays(p.type) for p in signature.parameters for _ in p.leaves]
        params = [param for param, flag in zip(params, flags, strict=True) if flag]
    aliases = Aliases(function.body, summaries)
    for op in walk(function.body):
        if isinstance(op, Contiguous):
            buffer, roots = op.args[0], aliases.roots(op.args[0])
            wholes: list[Value] = [param for param in params if param in roots]
            if isinstance(base(buffer).op, Load) and any(holds_references(whole.type) for whole in wholes):
                wholes.append(base(buffer))  # It is a ragged row or an unsized member, with a block to itself.
            element = buffer.buffer.element
            op.args[2:] = [x for x in wholes if x.buffer.element == element and x.buffer.rank > op.inner]


def _has_structs_in_arrays(type: Type, in_array: bool = False) -> bool:
    if in_array and isinstance(type, Struct | Tuple):
        return True
    return any(_has_structs_in_arrays(part, in_array or isinstance(type, Array)) for part in parts(type))

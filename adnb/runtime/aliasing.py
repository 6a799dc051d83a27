"""Detects arguments that alias memory which the call writes, and preserves that aliasing through conversion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from adnb.language.layout import Buffer
from adnb.runtime.argument_buffers import ArgumentBuffer
from adnb.runtime.arguments import NeedsRagged
from adnb.runtime.coercion import ArgumentError
from adnb.runtime.overlaps import copy_together, may_overlap_itself, overlapping_pairs
from adnb.runtime.shapes import AnyArray, DType, Number, dtype_of


class LeafAccess(NamedTuple):
    """What a function does with one leaf of its parameters."""

    parameter: int
    buffer: Buffer | None
    written: bool
    is_member: bool
    private: bool
    """It is a sized member of a struct that is passed by value."""


@dataclass(eq=False, repr=False)
class Use:
    """How a call uses one argument buffer of numbers, over all the leaves and references that lead to it."""

    access: LeafAccess
    dtype: DType
    written: bool = False
    count: int = 0


def find_uses(leaves: Sequence[ArgumentBuffer | Number], accesses: Sequence[LeafAccess]) -> dict[ArgumentBuffer, Use]:
    uses: dict[ArgumentBuffer, Use] = {}
    for leaf, access in zip(leaves, accesses, strict=True):
        if isinstance(leaf, ArgumentBuffer) and access.buffer:
            _note_uses(leaf, access.buffer, access, uses)
    return uses


def _note_uses(arg_buffer: ArgumentBuffer, buffer: Buffer, access: LeafAccess, uses: dict[ArgumentBuffer, Use]) -> None:
    if isinstance(buffer.element, Buffer):
        for link in arg_buffer.array.flat:
            _note_uses(link.arg_buffer, buffer.element, access, uses)
    elif arg_buffer.array.size:
        use = uses.setdefault(arg_buffer, Use(access, dtype_of(buffer.element)))
        use.written |= access.written
        use.count += 1


def aliased_groups(uses: dict[ArgumentBuffer, Use]) -> list[list[ArgumentBuffer]]:
    """Groups of buffers that alias written memory. One that is passed twice, or overlaps itself, is a group too."""
    groups = {
        arg_buffer: [arg_buffer]
        for arg_buffer, use in uses.items()
        if use.written and (use.count > 1 or may_overlap_itself(arg_buffer.array))
    }
    # Pair each region of the caller's memory with the buffer through which the function reaches it.
    places = [(place, arg_buffer) for arg_buffer in uses for place in (arg_buffer, *arg_buffer.copied_from())]
    arrays, written = [place.array for place, _ in places], [uses[arg_buffer].written for _, arg_buffer in places]
    for pair in overlapping_pairs(arrays, written):
        (first, first_owner), (second, second_owner) = (places[position] for position in pair)
        if first is first_owner and second is second_owner:
            _unite(groups, first, second)
        elif not uses[first_owner].access.private and not uses[second_owner].access.private:
            stacked = uses[second_owner if first is first_owner else first_owner]
            what = "is passed more than once" if first is second else f"shares memory with `{second.place}`"
            message = f"`{first.place}` is written by the function, but {what}, as an item of a list; pass copies"
            raise NeedsRagged(message, stacked.access.parameter)
    return list({id(group): group for group in groups.values()}.values())


def _unite(groups: dict[ArgumentBuffer, list[ArgumentBuffer]], first: ArgumentBuffer, second: ArgumentBuffer) -> None:
    smaller, larger = sorted((groups.setdefault(arg_buffer, [arg_buffer]) for arg_buffer in (first, second)), key=len)
    if smaller is not larger:
        larger += smaller
        groups.update(dict.fromkeys(smaller, larger))


def is_usable(array: AnyArray, dtype: DType) -> bool:
    """Whether code that assumes nothing about strides can work on it in place."""
    return array.dtype == dtype and array.flags.aligned and not any(s % dtype.itemsize for s in array.strides)


def shared_arrays(group: list[ArgumentBuffer], uses: dict[ArgumentBuffer, Use]) -> dict[ArgumentBuffer, AnyArray]:
    """What to pass for a group: the caller's own arrays, or else converted copies that overlap as those do."""
    dtype = uses[group[0]].dtype
    own = [arg_buffer.array for arg_buffer in group]
    arrays = own if all(is_usable(array, dtype) for array in own) else copy_together(own, dtype)
    if arrays is None or any(uses[arg_buffer].dtype != dtype for arg_buffer in group):
        raise ArgumentError(ValueError, f"{sharing(group)}, and not as whole numbers of one type; pass copies")
    return dict(zip(group, arrays, strict=True))


def sharing(group: list[ArgumentBuffer]) -> str:
    """The start of a message about a group."""
    if len(group) == 1:
        return f"`{group[0].place}` is written by the function, but is passed twice or overlaps itself"
    return f"`{group[0].place}` and `{group[1].place}` share memory that the function writes"

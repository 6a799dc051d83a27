"""What a call does about memory that it writes and can also reach another way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from adnb.language.layout import Buffer
from adnb.runtime.argument_buffers import Holding
from adnb.runtime.arguments import NeedsRagged
from adnb.runtime.coercion import ArgumentError
from adnb.runtime.overlaps import copy_together, may_overlap_itself, overlapping_pairs
from adnb.runtime.shapes import Cells, DType, Number, dtype_of


class Role(NamedTuple):
    """What a function does with one leaf of its parameters."""

    parameter: int
    buffer: Buffer | None
    written: bool
    is_member: bool
    private: bool
    """It is a sized member of a struct that is passed by value."""


@dataclass(eq=False, repr=False)
class Use:
    """What it does with one holding of numbers, through all the leaves and references that lead there."""

    role: Role
    dtype: DType
    written: bool = False
    count: int = 0


def find_uses(leaves: Sequence[Holding | Number], roles: Sequence[Role]) -> dict[Holding, Use]:
    uses: dict[Holding, Use] = {}
    for leaf, role in zip(leaves, roles, strict=True):
        if isinstance(leaf, Holding) and role.buffer:
            _note_uses(leaf, role.buffer, role, uses)
    return uses


def _note_uses(holding: Holding, buffer: Buffer, role: Role, uses: dict[Holding, Use]) -> None:
    if isinstance(buffer.element, Buffer):
        for link in holding.array.flat:
            _note_uses(link.holding, buffer.element, role, uses)
    elif holding.array.size:
        use = uses.setdefault(holding, Use(role, dtype_of(buffer.element)))
        use.written |= role.written
        use.count += 1


def aliased_groups(uses: dict[Holding, Use]) -> list[list[Holding]]:
    """The holdings that must go on sharing memory. One that is reached twice, or overlaps itself, is a group too."""
    groups = {
        holding: [holding]
        for holding, use in uses.items()
        if use.written and (use.count > 1 or may_overlap_itself(holding.array))
    }
    # Each place in memory, with the holding that the function reaches it through.
    places = [(place, holding) for holding in uses for place in (holding, *holding.copied_from())]
    arrays, written = [place.array for place, _ in places], [uses[holding].written for _, holding in places]
    for pair in overlapping_pairs(arrays, written):
        (first, first_owner), (second, second_owner) = (places[position] for position in pair)
        if first is first_owner and second is second_owner:
            _unite(groups, first, second)
        elif not uses[first_owner].role.private and not uses[second_owner].role.private:
            stacked = uses[second_owner if first is first_owner else first_owner]
            what = "is passed more than once" if first is second else f"shares memory with `{second.place}`"
            message = f"`{first.place}` is written by the function, but {what}, as an item of a list; pass copies"
            raise NeedsRagged(message, stacked.role.parameter)
    return list({id(group): group for group in groups.values()}.values())


def _unite(groups: dict[Holding, list[Holding]], first: Holding, second: Holding) -> None:
    smaller, larger = sorted((groups.setdefault(holding, [holding]) for holding in (first, second)), key=len)
    if smaller is not larger:
        larger += smaller
        groups.update(dict.fromkeys(smaller, larger))


def is_usable(array: Cells, dtype: DType) -> bool:
    """Whether code that assumes nothing about strides can work on it in place."""
    return array.dtype == dtype and array.flags.aligned and not any(s % dtype.itemsize for s in array.strides)


def shared_arrays(group: list[Holding], uses: dict[Holding, Use]) -> dict[Holding, Cells]:
    """What to pass for a group: the caller's own arrays, or else converted copies that overlap as those do."""
    dtype = uses[group[0]].dtype
    own = [holding.array for holding in group]
    arrays = own if all(is_usable(array, dtype) for array in own) else copy_together(own, dtype)
    if arrays is None or any(uses[holding].dtype != dtype for holding in group):
        raise ArgumentError(ValueError, f"{sharing(group)}, and not as whole numbers of one type; pass copies")
    return dict(zip(group, arrays, strict=True))


def sharing(group: list[Holding]) -> str:
    """The start of a message about a group."""
    if len(group) == 1:
        return f"`{group[0].place}` is written by the function, but is passed twice or overlaps itself"
    return f"`{group[0].place}` and `{group[1].place}` share memory that the function writes"

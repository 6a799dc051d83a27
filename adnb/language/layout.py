"""How a value of any type is split into *leaves*: the scalars and buffers that the IR and C deal in.

    class P:                        P               float64, buffer<float64, 1>, buffer<int64, 1>
        mass: float                 Out[P]          buffer<float64, 0>, buffer<float64, 1>, buffer<buffer<int64, 1>, 0>
        at: Array[float, 3]         Array[P]        buffer<float64, 1>, buffer<float64, 2>, buffer<buffer<int64, 1>, 1>
        near: Array[int]

So an array of structs is one strided buffer for each member, and `Diff[T]` puts each float leaf's tangent after it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from adnb.language.types import Array, Callable, Scalar, Static, Struct, Tuple, Type


@dataclass(frozen=True)
class Buffer:
    """A strided view of memory. Rank 0 is one cell. If the element is a buffer, each cell holds a reference."""

    element: Scalar | Buffer
    rank: int

    def __str__(self) -> str:
        return f"buffer<{self.element}, {self.rank}>"


class Leaf(NamedTuple):
    path: tuple[str | int, ...]
    """The member names and tuple positions that lead to it."""
    type: Scalar | Buffer

    def spelled(self, whole: str) -> str:
        """As a program writes it, such as `p.at` or `pair[0]`."""
        return whole + "".join(f".{step}" if isinstance(step, str) else f"[{step}]" for step in self.path)


def leaves(type: Type, shared: bool = False) -> list[Leaf]:
    """The leaves of a value, in order. A `shared` scalar or struct (an `Out`) is passed as buffers of rank 0."""
    return _split(type, 0 if shared and not isinstance(type, Array) else None, by_reference=False)


def _split(type: Type, rank: int | None, by_reference: bool) -> list[Leaf]:
    """`rank` counts the array axes around `type`, and is None where it is not in memory at all."""
    match type:
        case Scalar():
            return [Leaf((), type if rank is None else Buffer(type, rank))]
        case Array() if by_reference and rank is not None:
            return [Leaf(path, Buffer(inner, rank)) for path, inner in leaves(type)]
        case Array(element, _, ragged):
            return _split(element, (rank or 0) + 1, by_reference=ragged)
        case Struct(_, members):
            return [
                Leaf((name, *path), leaf)
                for name, member in members
                for path, leaf in _split(member, rank, isinstance(member, Array) and member.length is None)
            ]
        case Tuple(items):
            return [Leaf((k, *path), leaf) for k, item in enumerate(items) for path, leaf in _split(item, rank, True)]
        case Callable() | Static():
            return []


def scalar_of(type: Scalar | Buffer) -> Scalar:
    """The scalar type of a leaf, through any levels of references."""
    return type if isinstance(type, Scalar) else scalar_of(type.element)


def words(type: Scalar | Buffer) -> int:
    """How many 8-byte words a leaf takes in a call (see runtime/abi.h)."""
    return 1 if isinstance(type, Scalar) else 2 + 2 * type.rank


def members(type: Struct | Tuple) -> Sequence[tuple[str | int, Type]]:
    return type.members if isinstance(type, Struct) else list(enumerate(type.items))


def types_along(type: Type, leaf: Leaf) -> Iterator[Type]:
    """The types on the way from a value down to the numbers of one of its leaves."""
    keys = iter(leaf.path)
    while isinstance(type, Array | Struct | Tuple):
        yield type
        type = type.element if isinstance(type, Array) else dict(members(type))[next(keys)]


def arrays_around(type: Type, leaf: Leaf) -> list[Array]:
    """For each axis of a leaf of `type`, the array that it comes from."""
    rank = leaf.type.rank if isinstance(leaf.type, Buffer) else 0
    return [each for each in types_along(type, leaf) if isinstance(each, Array)][:rank]

"""Where the caller keeps the numbers of one leaf, and how what a function writes gets back there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from adnb.language.types import Array
from adnb.runtime.coercion import ArgumentError, assign, description, out_of_range
from adnb.runtime.shapes import AnyArray, DType


class Slot(NamedTuple):
    """An attribute or an item of one of the caller's objects."""

    container: Any
    key: Any
    is_attribute: bool = False

    def get(self) -> Any:
        return getattr(self.container, self.key) if self.is_attribute else self.container[self.key]

    def put(self, value: object, place: str) -> None:
        try:
            if self.is_attribute:
                setattr(self.container, self.key, value)
            else:
                self.container[self.key] = value
        except (AttributeError, TypeError, ValueError):
            raise unwritable(TypeError, place, f"is part of {description(self.container)} that cannot change") from None


def unwritable(kind: type[Exception], place: str, reason: str) -> ArgumentError:
    return ArgumentError(kind, f"`{place}` is written by the function, but {reason}")


@dataclass(eq=False, repr=False)
class ArgumentBuffer:
    """The data of one leaf. `array` is the caller's own memory if it has any, and otherwise a copy of its objects.

    For a leaf of references, `array` holds `Link`s. The base class writes nothing back.
    """

    array: AnyArray
    place: str

    def check_writable(self, dtype: DType) -> None:
        """Raises, before the call, if results of `dtype` could not be written back."""

    def write_back(self, values: AnyArray) -> None:
        """Stores `values` in the caller's objects. `values` may be `array` itself."""

    def copied_from(self) -> Iterator[ArgumentBuffer]:
        """The buffers that `array` was copied from."""
        return iter(())


@dataclass(eq=False, repr=False)
class View(ArgumentBuffer):
    """Part or all of the array that NumPy made of `source`."""

    source: Any

    def check_writable(self, dtype: DType) -> None:
        if not self.array.size:
            return
        if not self.array.flags.writeable:
            raise unwritable(ValueError, self.place, "is read-only; pass a copy")
        if self.array.dtype.kind not in {"f": "f", "i": "iu", "b": "iub"}[dtype.kind]:
            raise unwritable(TypeError, self.place, f"is an array of {self.array.dtype}, which cannot hold {dtype}")
        # If a second conversion gives other memory, NumPy copied the object, and writes would not reach it.
        if not isinstance(self.source, np.ndarray) and not np.may_share_memory(self.array, np.asarray(self.source)):
            raise unwritable(TypeError, self.place, f"is {description(self.source)}, which does not share its memory")

    def write_back(self, values: AnyArray) -> None:
        if values is self.array or not values.size:
            return
        if (number := out_of_range(values, self.array.dtype)) is not None:
            raise unwritable(ValueError, self.place, f"is an array of {self.array.dtype}, which cannot hold {number}")
        assign(self.array, values)


@dataclass(eq=False, repr=False)
class Cell(ArgumentBuffer):
    """A Python number, which is changed by replacing it in its slot."""

    slot: Slot | None

    def check_writable(self, dtype: DType) -> None:
        if self.slot is None:
            raise unwritable(TypeError, self.place, "is a plain number; pass None to have it returned, or an array")
        self.slot.put(self.slot.get(), self.place)

    def write_back(self, values: AnyArray) -> None:
        assert self.slot is not None
        self.slot.put(values.item(), self.place)


@dataclass(eq=False, repr=False)
class Numbers(ArgumentBuffer):
    """A list, or another sequence of Python numbers."""

    sequence: Any

    def check_writable(self, dtype: DType) -> None:
        if self.array.size and not isinstance(self.sequence, list):
            raise unwritable(TypeError, self.place, f"is {description(self.sequence)}; pass a list or an array")

    def write_back(self, values: AnyArray) -> None:
        if values.size:
            self.sequence[:] = values.tolist()


@dataclass(eq=False, repr=False)
class Stack(ArgumentBuffer):
    """The same leaf of each item of a sequence."""

    parts: list[ArgumentBuffer]

    def check_writable(self, dtype: DType) -> None:
        for part in self.parts:
            part.check_writable(dtype)

    def write_back(self, values: AnyArray) -> None:
        for position, part in enumerate(self.parts):
            part.write_back(values[position, ...])

    def copied_from(self) -> Iterator[ArgumentBuffer]:
        for part in self.parts:
            yield from part.copied_from() if isinstance(part, Stack) else (part,)


@dataclass(eq=False, repr=False)
class Reference:
    """A ragged row or an unsized member. The function may make its slot refer to another array."""

    type: Array
    place: str
    slot: Slot
    arg_buffers: list[ArgumentBuffer]


@dataclass(eq=False, repr=False)
class Link:
    """One leaf of a reference."""

    reference: Reference
    position: int

    @property
    def arg_buffer(self) -> ArgumentBuffer:
        return self.reference.arg_buffers[self.position]

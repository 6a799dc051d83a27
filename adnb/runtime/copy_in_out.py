"""Passes buffers to one call: in place where their layout allows, and otherwise by copy-in and copy-out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from adnb.language.layout import Buffer, leaves
from adnb.runtime._native import adopt, describe
from adnb.runtime.aliasing import LeafAccess, aliased_groups, find_uses, is_usable, shared_arrays
from adnb.runtime.argument_buffers import ArgumentBuffer, Link, Reference
from adnb.runtime.arguments import Seen
from adnb.runtime.coercion import assign
from adnb.runtime.results import assemble, referred_to
from adnb.runtime.shapes import AnyArray, DType, Number, dtype_of


class Table(NamedTuple):
    """References, as the words that C reads and may replace."""

    words: AnyArray
    links: list[Link]
    rows: list[AnyArray]
    """The arrays that `words` point to, held here to keep them alive."""
    before: list[bytes]
    buffer: Buffer


class CopyInOut:
    """The buffers of one call. If `groups` lists any that alias, the call needs the artefact that allows aliasing."""

    def __init__(self, given: Sequence[ArgumentBuffer | Number], accesses: Sequence[LeafAccess]) -> None:
        self._accesses = accesses
        self._given = [
            _detached(leaf) if r.private and r.written else leaf for leaf, r in zip(given, accesses, strict=True)
        ]
        self._uses = find_uses(self._given, accesses) if any(access.written for access in accesses) else {}
        for arg_buffer, use in self._uses.items():
            if use.written:
                arg_buffer.check_writable(use.dtype)
        self.groups = aliased_groups(self._uses) if self._uses else []
        self._passed: dict[ArgumentBuffer, AnyArray] = {}
        self._tables: list[Table] = []
        self._spare_columns: dict[tuple[Any, ...], Iterator[AnyArray]] = {}

    def copy_in(self, strides: Sequence[int]) -> list[AnyArray | Number]:
        """The leaves to pass to an artefact that assumes `strides`."""
        for group in self.groups:
            self._passed |= shared_arrays(group, self._uses)
        passed: list[AnyArray | Number] = []
        for leaf, access, stride in zip(self._given, self._accesses, strides, strict=True):
            if isinstance(leaf, ArgumentBuffer):
                assert access.buffer is not None
                passed.append(self._copy_in(leaf, access.buffer, stride, access.is_member))
            else:
                passed.append(leaf)
        return passed

    def _copy_in(
        self, arg_buffer: ArgumentBuffer, buffer: Buffer, stride: int = 0, is_member: bool = False
    ) -> AnyArray:
        if isinstance(buffer.element, Buffer):
            array = self._passed[arg_buffer] if arg_buffer in self._passed else self._table(arg_buffer, buffer.element)
        else:
            # A buffer that needs two different layouts is never written, or it would be in an alias group.
            array, dtype = self._passed.get(arg_buffer, arg_buffer.array), dtype_of(buffer.element)
            if not _suits(array, dtype, stride, is_member):
                array = self._allocate(arg_buffer.array.shape, dtype, stride)
                assign(array, arg_buffer.array)
        self._passed[arg_buffer] = array
        return array

    def _allocate(self, shape: tuple[int, ...], dtype: DType, stride: int) -> AnyArray:
        if stride <= 1:
            return np.empty(shape, dtype)
        # The members of an array of structs are interleaved in one block, as they are in a structured array.
        column = next(self._spare_columns.get((shape, dtype, stride), iter(())), None)
        if column is None:
            block = np.empty((*shape, stride), dtype)
            self._spare_columns[shape, dtype, stride] = (block[..., position] for position in range(1, stride))
            return block[..., 0]
        return column

    def _table(self, arg_buffer: ArgumentBuffer, buffer: Buffer) -> AnyArray:
        links = list(arg_buffer.array.flat)
        rows = [self._copy_in(link.arg_buffer, buffer) for link in links]
        before = list(map(describe, rows))
        words = np.frombuffer(bytearray().join(before), dtype_of(buffer))
        self._tables.append(Table(words, links, rows, before, buffer))
        return words.reshape(arg_buffer.array.shape)

    def copy_out(self, arrays: Iterable[Seen]) -> None:
        """Carries what the call wrote to the caller's objects. `arrays` are all those among the arguments."""
        moved: dict[Reference, dict[int, bytes]] = {}
        # The runtime does not own this table, and so never releases the references that the call stored in it. Adopting
        # them makes Python release them.
        taken_over = []
        for table in self._tables:
            for link, before, after in zip(table.links, table.before, table.words.tolist(), strict=True):
                if after != before:
                    taken_over.append(adopt(after, dtype_of(table.buffer.element), False))
                    moved.setdefault(link.reference, {})[link.position] = after
        for arg_buffer, use in self._uses.items():
            if use.written:
                arg_buffer.write_back(self._passed[arg_buffer])
        if moved:
            self._repoint(moved, arrays)

    def _repoint(self, moved: dict[Reference, dict[int, bytes]], arrays: Iterable[Seen]) -> None:
        """Updates the references that the call changed. One that points to an argument gets that same Python object."""
        own = {self._words_of(seen.arg_buffers): seen.value for seen in arrays}
        for reference, changes in moved.items():
            words = tuple(changes.get(k, before) for k, before in enumerate(self._words_of(reference.arg_buffers)))
            if words in own:
                value = own[words]
            else:
                buffers = [leaf.type for leaf in leaves(reference.type) if isinstance(leaf.type, Buffer)]
                value = assemble(reference.type, map(referred_to, words, buffers))
            reference.slot.put(value, reference.place)

    def _words_of(self, arg_buffers: list[ArgumentBuffer]) -> tuple[bytes, ...]:
        return tuple(describe(self._passed[arg_buffer]) for arg_buffer in arg_buffers if arg_buffer in self._passed)


def _detached(leaf: ArgumentBuffer | Number) -> ArgumentBuffer:
    assert isinstance(leaf, ArgumentBuffer)
    return ArgumentBuffer(leaf.array.copy(), leaf.place)


def _suits(array: AnyArray, dtype: DType, stride: int, is_member: bool) -> bool:
    """Whether `array` can be passed in place.

    Only a member of a struct may be strided. A slice of a matrix is copied, so that it behaves as a contiguous matrix
    does, even when it is reshaped.
    """
    if array.dtype == dtype and array.flags.c_contiguous and stride <= 1:
        return array.flags.aligned
    return is_usable(array, dtype) and (stride == 0 or is_member and array.strides[-1] == stride * dtype.itemsize)

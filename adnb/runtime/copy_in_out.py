"""Lends the caller's memory to one call: in place where it suits, else as copies that are written back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from adnb.language.layout import Buffer, leaves
from adnb.runtime._native import adopt, describe
from adnb.runtime.aliasing import Role, aliased_groups, find_uses, is_usable, shared_arrays
from adnb.runtime.argument_buffers import Holding, Link, Reference
from adnb.runtime.arguments import Seen
from adnb.runtime.coercion import assign
from adnb.runtime.results import assemble, referred_to
from adnb.runtime.shapes import Cells, DType, Number, dtype_of


class Table(NamedTuple):
    """References, as the words that C reads and may replace."""

    words: Cells
    links: list[Link]
    rows: list[Cells]
    """Words keep nothing alive, so these do."""
    before: list[bytes]
    buffer: Buffer


class Loan:
    """`groups` lists the holdings that alias. If there are any, the call needs the artefact that allows for it."""

    def __init__(self, given: Sequence[Holding | Number], roles: Sequence[Role]) -> None:
        self._roles = roles
        self._given = [
            _detached(leaf) if r.private and r.written else leaf for leaf, r in zip(given, roles, strict=True)
        ]
        self._uses = find_uses(self._given, roles) if any(role.written for role in roles) else {}
        for holding, use in self._uses.items():
            if use.written:
                holding.check_writable(use.dtype)
        self.groups = aliased_groups(self._uses) if self._uses else []
        self._lent: dict[Holding, Cells] = {}
        self._tables: list[Table] = []
        self._spare_columns: dict[tuple[Any, ...], Iterator[Cells]] = {}

    def lend(self, steps: Sequence[int]) -> list[Cells | Number]:
        """The leaves to pass to an artefact that assumes `steps`."""
        for group in self.groups:
            self._lent |= shared_arrays(group, self._uses)
        lent: list[Cells | Number] = []
        for leaf, role, step in zip(self._given, self._roles, steps, strict=True):
            if isinstance(leaf, Holding):
                assert role.buffer is not None
                lent.append(self._lend(leaf, role.buffer, step, role.is_member))
            else:
                lent.append(leaf)
        return lent

    def _lend(self, holding: Holding, buffer: Buffer, step: int = 0, is_member: bool = False) -> Cells:
        if isinstance(buffer.element, Buffer):
            array = self._lent[holding] if holding in self._lent else self._table(holding, buffer.element)
        else:
            # A holding is lent in two ways only if it is not written, or it would be in a group.
            array, dtype = self._lent.get(holding, holding.array), dtype_of(buffer.element)
            if not _suits(array, dtype, step, is_member):
                array = self._room(holding.array.shape, dtype, step)
                assign(array, holding.array)
        self._lent[holding] = array
        return array

    def _room(self, shape: tuple[int, ...], dtype: DType, step: int) -> Cells:
        if step <= 1:
            return np.empty(shape, dtype)
        # The members of an array of structs take turns in one block, as they do in a structured array.
        column = next(self._spare_columns.get((shape, dtype, step), iter(())), None)
        if column is None:
            block = np.empty((*shape, step), dtype)
            self._spare_columns[shape, dtype, step] = (block[..., position] for position in range(1, step))
            return block[..., 0]
        return column

    def _table(self, holding: Holding, buffer: Buffer) -> Cells:
        links = list(holding.array.flat)
        rows = [self._lend(link.holding, buffer) for link in links]
        before = list(map(describe, rows))
        words = np.frombuffer(bytearray().join(before), dtype_of(buffer))
        self._tables.append(Table(words, links, rows, before, buffer))
        return words.reshape(holding.array.shape)

    def give_back(self, arrays: Iterable[Seen]) -> None:
        """Carries what the call wrote to the caller's objects. `arrays` are all those among the arguments."""
        moved: dict[Reference, dict[int, bytes]] = {}
        # A table that is ours has no block to drop its references with, so they are taken over here.
        taken_over = []
        for table in self._tables:
            for link, before, after in zip(table.links, table.before, table.words.tolist(), strict=True):
                if after != before:
                    taken_over.append(adopt(after, dtype_of(table.buffer.element), False))
                    moved.setdefault(link.reference, {})[link.position] = after
        for holding, use in self._uses.items():
            if use.written:
                holding.receive(self._lent[holding])
        if moved:
            self._repoint(moved, arrays)

    def _repoint(self, moved: dict[Reference, dict[int, bytes]], arrays: Iterable[Seen]) -> None:
        """A reference that now leads to one of the caller's arrays gets that very object."""
        own = {self._words_of(seen.holdings): seen.value for seen in arrays}
        for reference, changes in moved.items():
            words = tuple(changes.get(k, before) for k, before in enumerate(self._words_of(reference.holdings)))
            if words in own:
                value = own[words]
            else:
                buffers = [leaf.type for leaf in leaves(reference.type) if isinstance(leaf.type, Buffer)]
                value = assemble(reference.type, map(referred_to, words, buffers))
            reference.slot.put(value, reference.place)

    def _words_of(self, holdings: list[Holding]) -> tuple[bytes, ...]:
        return tuple(describe(self._lent[holding]) for holding in holdings if holding in self._lent)


def _detached(leaf: Holding | Number) -> Holding:
    assert isinstance(leaf, Holding)
    return Holding(leaf.array.copy(), leaf.place)


def _suits(array: Cells, dtype: DType, step: int, is_member: bool) -> bool:
    """Only the members of structs may have gaps: a window on a matrix must behave as a clean one does, reshaped too."""
    if array.dtype == dtype and array.flags.c_contiguous and step <= 1:
        return array.flags.aligned
    return is_usable(array, dtype) and (step == 0 or is_member and array.strides[-1] == step * dtype.itemsize)

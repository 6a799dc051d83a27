"""Alias and escape analysis on the checked tree: which arrays a function may write, itself or through callees.

Three things depend on it. A constant table must never be written. An `In` struct is a private copy, which can be
skipped if nothing writes it. And the threads of a `@simd` function must not assign one scalar.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.shapes import holds_references, owned_leaves
from adnb.language.errors import Finding
from adnb.language.recipes import Written
from adnb.language.source import Site
from adnb.language.types import Array, Scalar, Struct, Tuple


class ForwardedOut(NamedTuple):
    """An `Out` scalar or struct, or a member of one, that is passed on as an `Out`."""

    variable: tree.Variable
    callee: Written
    position: int
    site: Site


class Sharing:
    """What one function may do, on any path, with the memory that its variables refer to."""

    def __init__(self) -> None:
        self.aliases: dict[tree.Variable, list[tree.Variable]] = defaultdict(list)
        self.passed: dict[tree.Variable, list[tuple[Written, int]]] = defaultdict(list)
        self.assignments: dict[tree.Variable, set[ast.AST]] = defaultdict(set)
        self.written: dict[tree.Variable, Site] = {}
        self.escaped: set[tree.Variable] = set()
        """Stored in a struct or a list, after which it is not followed."""
        self.returned: set[tree.Variable] = set()
        self.copies: dict[tree.Variable, Finding] = {}
        """Copies that stand for their originals, each with the error to give if it is written."""
        self.overwritten: dict[tree.Variable, Site] = {}
        """The `Out` scalars and structs that are assigned, rather than added to with `atomic_add`."""
        self.forwarded_outs: list[ForwardedOut] = []
        self.diagonals: list[tree.Variable] = []

    def read_only(self, type: Array) -> tree.Variable:
        """A variable to stand for a diagonal, which nothing may write."""
        self.diagonals.append(tree.Variable("diagonal", type))
        return self.diagonals[-1]

    def alias(self, variable: tree.Variable, value: tree.Expr) -> None:
        self.assignments[variable].add(value.node)
        for root in _roots(value):
            self.aliases[root].append(variable)

    def pass_to(self, callee: Written, position: int, value: tree.Expr) -> None:
        for root in _roots(value):
            self.passed[root].append((callee, position))

    def forward_out(self, callee: Written, position: int, place: tree.Expr, site: Site) -> None:
        while isinstance(place, tree.Member):
            place = place.base
        if isinstance(place, tree.Local) and place.variable.shared:
            self.forwarded_outs.append(ForwardedOut(place.variable, callee, position, site))

    def write(self, holder: tree.Expr, site: Site) -> None:
        for root in _roots(holder, whole=True):
            self.written.setdefault(root, site)

    def escape(self, value: tree.Expr) -> None:
        self.escaped.update(_roots(value))

    def give_back(self, value: tree.Expr) -> None:
        self.returned.update(_roots(value))

    def reaches_result(self, variable: tree.Variable) -> bool:
        reached = [variable]
        for each in reached:
            reached += [alias for alias in self.aliases.get(each, ()) if alias not in reached]
        return not self.returned.isdisjoint(reached)

    def store(self, value: tree.Expr, member: bool = False) -> None:
        """Records a store. The arrays that the value refers to escape, and so does an unsized array as a `member`."""
        if holds_references(value.type) or (member and isinstance(value.type, Array) and value.type.length is None):
            self.escape(value)


class Checked(NamedTuple):
    function: tree.Function
    sharing: Sharing
    truncations: set[Site]
    outcome: tree.Outcome


class Effects(NamedTuple):
    written_at: Site | None
    escapes: bool


def effects_on(start: Checked, variables: Iterable[tree.Variable], checked: Callable[[Written], Checked]) -> Effects:
    """Whether the memory of these variables may be written or escape, through any alias or callee."""
    pending = [(start, variable, True) for variable in variables]
    seen = {(variable, True) for _, variable, _ in pending}
    escapes = False
    while pending:
        holder, variable, surely = pending.pop()
        sharing = holder.sharing
        # After `a = a.copy()`, a write to `a` may or may not reach the original.
        surely = surely and (isinstance(variable.type, Scalar) or not _is_reassigned(holder, variable))
        site = sharing.written.get(variable)
        if site and surely:
            return Effects(site, escapes)
        # The caller of a generic function follows what that returns.
        is_lost = variable in sharing.returned and (holder is start or not holder.outcome.returned)
        escapes = escapes or site is not None or variable in sharing.escaped or is_lost
        reached = [(holder, alias) for alias in sharing.aliases.get(variable, ())]
        for written, position in sharing.passed.get(variable, ()):
            callee = checked(written)
            reached.append((callee, callee.function.parameters[position]))
        pending += [(owner, each, surely) for owner, each in reached if (each, surely) not in seen]
        seen.update((each, surely) for _, each in reached)
    return Effects(None, escapes)


def overwritten_at(first: ForwardedOut, checked: Callable[[Written], Checked]) -> Site | None:
    """Where a callee, at any depth, assigns the `Out` that is forwarded to it."""
    pending, seen = [first], {first}
    while pending:
        callee = checked((forwarded := pending.pop()).callee)
        variable = callee.function.parameters[forwarded.position]
        if site := callee.sharing.overwritten.get(variable):
            return site
        onward = [each for each in callee.sharing.forwarded_outs if each.variable is variable and each not in seen]
        seen.update(onward)
        pending += onward
    return None


def private_variables(start: Checked, checked: Callable[[Written], Checked]) -> set[tree.Variable]:
    """The tables and `In` structs that a function must copy."""
    function = start.function
    private = {table.variable for table in function.tables if effects_on(start, [table.variable], checked).escapes}
    pairs = zip(function.parameters, function.signature.parameters, strict=True)
    structs = {variable for variable, p in pairs if p.mode == "in" and any(owned_leaves(p.type))}
    # Any other parameter may be the same memory as one of these.
    if structs and effects_on(start, function.parameters, checked) != Effects(None, False):
        private |= structs
    return private


def _is_reassigned(holder: Checked, variable: tree.Variable) -> bool:
    return len(holder.sharing.assignments[variable]) + (variable in holder.function.parameters) > 1


def _roots(value: tree.Expr, whole: bool = False) -> Iterator[tree.Variable]:
    """The variables whose memory a value may share. A scalar shares none, unless it is being written as a `whole`."""
    if isinstance(value.type, Scalar) and not whole:
        return
    match value:
        case tree.Local(variable=variable):
            yield variable
        case tree.Diagonal(operands=[base], variable=variable):
            yield variable
            yield from _roots(base)
        case tree.Member(base=base) | tree.Index(base=base) | tree.View(operands=[base, *_]):
            yield from _roots(base)
        case tree.Choose(then=then, otherwise=otherwise):
            yield from _roots(then)
            yield from _roots(otherwise)
        case tree.Bind(operands=[operand]) | tree.Intrinsic(operands=[operand], name="conform"):
            yield from _roots(operand)
        case tree.Compound(value=operand):
            yield from _roots(operand)
        case tree.Call(operands=operands, order=order, outcome=tree.Outcome(returned=returned)):
            for position in returned:
                yield from _roots(operands[order[position]])
        case tree.MakeStruct(type=Tuple(), operands=operands) | tree.Intrinsic(operands=operands, name="pair"):
            for operand in operands:
                yield from _roots(operand)
        case tree.Intrinsic(operands=[operand], name="own") if not isinstance(value.type, Struct) or holds_references(
            value.type
        ):
            yield from _roots(operand)

"""Alias and escape analysis on the checked tree: which arrays a function may write, itself or through callees.

Three things depend on it. A constant table must never be written. An `In` struct is a private copy, which can be
skipped if nothing writes it. And the threads of a `@simd` function must not assign one scalar.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeGuard

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.shapes import holds_references, owned_leaves
from adnb.language.errors import Finding
from adnb.language.recipes import Written
from adnb.language.source import Site
from adnb.language.types import Array, Scalar, Static, Struct, Tuple, Type


class ForwardedOut(NamedTuple):
    """An `Out` scalar or struct, or a member of one, that is passed on as an `Out`."""

    variable: tree.Variable
    callee: Written
    position: int
    site: Site


Path = tuple[int, ...]
Part = tuple[tree.Variable, Path]
"""An array or a struct in a variable. The items of tuples, dicts and objects are followed apart."""


class Sharing:
    """What one function may do, on any path, with the memory that its variables refer to."""

    def __init__(self) -> None:
        self.aliases: dict[Part, list[Part]] = defaultdict(list)
        self.passed: dict[Part, list[tuple[Written, int, Path]]] = defaultdict(list)
        self.assignments: dict[tree.Variable, set[ast.AST]] = defaultdict(set)
        self.written: dict[Part, Site] = {}
        self.modified: set[Part] = set()
        """Written here, or perhaps by a callee."""
        self.yielded: set[Part] = set()
        self.escaped: set[Part] = set()
        """Stored in a struct or a list, after which it is not followed."""
        self.returned: dict[Part, set[Path]] = defaultdict(set)
        """Where each is in the result."""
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
        for root, path in _flows(value):
            self.aliases[root].append((variable, path))

    def pass_to(self, callee: Written, position: int, value: tree.Expr) -> None:
        for root, path in _flows(value):
            self.passed[root].append((callee, position, path))

    def forward_out(self, callee: Written, position: int, place: tree.Expr, site: Site) -> None:
        while isinstance(place, tree.Member):
            place = place.base
        if isinstance(place, tree.Local) and place.variable.shared:
            self.forwarded_outs.append(ForwardedOut(place.variable, callee, position, site))

    def write(self, holder: tree.Expr, site: Site) -> None:
        for root in (root for path in _paths(holder.type) or [()] for root in _roots(holder, path)):
            self.written.setdefault(root, site)
            self.modified.add(root)

    def modify(self, value: tree.Expr) -> None:
        self.modified.update(_all_roots(value))

    def give(self, value: tree.Expr) -> None:
        self.yielded.update(_all_roots(value))

    def modifies(self, variable: tree.Variable) -> bool:
        return not self.modified.isdisjoint(self._reached([(variable, path) for path in _paths(variable.type)]))

    def modifies_yielded(self) -> bool:
        origins = [part for part in self.aliases if not self.yielded.isdisjoint(self._reached([part]))]
        return not self.modified.isdisjoint(self._reached([*self.yielded, *origins]))

    def _reached(self, start: list[Part]) -> list[Part]:
        reached, seen = list(start), set(start)
        for each in reached:
            reached += (more := [alias for alias in dict.fromkeys(self.aliases.get(each, ())) if alias not in seen])
            seen.update(more)
        return reached

    def escape(self, value: tree.Expr) -> None:
        self.escaped.update(root for root, _ in _flows(value))

    def give_back(self, value: tree.Expr) -> None:
        for root, path in _flows(value):
            self.returned[root].add(path)

    def flows_to_result(self, parameters: list[tree.Variable]) -> tuple[tree.Flow, ...]:
        flows = set()
        for position, variable in enumerate(parameters):
            for path in _paths(variable.type):
                for each in self._reached([(variable, path)]):
                    flows |= {tree.Flow(position, path, to) for to in self.returned.get(each, ())}
        return tuple(sorted(flows))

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
    pending = [(start, (each, path), True) for each in variables for path in _paths(each.type) or [()]]
    seen = {(part, True) for _, part, _ in pending}
    escapes = False
    while pending:
        holder, part, surely = pending.pop()
        sharing, variable = holder.sharing, part[0]
        # After `a = a.copy()`, a write to `a` may or may not reach the original.
        surely = surely and (isinstance(variable.type, Scalar) or not _is_reassigned(holder, variable))
        site = sharing.written.get(part)
        if site and surely:
            return Effects(site, escapes)
        # The caller of a generic function follows what that returns.
        is_lost = part in sharing.returned and (holder is start or not holder.outcome.returned)
        escapes = escapes or site is not None or part in sharing.escaped or is_lost
        reached = [(holder, alias) for alias in sharing.aliases.get(part, ())]
        for written, position, path in sharing.passed.get(part, ()):
            callee = checked(written)
            reached.append((callee, (callee.function.parameters[position], path)))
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


def _has_items(type: Type) -> TypeGuard[Tuple]:
    return isinstance(type, Tuple) and type.form != "growing"


@lru_cache(maxsize=1024)
def _paths(type: Type) -> list[Path]:
    """Those of the parts that may refer to memory."""
    if _has_items(type):
        return [(k, *path) for k, item in enumerate(type.items) for path in _paths(item)]
    return [] if isinstance(type, Scalar | Static) else [()]


def _flows(value: tree.Expr) -> Iterator[tuple[Part, Path]]:
    return ((root, path) for path in _paths(value.type) for root in _roots(value, path))


def _all_roots(value: tree.Expr) -> Iterator[Part]:
    return (root for root, _ in _flows(value))


def _roots(value: tree.Expr, path: Path) -> Iterator[Part]:
    """What a part of a value may share its memory with."""
    match value:
        case tree.Local(variable=variable):
            yield variable, path
        case tree.Diagonal(operands=[base], variable=variable):
            yield variable, ()
            yield from _all_roots(base)
        case tree.Member(base=base, position=position) if _has_items(base.type):
            yield from _roots(base, (position, *path))
        case tree.Member(base=base) | tree.Index(base=base) | tree.View(operands=[base, *_]):
            yield from _all_roots(base)
        case tree.Choose(then=then, otherwise=otherwise):
            yield from _roots(then, path)
            yield from _roots(otherwise, path)
        case tree.Bind(operands=[operand]) | tree.Compound(value=operand):
            yield from _roots(operand, path)
        case tree.Intrinsic(operands=[operand], name="conform"):
            yield from _roots(operand, path)
        case tree.Call(operands=operands, order=order, outcome=tree.Outcome(returned=returned)):
            for flow in (each for each in returned if each.to == path):
                yield from _roots(operands[order[flow.position]], flow.path)
        case tree.MakeStruct(operands=operands) if path:
            yield from _roots(operands[path[0]], path[1:])
        case tree.MakeStruct(type=Tuple(), operands=operands) | tree.Intrinsic(operands=operands, name="pair"):
            for operand in operands:
                yield from _all_roots(operand)
        case tree.Intrinsic(operands=[operand], name="own"):
            if not isinstance(value.type, Struct) or holds_references(value.type):
                yield from _roots(operand, path)

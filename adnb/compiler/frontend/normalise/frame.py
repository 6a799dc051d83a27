"""SSA construction: the current value of each variable, and how the values are merged after a branch."""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from adnb.compiler.frontend.shapes import leaf_types
from adnb.compiler.frontend.tree import Statement, Variable
from adnb.compiler.ir.builder import Builder, placeholder
from adnb.compiler.ir.operations import Block
from adnb.compiler.ir.values import FALSE, TRUE, Const, Value
from adnb.language.source import Site
from adnb.language.types import BOOL, Scalar, Type

Leaves = list[Value]


@dataclass
class Region:
    """A block, and the assignments that were made while it was written."""

    block: Block
    changes: dict[Variable, Leaves] = field(default_factory=dict)
    failed: bool = False
    """It never reaches its end, so what it yields does not matter."""
    exits: bool = False
    """It always jumps or fails, so the statements that follow it need nothing from it."""


def undefined(type: Type) -> Leaves:
    return [placeholder(leaf) for leaf in leaf_types(type)]


class Frame:
    """The state of one function's normalisation.

    Whether a jump has happened is kept in bool variables, so the test for it folds away where the answer is known.
    """

    def __init__(
        self,
        builder: Builder,
        site: Callable[[ast.AST], Site],
        result: Type,
        run: Callable[[Frame, list[Statement]], None],
    ) -> None:
        self.run = run
        """Writes the statements of a `Compound`."""
        self.builder = builder
        self.site = site
        self.result = Variable("result", result)
        self.running = Variable("running", BOOL)
        """No `break`, `continue` or `return` is skipping the current statement."""
        self.go = Variable("go", BOOL)
        """No `break` or `return` has ended the innermost loop."""
        self.returned = Variable("returned", BOOL)
        self.needed: Container[Variable] = {self.result}
        """What is read once the innermost loop's body, or else the function, has ended."""
        self.failed = False
        self.depth = 0
        self.widened: dict[Value, Value] = {}
        """For a 32-bit index or length, the int64 that it came from, which analyses understand better."""
        self.as_in_python: set[Value] = set()
        self.fitted: set[Value] = set()
        self.unsigned: set[Value] = set()
        self.powers: dict[Value, tuple[Value, Value]] = {}
        """See `Function` for these two."""
        self.elementwise = False
        """An element of an array is being computed, so ints wrap around, as NumPy's do."""
        self._values: dict[Variable, Leaves] = {}
        self._previous: dict[Variable, Leaves | None] = {}
        self.resume()

    def at(self, node: ast.AST) -> Builder:
        """The builder, set to mark what it makes with the place of `node`."""
        self.builder.site = self.site(node)
        return self.builder

    def __contains__(self, variable: Variable) -> bool:
        return variable in self._values

    def __getitem__(self, variable: Variable) -> Leaves:
        return self._values[variable]

    def __setitem__(self, variable: Variable, value: Leaves) -> None:
        if variable not in self._previous:
            self._previous[variable] = self._values.get(variable)
        self._values[variable] = value

    def resume(self) -> None:
        """Records that no jump has happened on the way to here."""
        self[self.running], self[self.go], self[self.returned] = [TRUE], [TRUE], [FALSE]

    @contextmanager
    def region(self, block: Block) -> Iterator[Region]:
        """Writes into `block`, and then undoes its assignments. It uses an undo log, to avoid copying all variables."""
        region = Region(block)
        outer, self._previous = self._previous, {}
        failed, self.failed = self.failed, False
        self.depth += 1
        with self.builder.inside(block):
            yield region
        region.failed = self.failed
        region.exits = self.failed or self[self.running] == [FALSE]
        for variable, previous in self._previous.items():
            region.changes[variable] = self._values.pop(variable)
            if previous is not None:
                self._values[variable] = previous
        self._previous, self.failed = outer, failed
        self.depth -= 1

    def branch(
        self,
        condition: Value,
        then: Callable[[], object],
        otherwise: Callable[[], object] | None = None,
        last: bool = False,
        partial: bool = False,
    ) -> None:
        """Writes an `If`, and leaves each variable with the value from the arm that ran.

        It is the `last` if nothing follows it in its loop or function. A variable that one arm leaves unassigned is
        dropped, unless the branch is `partial`: one piece of a construct whose other pieces cover that arm.
        """
        if isinstance(condition, Const) and not partial:
            taken = then if condition.value else otherwise
            if taken:
                taken()
            return
        with self.region(Block()) as first:
            then()
        with self.region(Block()) as second:
            if otherwise:
                otherwise()
        self.failed = self.failed or (first.failed and second.failed)
        pairs: dict[Variable, list[tuple[Value, Value]]] = {}
        for variable in first.changes | second.changes:
            if not last or variable in self.needed:
                x, y = (
                    self._incoming(variable, first, second, partial),
                    self._incoming(variable, second, first, partial),
                )
                if x is not None and y is not None:
                    pairs[variable] = list(zip(x, y, strict=True))
        self._merge(condition, first.block, second.block, pairs)

    def _incoming(self, variable: Variable, arm: Region, other: Region, partial: bool) -> Leaves | None:
        """The value that one arm gives a variable at the merge. An arm that fails may give whatever merges best."""
        value = arm.changes.get(variable, self._values.get(variable))
        theirs = other.changes.get(variable)
        if arm.failed and not other.failed:
            if theirs is None:
                return self._values.get(variable)
            if all(isinstance(leaf, Const) for leaf in theirs):
                return theirs
        if value is None and (arm.exits or partial or variable is self.result):
            return undefined(variable.type)
        return value

    def _merge(
        self, condition: Value, then: Block, otherwise: Block, pairs: dict[Variable, list[tuple[Value, Value]]]
    ) -> None:
        empty = not then.ops and not otherwise.ops
        merged: dict[tuple[Value, Value], Value] = {}
        yielded: dict[tuple[Value, Value], str] = {}
        for variable, leaves in pairs.items():
            for x, y in leaves:
                if x == y:
                    merged[x, y] = x
                elif isinstance(x.type, Scalar) and (empty or {x, y} == {TRUE, FALSE}):
                    merged[x, y] = self.builder.select(condition, x, y)
                else:
                    yielded.setdefault((x, y), variable.name)
        if yielded or not empty:
            then.yields, otherwise.yields = [x for x, _ in yielded], [y for _, y in yielded]
            results = self.builder.if_(condition, then, otherwise)
            for (pair, name), result in zip(yielded.items(), results, strict=True):
                merged[pair], result.name = result, name
        for variable, leaves in pairs.items():
            self[variable] = [merged[pair] for pair in leaves]

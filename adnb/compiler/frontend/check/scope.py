"""The state of checking one function: its names, and what each holds at the point that the checker has reached."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check.context import Context
from adnb.compiler.frontend.sharing import Sharing
from adnb.language.errors import Refusal
from adnb.language.recipes import Cell
from adnb.language.source import Site
from adnb.language.types import BOOL, Array, Static, Type

REFUSED = Static("opaque", "refused")
"""The type of a local whose assignment had a mistake. Reading it gives no further error."""
MIXED = Static("opaque", "mixed")
"""The type of a local that has types with nothing in common on the paths to here."""


@dataclass(eq=False)
class Binding:
    """A parameter or a local. It has a variable for each type that it takes."""

    name: str
    node: ast.AST
    mode: str = "local"
    fixed: Type | None = None
    """The type that an annotation gives it in the whole function."""
    variables: dict[Type, tree.Variable] = field(default_factory=dict)
    has_value: tree.Variable = field(default_factory=lambda: tree.Variable("", BOOL))
    """Read only where its holding may be `absent`."""

    def variable(self, type: Type) -> tree.Variable:
        if type not in self.variables:
            is_shared = self.mode == "out" and not isinstance(type, Array)
            self.variables[type] = tree.Variable(self.name.partition("#")[0], type, is_shared)
        return self.variables[type]


class Holding(NamedTuple):
    """What a name holds at one point. A `Static` type needs no variable."""

    type: Type
    weak: bool = False
    absent: Literal["", "none", "unassigned"] = ""
    """On some paths it is None, or has no value at all."""
    shared: tree.Paths = frozenset()
    """The lists, dicts and objects in it that have another name too: see ownership.py."""
    is_argument: bool = False
    """It may still be what the caller passed."""
    origin: ast.AST | None = None
    """The expression that made it."""
    element_of: ast.AST | None = None
    """The array that a `for` copied it from."""
    mixture: tuple[Holding, ...] = ()
    """For `MIXED`, two holdings that do not join."""
    outdated_by: str = ""
    """For `MIXED` instead, the local that has changed since a closure or a generator in this one captured it."""
    is_iterator: bool = False
    """Python would give its items only once. After a read it is `MIXED`."""
    is_converted: bool = False
    """A join has made it a copy with another dtype, or an array in place of a list, on some path."""


Locals = dict[str, Holding]
Body = Callable[[], list[tree.Statement]]
"""Checks some statements, each time that it is called."""


class Exit(NamedTuple):
    """The end of one path: the statements to add conversions to, and the locals there."""

    statements: list[tree.Statement]
    locals: Locals


@dataclass
class OpenLoop:
    assigns: dict[tree.Variable, None] = field(default_factory=dict)
    breaks: list[Exit] = field(default_factory=list)
    continues: list[Exit] = field(default_factory=list)
    returns: bool = False
    changed: set[tuple[str, tuple[int, ...]]] = field(default_factory=set)
    """The lists, dicts and objects that it changes, each as a local and a path. The path -1 stands for elements."""


class Returned(NamedTuple):
    statement: tree.Return
    locals: Locals
    shared: tree.Paths


class Snapshot(NamedTuple):
    locals: Locals
    live: bool
    jumps: int
    refusals: list[Refusal]
    reported: set[str]
    returns: list[Returned]


class Scope:
    def __init__(self, context: Context, constant: bool = False) -> None:
        self.context = context
        self.program = context.program
        self.float, self.int = context.float, context.int
        self.mistake, self.show = context.mistake, context.show
        self.constant = constant
        """Whether this is a top-level constant or a default."""
        self.name = self.title = context.definition.name
        """The function's name in a recipe, and in a message."""
        self.result: Type | None = None
        """The declared one: `NONE` if it gives nothing, and None if it is inferred."""
        self.classic = False
        self.is_typed = False
        """Annotations settle all of its parameters."""
        self.changes_arguments = False
        """It is given lists, dicts or objects, which it could change."""
        self.thread: tree.Variable | None = None
        self.bindings: dict[str, Binding] = {}
        self.rebound: set[str] = set()
        """The names that its body assigns."""
        self.needed: set[str] = set()
        """The locals that an earlier pass read where paths had joined without them."""
        self.widened: dict[ast.AST, Type] = {}
        """For a list that is written out, the wider element that is later stored in it."""
        self.unconverted: set[str] = set()
        """The locals that no join may convert to another kind of array, because their uses would tell."""
        self.cells: dict[tuple[Any, Any], Type] = {}
        """What is boxed: see cells.py."""
        self.nonlocals: set[str] = set()
        """The locals that it or a nested function declares `nonlocal`."""
        self.yields_copies = False
        self.restart()

    def restart(self) -> None:
        """Forgets all but what earlier passes have found to be wanted, for another pass over the function."""
        self.locals: Locals = {}
        self.refusals: list[Refusal] = []
        self.reported: set[str] = set()
        self.unsettled = False
        self.live = True
        self.loops: list[OpenLoop] = []
        self.returns: list[Returned] = []
        self.jumps = 0
        self.quotients = 0
        self.depth = 0
        self.blocks = 0
        self.renamed: dict[str, str] = {}
        """The keys in `locals` of the names that open comprehensions bind."""
        self.unrolled: tuple[tuple[int, int], ...] = ()
        """The number and the count of each unrolled iteration that is open."""
        self.heads: dict[object, Locals] = {}
        """For each loop, the holdings that were found at its head, which a second look at it starts from."""
        self.steps = 0
        self.captured: set[str] = set()
        self.changed: dict[str, tree.Paths] = defaultdict(frozenset)
        """The containers that it changes in each parameter."""
        self.changed_entries: dict[Cell, None] = {}
        """The attributes and the entries of dicts that it sets in those."""
        self.change_count = 0
        self.last_changes: dict[tuple[str, tuple[int, ...]], int] = {}
        """For each container that has been changed, the `change_count` after that."""
        self.lent: dict[str, tree.Paths] = defaultdict(frozenset)
        self.temporaries: dict[tree.Variable, tree.Expr] = {}
        self.owners: dict[tree.Variable, str] = {}
        self.tables: dict[object, tree.Table] = {}
        self.truncations: set[Site] = set()
        self.sharing = Sharing()

    def snapshot(self) -> Snapshot:
        return Snapshot(
            dict(self.locals), self.live, self.jumps, list(self.refusals), set(self.reported), list(self.returns)
        )

    def restore(self, snapshot: Snapshot) -> None:
        self.locals, self.live, self.jumps = dict(snapshot.locals), snapshot.live, snapshot.jumps
        self.refusals, self.reported = list(snapshot.refusals), set(snapshot.reported)
        self.returns = list(snapshot.returns)

    def declare(self, name: str, node: ast.AST) -> Binding:
        if name not in self.bindings:
            self.bindings[name] = Binding(name, node)
        return self.bindings[name]

    def binding(self, name: str) -> Binding | None:
        """What a name in the source stands for, if it is local."""
        return self.bindings.get(self.renamed.get(name, name))

    def local(self, name: str, holding: Holding, node: ast.AST) -> tree.Local:
        variable = self.bindings[name].variable(holding.type)
        self.owners[variable] = name
        return tree.Local(holding.type, node, variable, weak=holding.weak)

    def binding_of(self, expr: tree.Expr) -> Binding | None:
        return self.bindings.get(self.owners.get(expr.variable, "")) if isinstance(expr, tree.Local) else None

    def holding_of(self, expr: tree.Expr) -> Holding | None:
        return self.locals.get(binding.name) if (binding := self.binding_of(expr)) else None

    def need(self, name: str) -> None:
        """Has joins keep a local, from the next pass on."""
        self.unsettled = self.unsettled or name not in self.needed
        self.needed.add(name)

    def changes(self, variable: tree.Variable) -> None:
        if self.loops and not variable.shared:
            self.loops[-1].assigns[variable] = None

    def once(self, name: str, refusal: Refusal) -> Refusal:
        """Reports a mistake about `name` only at its first use. Later uses get a refusal without findings."""
        if name in self.reported:
            return Refusal([])
        self.reported.add(name)
        return refusal

    def kept(self, value: tree.Expr) -> tuple[tree.Expr, tree.Expr]:
        """An expression for the first use of a value, and one for later uses, which does not evaluate it again."""
        if isinstance(value, tree.Literal | tree.Known):
            return value, value
        temporary = tree.Variable("", value.type)
        self.sharing.alias(temporary, value)
        self.temporaries[temporary] = value
        first = tree.Bind(value.type, value.node, [value], temporary, weak=value.weak)
        return first, tree.Local(value.type, value.node, temporary, weak=value.weak)

    def evaluated(self, value: tree.Expr, before: list[tree.Statement]) -> tree.Expr:
        """Adds the evaluation of `value` to `before`, and gives what stands for it from then on."""
        first, again = self.kept(value)
        if first is not again:
            before.append(tree.Evaluate(value.node, first))
        return again

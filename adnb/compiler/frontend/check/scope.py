"""The state of checking one function: its names, the types inferred so far, and what is assigned on every path."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check.context import Context
from adnb.compiler.frontend.sharing import Sharing
from adnb.language.errors import Refusal
from adnb.language.recipes import Recipe
from adnb.language.source import Site
from adnb.language.types import Type

EVERYTHING = -1
"""The set of assigned variables in unreachable code: all of them, so that it adds no constraint at a merge."""


@dataclass(eq=False)
class Binding:
    """A parameter or a local. Until an assignment to it has been checked without a mistake, it has no variable."""

    name: str
    node: ast.AST
    bit: int
    variable: tree.Variable | None = None
    mode: str = "local"
    annotated: bool = False
    weak: bool = False
    widened_at: ast.AST | None = None
    element_of: ast.expr | None = None
    """The array that a `for` takes it from."""
    function: Recipe | None = None
    """What a `Callable` parameter stands for."""
    from_list: bool = False
    """It is assigned a list, whose element type is still open."""
    is_plain_list: bool = False
    """It is assigned a list without `np.array`, which Python would not treat as an array."""
    sources: dict[Binding, None] = field(default_factory=dict)
    """The arrays that it is an alias of."""
    readers: dict[ast.stmt, None] = field(default_factory=dict)


@dataclass
class OpenLoop:
    assigns: dict[tree.Variable, None] = field(default_factory=dict)
    breaks: bool = False
    assigned_at_breaks: int = EVERYTHING
    assigned_at_continues: int = EVERYTHING
    returns: bool = False
    no_break: tree.Variable | None = None
    """For a loop with an `else`, the flag that a `break` clears."""


class Scope:
    def __init__(self, context: Context, constant: bool = False) -> None:
        self.context = context
        self.program = context.program
        self.float, self.int = context.float, context.int
        self.mistake, self.show = context.mistake, context.show
        self.constant = constant
        """Whether this is a top-level constant or a default, where every expression has to fold to literals."""
        self.name = context.definition.name
        self.result: Type | None = None
        self.result_known = True
        self.classic = False
        self.thread: tree.Variable | None = None
        self.bindings: dict[str, Binding] = {}
        self.stale: dict[ast.stmt, None] = {}
        """Statements that have read a variable whose type has since widened."""
        self.needed_after_loops = 0
        """The locals that an earlier pass read while unassigned. A loop that is sure to run passes on only these."""
        self.restart()

    def restart(self) -> None:
        """Forgets all but the types, for another pass over the function."""
        self.refusals: list[Refusal] = []
        self.reported: set[str] = set()
        self.unsettled = False
        self.statement: ast.stmt | None = None
        self.assigned = sum(binding.bit for binding in self.bindings.values() if binding.mode != "local")
        self.live = True
        self.loops: list[OpenLoop] = []
        self.jumps = 0
        self.quotients = 0
        self.depth = 0
        self.tables: dict[tuple[str, Type], tree.Table] = {}
        self.truncations: set[Site] = set()
        self.sharing = Sharing()

    def declare(self, name: str, node: ast.AST) -> Binding:
        if name not in self.bindings:
            self.bindings[name] = Binding(name, node, 1 << len(self.bindings))
        return self.bindings[name]

    def binding_of(self, expr: tree.Expr) -> Binding | None:
        if isinstance(expr, tree.Local) and (binding := self.bindings.get(expr.variable.name)):
            return binding if binding.variable is expr.variable else None
        return None

    def retype(self, binding: Binding, type: Type, weak: bool = False) -> tree.Variable:
        """Gives a local its type, or a wider one. What was checked with the old one will be checked again."""
        variable = binding.variable
        if variable is None or variable.type != type or binding.weak != weak:
            self.unsettled = self.unsettled or variable is not None or bool(binding.readers)
            self.stale.update(binding.readers)
            variable = binding.variable = variable or tree.Variable(binding.name, type)
            variable.type, binding.weak = type, weak
        return variable

    def changes(self, variable: tree.Variable) -> None:
        if self.loops and self.live and not variable.shared:
            self.loops[-1].assigns[variable] = None

    def leave(self) -> None:
        """Marks what follows as unreachable."""
        self.live, self.assigned = False, EVERYTHING

    def once(self, name: str, refusal: Refusal) -> Refusal:
        """Reports a mistake about `name` only at its first use. Later uses get a refusal without findings."""
        if name in self.reported:
            return Refusal([])
        self.reported.add(name)
        return refusal

    def kept(self, value: tree.Expr) -> tuple[tree.Expr, tree.Expr]:
        """An expression for the first use of a value, and one for later uses, which does not evaluate it again."""
        if isinstance(value, tree.Literal):
            return value, value
        temporary = tree.Variable("", value.type)
        self.sharing.alias(temporary, value)
        first = tree.Bind(value.type, value.node, [value], temporary, weak=value.weak)
        return first, tree.Local(value.type, value.node, temporary, weak=value.weak)

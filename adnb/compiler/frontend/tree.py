"""The checked tree. Every expression has its type, and every conversion, copy and run-time test is spelled out.

The checker also removes sugar (`enumerate`, keywords, methods, chained comparisons, unpacking), so that normalisation
sees few constructs and cannot fail. Each `node` is the syntax that a run-time error should point at.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import NamedTuple

from adnb.language.recipes import Cell, Recipe
from adnb.language.signatures import Signature
from adnb.language.types import Scalar, Type

Paths = frozenset[tuple[int, ...]]
"""Parts of a value, each as the positions that lead to it through tuples, dicts and objects."""


@dataclass(eq=False, repr=False)
class Variable:
    name: str
    type: Type
    shared: bool = False
    """An `Out` scalar or struct, which lives in its owner's memory."""


@dataclass(eq=False, repr=False)
class Expr:
    type: Type
    node: ast.AST
    weak: bool = field(default=False, kw_only=True)
    """A number that comes from literals alone, and so takes the width of what it meets."""


@dataclass(eq=False, repr=False)
class Literal(Expr):
    value: bool | int | float
    """The exact value. It is rounded to `type` only when it is emitted."""


@dataclass(eq=False, repr=False)
class Known(Expr):
    """The value of a type that has no leaves, such as a `Static`."""

    holder: str | None = None
    """The local that it was read from."""


@dataclass(eq=False, repr=False)
class Compound(Expr):
    """Runs statements, which do not jump out of it, and then gives `value`."""

    statements: list[Statement]
    value: Expr
    shared: Paths | None = None
    """The containers in it that have another name, where `value` does not show that."""


@dataclass(eq=False, repr=False)
class Local(Expr):
    variable: Variable


@dataclass(eq=False, repr=False)
class Element(Local):
    """In the body of a `Map`, the current element of an array."""

    as_float: Scalar
    """What an int becomes on meeting a float. Unlike a plain int, it widens a `float32`, as in NumPy."""


@dataclass(eq=False, repr=False)
class Member(Expr):
    """A member of a struct or an item of a tuple."""

    base: Expr
    position: int


@dataclass(eq=False, repr=False)
class Index(Expr):
    base: Expr
    index: Expr
    failure: str | None
    """The text of its `IndexError`, or None where the index is known to be in range."""
    from_end: bool = False
    wraps: bool = False
    """A computed index that is negative counts from the end."""


@dataclass(eq=False, repr=False)
class OutArgument(Expr):
    """A scalar or struct that is passed by reference, to an `Out` parameter."""

    place: Expr


@dataclass(eq=False, repr=False)
class Choose(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr


@dataclass(eq=False, repr=False)
class ShortCircuit(Expr):
    operator: str
    operands: list[Expr]


@dataclass(eq=False, repr=False)
class Strict(Expr):
    """Evaluates all its operands, in order, before it does anything else."""

    operands: list[Expr]


@dataclass(eq=False, repr=False)
class Primitive(Strict):
    """An entry of the IR's table of primitives."""

    name: str


@dataclass(eq=False, repr=False)
class Intrinsic(Strict):
    """An entry of the table in normalise/intrinsics.py."""

    name: str


@dataclass(eq=False, repr=False)
class MakeStruct(Strict):
    """A struct or a tuple, from its parts."""

    is_shared: bool = False
    """It is not a new object, but one that has another name, such as a global."""


@dataclass(eq=False, repr=False)
class Pack(Strict):
    """An array, from its elements."""


@dataclass(eq=False, repr=False)
class Bind(Strict):
    """Gives its operand, and keeps it in a temporary for later use."""

    variable: Variable


class Change(NamedTuple):
    """An argument in which a function changes lists, dicts or objects."""

    position: int
    type: Type
    paths: Paths
    """Which of them it changes."""
    shared: Paths


class Flow(NamedTuple):
    """The part `path` of an argument may share its memory with the part `to` of what the function returns."""

    position: int
    path: tuple[int, ...]
    to: tuple[int, ...]


@dataclass(frozen=True)
class Outcome:
    """What a caller needs to know of a function's body. Positions count its parameters, and then what it captures."""

    result: Type
    weak: bool = False
    shared: Paths = frozenset()
    """The containers in the result that have another name."""
    lent: tuple[tuple[int, Paths], ...] = ()
    """The containers in each argument that it may have given another name."""
    changes: tuple[Change, ...] = ()
    """It returns these after its result, for the caller to put back."""
    entries: tuple[Cell, ...] = ()
    """The attributes and the entries of dicts that those changes set."""
    returned: tuple[Flow, ...] = ()
    modified: tuple[int, ...] = ()
    """The arguments whose memory it may write. A closure counts as one."""
    is_trivial: bool = False
    """It does nothing but give a result that is known at compile time."""


@dataclass(eq=False, repr=False)
class Call(Strict):
    callee: Recipe
    order: list[int]
    """For each parameter, which operand it takes: keywords are evaluated as they are written."""
    outcome: Outcome | None = None
    """What was inferred of a generic callee."""


@dataclass(eq=False, repr=False)
class View(Strict):
    """Shares the storage of the array that is its first operand."""


@dataclass(eq=False, repr=False)
class Slice(View):
    axis: int
    given: tuple[str, ...]
    """Which of `start`, `stop` and `step` the other operands are."""


@dataclass(eq=False, repr=False)
class Pick(View):
    """An `Index` on an axis other than the first."""

    axis: int
    failure: str
    from_end: bool
    wraps: bool = False


@dataclass(eq=False, repr=False)
class Rearrange(View):
    axes: tuple[int | None, ...]
    """The old axis that each new one is. None adds one of length 1."""


@dataclass(eq=False, repr=False)
class Diagonal(View):
    """The diagonal of the last two axes, which becomes the last axis."""

    variable: Variable
    """Stands for the view in `sharing`, which finds any write to it."""


@dataclass(eq=False, repr=False)
class Reshape(View):
    free: int | None
    """The axis whose length is given as -1."""


@dataclass(eq=False, repr=False)
class Ravel(View):
    """As in NumPy, it is a copy unless the array is C-contiguous."""


@dataclass(eq=False, repr=False)
class Part(View):
    """The real or the imaginary parts of an array of complex numbers."""

    position: int


@dataclass(eq=False, repr=False)
class Contents(View):
    """The items of a growing list, as a plain one."""


@dataclass(eq=False, repr=False)
class Fused(Strict):
    """Gives a new array or a number. An operand that is a `Map` is worked out in its loops, and not stored."""


@dataclass(eq=False, repr=False)
class Map(Fused):
    """The array of what `body` gives, with `variables` holding the elements of the operands, broadcast together."""

    variables: list[Variable]
    body: Expr


@dataclass(eq=False, repr=False)
class Reduce(Fused):
    name: str
    axes: frozenset[int]
    keep: bool
    """The axes stay, with length 1."""


@dataclass(eq=False, repr=False)
class Product(Fused):
    """`@`, on vectors and matrices of one element type."""


@dataclass(eq=False, repr=False)
class Routine(Strict):
    """An entry of the tables in normalise/linear_algebra.py."""

    name: str
    raises: bool = False
    """Whether a failure raises `LinAlgError`. Otherwise it gives NaNs."""


@dataclass(eq=False, repr=False)
class Statement:
    node: ast.AST


@dataclass(eq=False, repr=False)
class Evaluate(Statement):
    value: Expr


@dataclass(eq=False, repr=False)
class Assign(Statement):
    target: Expr
    value: Expr


@dataclass(eq=False, repr=False)
class Update(Assign):
    """`target += ...`: the target is found once, and `value` sees what it held as `before`."""

    before: Variable


@dataclass(eq=False, repr=False)
class AtomicAdd(Assign):
    pass


@dataclass(eq=False, repr=False)
class Fill(Assign):
    """Copies an array's elements, or one element, into the array `target`, broadcasting them."""


@dataclass(eq=False, repr=False)
class Print(Statement):
    text: str
    values: list[Expr]


@dataclass(eq=False, repr=False)
class Raise(Statement):
    error: str
    text: str
    values: list[Expr]


@dataclass(eq=False, repr=False)
class Jump(Statement):
    before: list[Statement] = field(default_factory=list)
    """Converts the locals to the types that they have where it lands."""


@dataclass(eq=False, repr=False)
class Break(Jump):
    pass


@dataclass(eq=False, repr=False)
class Continue(Jump):
    pass


@dataclass(eq=False, repr=False)
class Return(Statement):
    value: Expr | None


@dataclass(eq=False, repr=False)
class Suite:
    statements: list[Statement]
    goes_on: bool = True
    """Some path reaches its end."""
    jumps: bool = False
    """Some path leaves it by `break`, `continue` or `return`."""


@dataclass(eq=False, repr=False)
class If(Statement):
    condition: Expr
    then: Suite
    otherwise: Suite


@dataclass(eq=False, repr=False)
class Loop(Statement):
    """A `for`, with `index` running up to the count `header`; or, without one, a `while` on the condition `header`."""

    header: Expr
    index: Variable | None
    body: Suite
    assigns: list[Variable]
    returns: bool
    goes_on: bool


@dataclass(eq=False, repr=False)
class Table:
    """A constant array, which a function sees as one more variable."""

    variable: Variable
    shape: tuple[int, ...]
    values: tuple[bool | int | float, ...]
    bound: tuple[str, int] | None = None
    """In place of `values`: the definition whose array the loader supplies, and its position in the `Value`."""


@dataclass(eq=False, repr=False)
class Function:
    name: str
    node: ast.FunctionDef | ast.Lambda
    signature: Signature
    parameters: list[Variable]
    tables: list[Table]
    body: Suite
    thread: Variable | None
    """What `thread_id()` reads, under `@simd`."""
    library: str | None
    """The shared library that defines it, if it is an `@extern`."""
    classic: bool = False
    """Its ints wrap around, even on their way to a float or a remainder."""
    python: str | None = None
    """The dotted path of the Python function that it stands for, if it is an `@extern` of that kind."""

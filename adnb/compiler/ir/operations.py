"""The IR: structured SSA. Branches and loops hold blocks and give values; there are no jumps.

Scalars are immutable values, and a struct is split into its leaves (see `language.layout`). Memory is reached through
buffers, whose accesses are unchecked: a `Check` stands before each one that needs it, and `Op.guard` ties the two.
Indices, lengths and trip counts are int64. Operations and values compare by identity. `ir.semantics` declares the
types, effects and derivative of each operation.

IR is *lowered* once no differentiation follows. Only lowered IR has masks, lanes and threads.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, Literal

from adnb.compiler.ir.values import FOREVER, TRUE, Number, Value
from adnb.language.recipes import Recipe
from adnb.language.source import Site

Role = Literal["", "rare", "outer", "phases", "lanes", "cold"]
Motion = tuple[int, int, Value]
"""An axis of a view, an axis of the buffer that it looks at, and how far one step on the first goes on the second."""


@dataclass(eq=False)
class Block:
    params: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    yields: list[Value] = field(default_factory=list)
    has_barrier: bool = False
    """Whether the builder has put a barrier in it: see `ir.semantics.is_barrier`."""


@dataclass(eq=False, kw_only=True)
class Op:
    args: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    site: Site | None = None
    pinned: bool = False
    """A branch that the reverse sweep takes again depends on it, so every copy of it must round alike."""
    guard: Op | None = field(default=None, repr=False)
    """The last barrier before it, such as a check, which it may not move above. The builder sets it for all but pure
    operations, so an access is tied to its own check even if that was made by a caller or by the forward sweep."""

    @property
    def result(self) -> Value:
        return self.results[0]


@dataclass(eq=False)
class Prim(Op):
    """An entry of the table of primitives. It has no effect and cannot fail, whatever its arguments."""

    name: str


@dataclass(eq=False)
class Alloc(Op):
    """A new C-contiguous buffer of shape `args`, none of which is negative."""

    zeroed: bool = True


@dataclass(eq=False)
class Table(Op):
    """A read-only buffer of constants, in C order."""

    shape: tuple[int, ...]
    values: tuple[Number, ...]
    bound: tuple[str, int] | None = None
    """In place of `values`, an array of Python's that the loader supplies: see `CallAttributes.bound`."""


@dataclass(eq=False)
class Dim(Op):
    """The length of an axis of the buffer `args[0]`."""

    axis: int


@dataclass(eq=False)
class View(Op):
    """A window on a buffer. It starts at `starts`; its axis k has `lengths[k]` cells, `steps[k]` apart on `axes[k]`.

    That covers rows, slices and transposes. An axis that is None stays in place, which broadcasts.
    """

    axes: tuple[int | None, ...]

    @property
    def starts(self) -> list[Value]:
        return self.args[1 : 1 + self.args[0].buffer.rank]

    @property
    def lengths(self) -> list[Value]:
        return self.args[1 + self.args[0].buffer.rank :][: len(self.axes)]

    @property
    def steps(self) -> list[Value]:
        return self.args[1 + self.args[0].buffer.rank + len(self.axes) :][: len(self.axes)]

    @property
    def moves(self) -> list[Motion]:
        pairs = enumerate(zip(self.axes, self.steps, strict=True))
        return [(own, axis, step) for own, (axis, step) in pairs if axis is not None] + self.further_moves

    @property
    def further_moves(self) -> list[Motion]:
        return []


@dataclass(eq=False)
class Diagonal(View):
    """A view with an axis that moves along several of the buffer's at once."""

    also: tuple[tuple[int, int], ...]
    """Each further pair of an axis of its own and one of the buffer's. Their steps are the last operands."""

    @property
    def further_moves(self) -> list[Motion]:
        steps = self.args[len(self.args) - len(self.also) :]
        return [(own, axis, step) for (own, axis), step in zip(self.also, steps, strict=True)]


@dataclass(eq=False)
class Reshape(Op):
    """The cells of `args[0]`, in C order, as a buffer of shape `args[1:]`. See `Reshapable`."""


@dataclass(eq=False)
class Reshapable(Op):
    """Whether strides exist for a `Reshape` with these operands, which have the same number of cells."""


@dataclass(eq=False)
class Contiguous(Reshapable):
    """Whether the `args[1]` elements of `args[0]`, in C order, are neighbours in memory.

    The leaves of an argument that holds structs or `Diff`s are interleaved, so neighbours there are further apart.
    `args[2:]` are the leaves of that kind which it may be a part of: see `driver.interleaving`.
    """

    inner: int
    """How many of its last axes lie within one element, as those of a struct's sized member do."""


@dataclass(eq=False)
class Algebra(Op):
    """A call of linear algebra that updates the matrix `args[0]`, which overlaps no other operand: see `ir.algebra`."""

    name: str


@dataclass(eq=False)
class Access(Op):
    """Touches one cell of `buffer`, if `mask` holds. Only lowered IR has masks other than true."""

    @property
    def buffer(self) -> Value:
        return self.args[0]

    @property
    def mask(self) -> Value:
        return self.args[1]

    @property
    def indices(self) -> list[Value]:
        return self.args[2 : 2 + self.args[0].buffer.rank]


@dataclass(eq=False)
class Load(Access):
    """Where the mask is false, the result is unspecified."""


@dataclass(eq=False)
class Write(Access):
    @property
    def value(self) -> Value:
        return self.args[-1]


@dataclass(eq=False)
class Store(Write):
    pass


@dataclass(eq=False)
class Accumulate(Write):
    """Adds to a cell. Such additions may happen in any order."""


@dataclass(eq=False)
class Move(Op):
    """Copies the contiguous row `args[1]`, or else zeros, to `args[0]`.

    If either is on lanes, the other is a matrix with a row for each lane.
    """


ASSUMED_INDEX = "IndexError or Stretched"
"""The `error` of a check on an index and a length, where the index was assumed not to be negative. It raises
`STRETCHED` if the index would count from the end, and else `IndexError`."""


@dataclass(eq=False)
class Check(Op):
    """Raises the built-in exception `error` unless `args[0]`. Its message is `text.format(*args[1:])`."""

    error: str
    text: str


@dataclass(eq=False)
class Print(Op):
    """Writes `text.format(*args)`."""

    text: str


@dataclass(eq=False)
class Extern(Op):
    """Calls a C function of scalars."""

    library: str
    symbol: str


@dataclass(eq=False)
class PythonCall(Op):
    """Calls a Python function that has no effect but to raise. Only the calling thread may.

    The first `outputs` operands are buffers, which overlap no other operand and are filled from what it returns.
    """

    path: str
    layout: str
    """How the operands make up Python's values: see runtime/python_calls.py."""
    outputs: int


@dataclass(eq=False)
class PythonExtern(PythonCall):
    """A `PythonCall` of the user's, which may have any effect."""


@dataclass(eq=False)
class Call(Op):
    callee: Recipe
    inert: bool = False
    """No derivative passes through it: what it writes is written again by operations that have one."""


@dataclass(eq=False)
class If(Op):
    """Gives what `then` yields if `args[0]`, else what `otherwise` yields.

    On lanes both arms run, `then` first. A tape relies on that order, so no pass may swap the arms.
    """

    @property
    def condition(self) -> Value:
        return self.args[0]

    @property
    def then(self) -> Block:
        return self.blocks[0]

    @property
    def otherwise(self) -> Block:
        return self.blocks[1]


@dataclass(eq=False)
class Loop(Op):
    """Every loop: it runs `body` for `index` = 0, 1, ... while `index < limit` and `go` holds.

        trips, *finals = loop(limit, go, *inits) { index, *carried -> ...; yield go, *nexts }

    `limit` is never negative. A `for` has `go` true throughout, and a `while` has the limit `FOREVER`.
    """

    backward: bool = False
    """A counted loop that runs from `limit - 1` down to 0."""
    promised: bool = False
    """The user said, with `@simd`, that no iteration reads or stores a cell that another stores."""
    padded: bool = False
    """Iterations past the limit do no harm, so the last group of lanes may be filled up with them."""
    few: bool = False
    """It has few iterations, each over much memory, so a group of lanes is one vector and no more."""
    mirrored: bool = False
    """`optimise.loops.reversal` has flipped `backward`. The iterations still run in the user's order."""
    whole_array: bool = False
    """It comes from whole-array code, so its sums owe NumPy's accuracy and follow no order that the user wrote."""
    role: Role = ""
    """A "rare" loop is short or seldom run, so nothing in it gets a fast version. In an "outer" one, only the innermost
    loops do. "phases" is made by `optimise.loops.partitioning`, and "lanes" marks a loop that is to be vectorised.
    A "cold" one stands behind a fast version, and all but never runs unless it is to raise."""

    @property
    def is_fallback(self) -> bool:
        """Whether it is not worth the code that reshaping it, or the loops in it, would add."""
        return self.role in ("rare", "outer")

    @property
    def flags(self) -> dict[str, Any]:
        names = ("backward", "promised", "padded", "few", "mirrored", "whole_array", "role")
        return {name: getattr(self, name) for name in names}

    @property
    def limit(self) -> Value:
        return self.args[0]

    @property
    def inits(self) -> list[Value]:
        return self.args[2:]

    @property
    def body(self) -> Block:
        return self.blocks[0]

    @property
    def index(self) -> Value:
        return self.body.params[0]

    @property
    def carried(self) -> list[Value]:
        return self.body.params[1:]

    @property
    def nexts(self) -> list[Value]:
        return self.body.yields[1:]

    @property
    def trips(self) -> Value:
        return self.results[0]

    @property
    def finals(self) -> list[Value]:
        return self.results[1:]

    @property
    def counted(self) -> bool:
        """Whether it runs exactly `limit` times. A `while` whose test has folded to true does not: it never ends."""
        return self.args[1] is TRUE and self.body.yields[0] is TRUE and (self.limit is not FOREVER or self.backward)


@dataclass(eq=False)
class OpenTape(Op):
    """An empty tape, which lives until the end of the block."""


@dataclass(eq=False)
class Push(Op):
    """Puts `args[1]` on the tape `args[0]`. It is taken off by a `Pop` with the same `slot`."""

    slot: str


@dataclass(eq=False)
class Pop(Op):
    slot: str


@dataclass(eq=False)
class ParallelFor(Op):
    """Runs `body` on chunks of the range [0, count), on threads.

        done, *totals = parallel_for(count, work, setup, *sums) { begin, end, *private sums -> ...; yield *partials }

    `done` is false if a check failed. See `adnb_services.parallel_for` in runtime/abi.h.
    """

    combine: tuple[str, ...]
    """For each partial, the primitive that combines them: add, min or max."""
    width: int
    """The lanes in one machine vector. The vectors in `body` are a whole number of those."""
    lanes: int
    """The iterations that run side by side. `count` and the chunks are in groups of this many."""
    threads: bool
    banded: bool = False
    """Neighbouring chunks may add to the same cells, so they must not run at the same time."""

    @property
    def sums(self) -> list[Value]:
        return self.args[3:]

    @property
    def body(self) -> Block:
        return self.blocks[0]


@dataclass(eq=False)
class Confirm(Op):
    """Raises what stopped a `ParallelFor`, unless `args[0]`. The serial loop before it has normally raised already."""


@dataclass(eq=False)
class Skip(Op):
    """Notes, if `args[0]`, that a loop has gone without its fast version. Only `show("loops")` reads the note."""

    reason: str


@dataclass(eq=False)
class Apart(Op):
    """Whether the memory that two buffers span does not overlap."""


@dataclass(eq=False)
class Held(Op):
    """The bytes of heap and tape that the call holds now, and the default budget for them."""


@dataclass(eq=False)
class Function:
    name: str
    body: Block
    as_in_python: Set[Value] = frozenset()
    """Straight from the front end: the results of operations on ints that would grow in Python, and not wrap."""
    powers: Mapping[Value, tuple[Value, Value]] = field(default_factory=dict)
    """The base and the exponent of each of those that is a computed power."""
    unsigned: Set[Value] = frozenset()
    """The results of masks of all 64 bits, which are never negative in Python."""
    fitted: Set[Value] = frozenset()
    """Marks, each on an int that raises if it has wrapped."""


def walk(block: Block) -> list[Op]:
    """Every operation in a block, at any depth, in program order."""
    return within(block.ops)


def within(ops: Iterable[Op]) -> list[Op]:
    """These operations and all that they hold. A list is three times as quick to make and read as a generator."""
    found: list[Op] = []
    for op in ops:
        found.append(op)
        if op.blocks:
            for block in op.blocks:
                found += within(block.ops)
    return found


def pin(ops: Iterable[Op | Value]) -> None:
    """Pins those among them that round."""
    for op in ops:
        if isinstance(op, Accumulate | Algebra) or (isinstance(op, Prim) and op.result.scalar.kind == "float"):
            op.pinned = True

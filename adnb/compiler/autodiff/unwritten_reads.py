"""Refuses the `rev_diff` of a function that reads a cell of an `Out` which it never writes.

`rev_diff` is not given the contents of an `Out`, and starts it at zero. That suits a cell that the function
accumulates into, but one that it only reads is really an input:

    for i in range(1, n):
        y[i] = y[i - 1] * rate        # y[0] came from the caller

Which cells those are depends on the arguments. So where a read is in doubt, the derivative first runs a copy of the
function that flags each cell as it is read or written, and then tests the flags. Dead code elimination leaves of that
copy only its indices, its checks and its control flow.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Sequence

from adnb.compiler.analysis.aliases import Aliases, Touch, is_memory
from adnb.compiler.analysis.slicing import Slicer
from adnb.compiler.autodiff.buffers import flags_like
from adnb.compiler.autodiff.calls import Callee
from adnb.compiler.autodiff.library import Library
from adnb.compiler.autodiff.rules import by_parameter
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import (
    Access,
    Algebra,
    Block,
    Call,
    Function,
    Load,
    Op,
    Prim,
    Reshape,
    Store,
    View,
    walk,
)
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import holds_references
from adnb.compiler.ir.values import TRUE, Const, Tape, Value
from adnb.language.errors import Finding, Refusal
from adnb.language.recipes import Quiet, Recipe, artefact_name

_WHY = "under `rev_diff` an `Out` starts at zero"


def refuse_unwritten_reads(callee: Callee, args: list[Value]) -> None:
    """Raises now if a whole `Out` is read and never written. For single cells, it writes a check."""
    b, library, name = callee.b, callee.library, artefact_name(callee.recipe)
    summary, site = library.summary(callee.recipe), library.site(callee.recipe)
    names: dict[int, str] = {}
    for parameter, own in by_parameter(callee.signature, range(len(args))):
        if parameter.mode != "out" or summary.reads.isdisjoint(own):
            continue
        if summary.writes.isdisjoint(own):
            message = f"`{name}` reads the `Out` parameter `{parameter.name}` but never writes it"
            raise Refusal([Finding(message, site, f"make `{parameter.name}` an `In`: {_WHY}")])
        names |= {k: leaf.spelled(parameter.name) for k, leaf in zip(own, parameter.leaves, strict=True)}
    recipe = Quiet(callee.recipe) if summary.has_output else callee.recipe
    # An extern may have any effect, so it must not be called once more.
    if not names or library.summary(recipe).has_output:
        return
    body = _flattened(library, recipe, list(names)).body
    aliases = Aliases(body, library.summary)
    slicer = Slicer(body, aliases)
    # Reading a struct loads every member, used or not.
    live = slicer.slice(body.yields, memory=[*body.params, *body.yields])
    outs = {k: out for k in names if (out := _Out(body.params[k], aliases, live)).reads}
    if not outs:
        return
    flagger, outer_site = _Flagger(b), b.site
    flags = {k: flagger.watch(out, args[k]) for k, out in outs.items()}
    flagger.splice(body, callee.protected(args))
    b.site = site
    for k, (read, written) in flags.items():
        _check(b, read, written, [], outs[k].updated, f"`{name}` reads `{names[k]}`")
    b.site = outer_site


def _flattened(library: Library, recipe: Recipe, outs: list[int]) -> Function:
    """The function, with the calls inlined that are given one of these parameters, unless they recur."""

    def source(each: Recipe) -> Function:
        return library.body(each) if library.is_opaque(each) else library.inlined(each)

    function, seen = source(recipe), {recipe}
    while True:
        aliases, params = Aliases(function.body, library.summary), {function.body.params[k] for k in outs}
        calls = dict.fromkeys(t.op for t in aliases.touches(function.body.ops) if aliases.roots(t.buffer) & params)
        # The two halves of a derivative share a tape, and must stay calls.
        plain = [op for op in calls if isinstance(op, Call) and Tape() not in (arg.type for arg in op.args)]
        chosen: dict[Op, Function] = {call: source(call.callee) for call in plain if call.callee not in seen}
        if not chosen:
            return function
        seen.update(call.callee for call in plain)
        function = _Splicer(chosen).function(function)


class _Splicer(Rewriter):
    def __init__(self, callees: dict[Op, Function]) -> None:
        super().__init__()
        self._callees = callees

    def op(self, op: Op) -> Sequence[Value]:
        callee = self._callees.get(op)
        return Rewriter(self.b).splice(callee.body, self.values(op.args)) if callee else super().op(op)


class _Out:
    """The uses of one leaf of an `Out`. It has no `reads` if none is in doubt, or if its writes cannot all be seen."""

    def __init__(self, param: Value, aliases: Aliases, live: set[Op | Value]) -> None:
        self.param = param
        self.reads: list[Touch] = []
        self.updated: list[list[Value]] = []
        """The constant indices at which it is accumulated into. Those cells count as written in every call."""
        touches = [touch for touch in aliases.touches(aliases.body.ops) if param in aliases.roots(touch.buffer)]
        self.writes = [touch for touch in touches if touch.kind != "read"]
        if any(aliases.relinks(t) or not (isinstance(t.op, Access) and self._is_part(t.buffer)) for t in self.writes):
            return
        reads = [t for t in touches if t.kind == "read" and t.op in live and self._is_part(t.buffer)]
        self._accesses = {touch.op for touch in reads + self.writes}
        self._leaders = _value_numbers(aliases.body)
        self._exposed: list[Access] = []
        self._scan(aliases.body, ChainMap())
        updates = [op for op in self._exposed if not isinstance(op, Load)]
        # An accumulation at a computed index may rightly miss some cells, as a histogram's does.
        if all(op.buffer is param and all(isinstance(index, Const) for index in op.indices) for op in updates):
            self.updated = [op.indices for op in updates]
            settled = {self._cell(op) for op in updates}
            loads = {op for op in self._exposed if self._cell(op) not in settled and not is_memory(op.result)}
            self.reads = [touch for touch in reads if touch.op in loads or _is_product(touch.op)]

    def _is_part(self, buffer: Value) -> bool:
        while isinstance(buffer.op, View | Reshape | Load):
            buffer = buffer.op.args[0]
        return buffer is self.param

    def _cell(self, op: Access) -> Hashable:
        return tuple(self._leaders.get(value, value) for value in (op.buffer, *op.indices))

    def _scan(self, block: Block, written: ChainMap[Hashable, bool]) -> None:
        """Finds the loads and updates that no write of their cell dominates. `written` is false for one only loaded."""
        for op in block.ops:
            if isinstance(op, Access) and op in self._accesses and not written.get(cell := self._cell(op)):
                if cell in written or not isinstance(op, Store):
                    self._exposed.append(op)
                written[cell] = not isinstance(op, Load)
            for inner in op.blocks:
                self._scan(inner, written.new_child())


def _value_numbers(body: Block) -> dict[Value, Value]:
    """For each value, the first that is computed alike, so that `y[k[i]] = y[k[i]] + w` is seen to be an update.

    It ignores the stores in between, which can only hide a read.
    """
    leaders: dict[Value, Value] = {}
    first: dict[Hashable, Value] = {}
    for op in walk(body):
        name = op.name if isinstance(op, Prim) else op.callee if isinstance(op, Call) else None
        for k, result in enumerate(op.results if name or isinstance(op, Load) else ()):
            leaders[result] = first.setdefault((name, k, *(leaders.get(arg, arg) for arg in op.args)), result)
    return leaders


def _is_product(op: Op) -> bool:
    """The other routines of linear algebra may read only a triangle."""
    return isinstance(op, Algebra) and op.name in ("multiply_add", "multiply_subtract")


class _Flagger(Rewriter):
    """Copies a function, and sets a flag for each cell that the watched operations touch."""

    def __init__(self, builder: Builder) -> None:
        super().__init__(builder)
        self._watched: dict[Op, list[tuple[Value, Value]]] = {}

    def watch(self, out: _Out, arg: Value) -> tuple[Value, Value]:
        """Gives the flags of the reads and those of the writes."""
        read, written = flags_like(self.b, arg), flags_like(self.b, arg)
        for touch in out.reads + out.writes:
            self._watched.setdefault(touch.op, []).append((touch.buffer, read if touch.kind == "read" else written))
        return read, written

    def op(self, op: Op) -> Sequence[Value]:
        for buffer, flags in self._watched.get(op, ()):
            part = self._same_part(buffer, flags)
            self._set(self.b.part(part, self.values(op.indices)) if isinstance(op, Access) else part)
        return super().op(op)

    def _set(self, flags: Value) -> None:
        self.b.each_cell(self.b.shape(flags), lambda at: self.b.store(flags, at, TRUE))

    def _same_part(self, buffer: Value, flags: Value) -> Value:
        """The part of `flags` that `buffer` is of the parameter."""
        if buffer.op is None:
            return flags
        whole, operands = self._same_part(buffer.op.args[0], flags), self.values(buffer.op.args[1:])
        if isinstance(buffer.op, Reshape):
            return self.b.reshape(whole, operands)
        return self.copy(buffer.op, [whole, *operands])[0]


def _check(b: Builder, read: Value, written: Value, outer: list[Value], updated: list[list[Value]], what: str) -> None:
    def cell(at: list[Value]) -> None:
        was_read, was_written, indices = b.load(read, at), b.load(written, at), outer + at
        if holds_references(read.type):
            _check(b, was_read, was_written, indices, updated, what)
            return
        for other in updated:
            was_written = b.prim("or", was_written, b.all(b.prim("eq", *pair) for pair in zip(at, other, strict=True)))
        where = " at " * bool(indices) + "".join(f"[{{{k}}}]" for k in range(len(indices)))
        text = f"{what}{where} but never writes it; pass that value as an `In`: {_WHY}"
        b.check(b.prim("or", b.prim("not", was_read), was_written), "ValueError", text, indices)

    b.each_cell(b.shape(read), cell)

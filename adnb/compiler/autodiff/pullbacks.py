"""The first step of reverse mode: each active operation gets a *pullback*, the values that its reverse rule reads.

Those values (partial derivatives, shadows, indices) are written into the function as ordinary operations:

    y = sin(x)          y = sin(x); c = cos(x)          pullback of y: [c]
    a[i] = y     ->     a[i] = y                        pullback of the store: [d_a, i]

A shadow holds the adjoint of what its buffer holds now. `traces` decides how each captured value reaches its rule.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from adnb.compiler.analysis.aliases import Aliases, is_memory
from adnb.compiler.analysis.overwrites import Overwrites
from adnb.compiler.autodiff.algebra_rules import RULES
from adnb.compiler.autodiff.argmin import apply_argmin_rule
from adnb.compiler.autodiff.buffers import private_copy, zeros_like
from adnb.compiler.autodiff.library import Library
from adnb.compiler.autodiff.partials import partial
from adnb.compiler.autodiff.preparation import prepared
from adnb.compiler.autodiff.rules import isolate_outputs, refuse_if_returns_argument
from adnb.compiler.autodiff.shadows import ShadowRewriter
from adnb.compiler.ir.names import Derived
from adnb.compiler.ir.operations import (
    Access,
    Algebra,
    Block,
    Call,
    Function,
    If,
    Load,
    Loop,
    Op,
    Pop,
    Prim,
    Push,
    Write,
    walk,
)
from adnb.compiler.ir.primitives import is_decision
from adnb.compiler.ir.uses import base
from adnb.compiler.ir.values import Tape, Value, is_float
from adnb.language.recipes import Half, Recipe


@dataclass
class Pullback:
    captures: list[Value | None]
    """For a primitive, a partial for each operand; for an access or a tape, the shadow and then any indices; for a
    call, the arguments, their shadows and those of the results. None stands for what the rule does without."""
    half: Half | None = None
    """For a call that the user gave no rule for. Its operation has the shadows as further arguments and results."""
    copied: list[int] = field(default_factory=list)
    """For linear algebra, whose captures are like a call's: the operands of which it captures a copy."""


@dataclass
class Linearised:
    function: Function
    memory: int | None
    """The budget of its tape, if it has one."""
    pullbacks: dict[Op, Pullback] = field(default_factory=dict)
    """A branch or loop has one, with no captures, if anything in it has, or if it gives an active scalar."""
    active: set[Value] = field(default_factory=set)
    shadows: set[Value] = field(default_factory=set)
    decisions: set[Op] = field(default_factory=set)
    """The user's operations that turn floats into something discrete."""
    twins: dict[Op, Op] = field(default_factory=dict)
    """For the load of a reference to a shadow, the load of the reference that it shadows."""
    useful: list[bool] = field(default_factory=list)
    """For each parameter, whether it can influence an output."""


def linearise(
    library: Library,
    recipe: Recipe,
    source: Function,
    given: Sequence[bool],
    wanted: Sequence[bool],
    overwritten: Sequence[bool],
    aliased: bool,
    memory: int | None,
) -> Linearised:
    """`overwritten` marks parameters that may change before the reverse sweep. `ShadowRewriter` has the rest."""
    source = prepared(library, recipe, source, given, wanted)
    if any(isinstance(op, Call) and library.rule(op.callee, "rev") for op in walk(source.body)):
        source = isolate_outputs(source, library)
    lineariser = _Lineariser(library, source, given, wanted)
    overlaps = Aliases(source.body, library.summary, aliased) if aliased else lineariser.aliases
    if (rewritten := apply_argmin_rule(source, overlaps, lineariser.activity)) is not source:
        lineariser = _Lineariser(library, rewritten, given, wanted)
    return lineariser.run(overwritten, aliased, memory)


class _Lineariser(ShadowRewriter):
    mode = "rev"

    def run(self, overwritten: Sequence[bool], aliased: bool, memory: int | None) -> Linearised:
        body = self.source.body
        later = [param for param, flag in zip(body.params, overwritten, strict=True) if flag]
        unchanged = set(body.params).difference(later)
        self.overlaps = Aliases(body, self.library.summary, aliased, unchanged) if aliased else self.aliases
        self.overwrites = Overwrites(body, self.overlaps, later)
        self.homes: dict[Op | None, Block] = {}
        self.result = Linearised(self.source, memory, useful=[self.activity.is_useful(param) for param in body.params])
        self.result.function = self.build(self.source.name)
        self.result.active = {new for old, new in self.env.items() if self.activity.has(old)}
        self.result.shadows = set(self.shadows.values())
        return self.result

    def op(self, op: Op) -> Sequence[Value]:
        start, before = len(self.b.block.ops), len(self.result.pullbacks)
        if isinstance(op, Prim) and op.name not in ("matters", "is_varied"):
            results = self._primitive(op)
        elif isinstance(op, Call) and self.differentiates(op):
            results = self._call(op)
        elif isinstance(op, Algebra) and op.name in RULES and self.activity.has(op.args[0]):
            results = self._algebra(op)
        else:
            results = super().op(op)
            written = self.b.block.ops[start:]
            if isinstance(op, If | Loop):
                scalars = any(self.activity.has(r) and not is_memory(r) for r in op.results)
                if scalars or len(self.result.pullbacks) > before:
                    self.result.pullbacks[written[-1]] = Pullback([])
            elif isinstance(op, Access | Push | Pop):
                self._memory(op, written)
        self.homes.update(dict.fromkeys(self.b.block.ops[start:], self.b.block))
        return results

    def _primitive(self, op: Prim) -> Sequence[Value]:
        args = self.values(op.args)
        (result,) = self.copy(op, args)
        # The builder may have found it among the partials, and its own partials must then stand in the same block.
        new = result.op
        same = isinstance(new, Prim) and new.name == op.name and new.args == args and new not in self.result.pullbacks
        if new is None or not same or self.homes.get(new, self.b.block) is not self.b.block:
            new = Prim(op.name, args=args, pinned=op.pinned)
            (result,) = self.b.emit(new, [op.result.type])
        if self.activity.has(op.result):
            with self.b.working_for("derivative"):
                partials = [
                    partial(self.b, op.name, position, args, result) if self.activity.has(arg) else None
                    for position, arg in enumerate(op.args)
                ]
            self.result.pullbacks[new] = Pullback(partials)
        if is_decision(op):
            self.result.decisions.add(new)
        return [result]

    def _memory(self, op: Access | Push | Pop, written: list[Op]) -> None:
        moved = op.args[-1] if isinstance(op, Write | Push) else op.result
        if is_memory(moved):
            if isinstance(op, Load) and len(written) == 2:
                self.result.twins[written[1]] = written[0]
        elif written and self.activity.has(op if isinstance(op, Push | Pop) else op.buffer):
            indices = written[-1].indices if isinstance(written[-1], Access) else []
            self.result.pullbacks[written[-1]] = Pullback([self.shadow(op.args[0]), *indices])

    def _algebra(self, op: Algebra) -> Sequence[Value]:
        """An operand is copied only if the rule of an active one needs it, and it is overwritten later."""
        results = self.copy(op, self.values(op.args))
        new, shadows = self.b.block.ops[-1], self.active_shadows(op.args)
        needed = {k for active, operands in RULES[op.name].needs.items() if shadows[active] for k in operands}
        kept: list[Value | None] = [None] * len(op.args)
        for k in sorted(needed):
            kept[k] = operand = self[op.args[k]]
            if self.overwrites.changes(op.args[k], op, afterwards=True):
                with self.b.working_for("tape"):
                    kept[k] = copy = self.b.copy(operand)
                copy.name = Derived("saved", base(operand).name)
        copied = [k for k in sorted(needed) if kept[k] is not self[op.args[k]]]
        self.result.pullbacks[new] = Pullback([*kept, *shadows], copied=copied)
        return results

    def _call(self, op: Call) -> Sequence[Value]:
        args, active = self.values(op.args), tuple(map(self.activity.has, op.args))
        changed = tuple(
            is_memory(arg) and (isinstance(arg.type, Tape) or self.overwrites.changes(arg, op)) for arg in op.args
        )
        shadows = self.active_shadows(op.args)
        buffers = [result for result in op.results if is_memory(result) and is_float(result)]
        types = [result.type for result in op.results]
        if self.library.is_opaque(op.callee):
            if any(self.overwrites.changes(result, op, afterwards=True) for result in buffers):
                refuse_if_returns_argument(self.library, op)
            with self.b.working_for("tape"):
                kept = [private_copy(self.b, arg) if flag else arg for arg, flag in zip(args, changed, strict=True)]
            results = self.b.call(op.callee, args, types)
            call = self.b.block.ops[-1]
            seeds = [zeros_like(self.b, result) if is_memory(result) else None for result in results]
            self.pair(buffers, [seed for seed in seeds if seed and is_float(seed)])
            self.result.pullbacks[call] = Pullback([*kept, *shadows, *seeds])
            return results
        half = Half(op.callee, active, changed, self.overlaps.args_overlap(op), self.result.memory)
        results = self.b.call(op.callee, [*args, *filter(None, shadows)], types + [b.type for b in buffers])
        self.pair(buffers, results[len(types) :])
        again = [arg if is_memory(arg) and not flag else None for arg, flag in zip(args, changed, strict=True)]
        self.result.pullbacks[self.b.block.ops[-1]] = Pullback([*again, *shadows], half)
        return results[: len(types)]

"""Removes the wraps that make a negative index count from the end, since they hide an index from every analysis.

The front end writes `k = wrap_index(i, n); check(within(k, n))`. That becomes the first of these which applies:

    x[i - 1] in range(1, n)     check(within(i - 1, n))             It cannot be negative.
    x[-1 - i]                   check(within(n - 1 - i, n))         It must be negative.
    x[i - 1] in range(n)        check(-n <= i - 1 < n)              A ring: the position is `(i - 1) % n`, so that
                                                                    `partitioning` gives the loop an interior.
    x[near[i]], x[i + k]        check(within(near[i], n))           It is assumed not to be negative. If it is, the call
                                                                    is made again: see `Written.unstretched`.

Where a call cannot be made again, the last kind keeps its wrap. `Affine` reads that as the index, with the proviso that
it is not negative, so a loop's fast version tests this once and has no wrap.
"""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.signs import Signs
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import ASSUMED_INDEX, Block, Check, Function, If, Loop, Op, Prim, walk, within
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import Value


def is_wrap(op: Op) -> bool:
    return isinstance(op, Prim) and op.name == "wrap_index"


def has_wraps(function: Function) -> bool:
    return any(map(is_wrap, walk(function.body)))


def drop_needless_wraps(function: Function) -> Function:
    """Only those of indices whose sign is certain, which needs no knowledge of the callers."""
    return _Certain(function).run() if has_wraps(function) else function


def resolve_negative_indices(context: Context) -> Function:
    function = context.function
    if not has_wraps(function):
        return function
    # A loop that assumes could be fused with a later one that writes, so no write may be seen at all.
    assumes = context.unstretched and not (
        context.writes_are_seen and any(map(context.aliases.writes_arguments, function.body.ops))
    )
    return _Resolver(function, assumes).run()


class _Certain(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self.original = function
        self.signs = Signs(function.body)
        self.known: list[Polynomial] = []
        """What is not negative here."""
        self.tested: list[Value] = []
        """The conditions of the branches around here."""
        self.owner: dict[Block, Op] = {block: op for op in walk(function.body) for block in op.blocks}
        self.changed = False

    def run(self) -> Function:
        function = self.function(self.original)
        return function if self.changed else self.original

    def block(self, block: Block) -> Block:
        counts, owner = (len(self.known), len(self.tested)), self.owner.get(block)
        if isinstance(owner, If):
            self.known += self.signs.facts(owner.condition, block is owner.then, self.known)
            self.tested.append(owner.condition)
        elif isinstance(owner, Loop) and owner.counted:
            self.known.append(self.signs.trip_count(owner) - 1)
        elif isinstance(owner, Loop):
            self.known += self._entry_facts(owner)
        new = super().block(block)
        del self.known[counts[0] :], self.tested[counts[1] :]
        return new

    def _entry_facts(self, loop: Loop) -> list[Polynomial]:
        """What a `while` shows of the ints that it carries, as `while j > 0` does."""
        signs, found = self.signs, []
        first, later = (signs.facts(go, True, self.known) for go in (loop.args[1], loop.body.yields[0]))
        for carried, init, following in zip(loop.carried, loop.inits, loop.nexts, strict=True):
            if getattr(carried.type, "kind", None) == "int":
                own, start, next_ = map(signs.polynomial, (carried, init, following))
                for margin in (fact - next_ for fact in later):
                    if margin.constant is not None and signs.holds(start + margin, self.known + first):
                        found.append(own + margin)
        return found

    def op(self, op: Op) -> Sequence[Value]:
        if is_wrap(op):
            index, length = map(self.signs.polynomial, op.args)
            # No index is in range of an empty axis, so `len(a) - 1` needs no wrap.
            is_positive = self.signs.holds(index, [*self.known, length - 1])
            if is_positive or self.signs.holds(-index - 1, self.known):
                self.changed = True
                return [self[op.args[0]] if is_positive else self.b.add(*self.values(op.args))]
        results = super().op(op)
        if isinstance(op, Check):
            self.known += self.signs.facts(op.args[0], True, self.known)
        return results


class _Resolver(_Certain):
    """Rewrites the check of a wrap, and the uses that follow that check. Any other use keeps the wrap."""

    def __init__(self, function: Function, assumes: bool) -> None:
        super().__init__(function)
        self.assumes = assumes
        self.replaced: list[tuple[Value, Value]] = []
        """Old wraps, with what stood for them before their checks."""

    def block(self, block: Block) -> Block:
        count = len(self.replaced)
        new = super().block(block)
        self.env.update(reversed(self.replaced[count:]))
        del self.replaced[count:]
        return new

    def op(self, op: Op) -> Sequence[Value]:
        test = made_by(op.args[0], "within") if isinstance(op, Check) else None
        wrap = test and made_by(self[test[0]], "wrap_index") and made_by(test[0], "wrap_index")
        if not (isinstance(op, Check) and test and wrap and wrap[1] is test[1] and op.args[1:] == wrap):
            return super().op(op)
        b, (index, length), polynomial = self.b, self.values(wrap), self.signs.polynomial(wrap[0])
        # A test that the analysis cannot read is more likely to protect an index than not.
        if self.signs.is_meant_to_be_negative(polynomial) and not (self.assumes and self._is_tested(polynomial)):
            shifted = b.add(index, length)
            b.check(b.prim("within", shifted, b.add(length, length)), op.error, op.text, [index, length])
            is_mostly_negative = all(sign < 0 for _, sign in polynomial.terms)
            position = b.prim("mod", shifted if is_mostly_negative else index, length)
        elif self.assumes:
            b.check(b.prim("within", index, length), ASSUMED_INDEX, op.text, [index, length])
            self.known.append(polynomial)
            position = index
        else:
            return super().op(op)
        self.replaced.append((test[0], self[test[0]]))
        self.env[test[0]], self.changed = position, True
        return []

    def _is_tested(self, index: Polynomial) -> bool:
        """Whether a branch around here depends on an int that the index does."""
        atoms, pending, seen = set(self.signs.atoms_of(index)), list(self.tested), set[Value]()
        while pending:
            if (value := pending.pop()) in atoms:
                return True
            if value not in seen and isinstance(value.op, Prim | If):
                seen.add(value)
                pending += [arg for op in within([value.op]) if isinstance(op, Prim | If) for arg in op.args]
        return False

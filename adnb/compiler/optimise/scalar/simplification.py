"""Control-flow simplification: if-conversion, unrolling of short loops, and induction variable substitution.

    i = 0; p = 7                    trips = max(n, 0)
    while i < n:                    for k in range(trips):
        use(i, p)           ->          use(k, 7 + 2 * k)
        i += 1; p += 2              i = trips; p = 7 + 2 * trips

The builder folds and shares the arithmetic meanwhile.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from adnb.compiler.analysis.context import Context
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Apart, Block, Function, If, Loop, Op, Prim
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.compiler.ir.values import FALSE, FOREVER, TRUE, ZERO, Const, Value
from adnb.compiler.optimise.scalar.unrolling import Unrolling
from adnb.language.types import I64, Scalar

_WIDEST_STEP = 2**14
"""A distance saturates at 2**63. With steps up to this, no loop runs long enough for that to show."""
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def simplify(context: Context) -> Function:
    return _Simplifier(context).function(context.function)


class _Simplifier(Rewriter):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.facts: dict[Value, Value] = {}
        self.unrolling = Unrolling()

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, If):
            return self._if(op)
        if isinstance(op, Loop):
            return self._loop(op)
        if isinstance(op, Prim) and op.name == "select" and not op.pinned:
            return [self._select(*self.values(op.args))]
        if isinstance(op, Apart) and not self.context.aliases.may_overlap(op.args[0], op.args[1]):
            self.context.unsettled = True
            return [TRUE]
        return super().op(op)

    def _select(self, condition: Value, x: Value, y: Value) -> Value:
        """Writes a conditional update as a plain sum, minimum or maximum, which a loop can reduce."""
        b, test = self.b, condition.op
        if x.scalar.kind == "bool" or x == y:
            return b.select(condition, x, y)
        is_float = x.scalar.kind == "float"
        for name in ("add", "sub"):
            if x.op and not x.op.pinned and (terms := made_by(x, name)) and terms[0] is y:
                nothing = -0.0 if is_float and name == "add" else 0
                return b.prim(name, y, b.select(condition, terms[1], nothing))
        if isinstance(test, Prim) and test.name in ("lt", "gt") and test.args in ([x, y], [y, x]) and not test.pinned:
            name = "max" if (test.name == "gt") == (test.args[0] == x) else "min"
            if is_float:  # Unlike `max`, the comparison passes over a NaN.
                x = b.select(b.prim("eq", x, x), x, -math.inf if name == "max" else math.inf)
            return b.prim(name, y, x)
        return b.select(condition, x, y)

    def _if(self, op: If) -> list[Value]:
        condition = self[op.condition]
        condition = self.facts.get(condition, condition)
        if isinstance(condition, Const):
            return self.splice(op.then if condition.value else op.otherwise)
        arms = []
        for arm, fact in zip(op.blocks, (TRUE, FALSE), strict=True):
            self.facts[condition] = fact
            arms.append(self.block(arm))
        del self.facts[condition]
        made = {result for arm in arms for inner in arm.ops for result in inner.results}
        pairs = list(zip(arms[0].yields, arms[1].yields, strict=True))
        outside = [x == y or (isinstance(x.type, Scalar) and x not in made and y not in made) for x, y in pairs]
        for arm in arms:
            arm.yields = [value for value, moved in zip(arm.yields, outside, strict=True) if not moved]
        results = iter(self.b.if_(condition, *arms) if arms[0].yields or arms[0].ops or arms[1].ops else ())
        return [
            next(results) if not moved else x if x == y else self._select(condition, x, y)
            for (x, y), moved in zip(pairs, outside, strict=True)
        ]

    def _loop(self, op: Loop) -> list[Value]:
        b = self.b
        limit, go, *inits = self.values(op.args)
        if limit == ZERO or go == FALSE:
            return [ZERO, *inits]
        if op.counted and isinstance(limit, Const) and self.unrolling.pays(op, int(limit.value), self.env):
            return self._unroll(op, int(limit.value), inits)
        local = {*op.body.params, *(result for inner in op.body.ops for result in inner.results)}
        steps = {} if op.backward else self._induction_steps(op, local)
        going = op.body.yields[0]
        if limit == FOREVER and (counting := self._counting(op, steps, local)):
            limit, go, going = counting
        fixed = [
            following in (value, init) for value, init, following in zip(op.carried, op.inits, op.nexts, strict=True)
        ]
        kept = [k for k in range(len(inits)) if not fixed[k] and k not in steps]
        self.context.unsettled |= len(kept) < len(inits)

        def state(count: Value, carried: Sequence[Value]) -> list[Value]:
            """All the carried values after `count` iterations."""
            values = list(inits)
            for k, step in steps.items():
                values[k] = b.add(inits[k], b.mul(b.cast(count, step.scalar), step))
            for k, value in zip(kept, carried, strict=True):
                values[k] = value
            return values

        with b.inside(Block(fresh([op.index, *(op.carried[k] for k in kept)]))) as body:
            nexts = self.splice(op.body, [body.params[0], *state(body.params[0], body.params[1:])])[1:]
            body.yields = [self[going], *(nexts[k] for k in kept)]
        self.context.unsettled |= any(x is y for x, y in zip(body.params[1:], body.yields[1:], strict=True))
        trips, *finals = b.loop_(limit, go, [inits[k] for k in kept], body, **op.flags)
        trips = limit if isinstance(trips.op, Loop) and trips.op.counted else trips
        return [trips, *state(trips, finals)]

    def _unroll(self, op: Loop, trips: int, values: list[Value]) -> list[Value]:
        self.context.unsettled = True
        for index in reversed(range(trips)) if op.backward else range(trips):
            values = self.splice(op.body, [Const(I64, index), *values])[1:]
        return [Const(I64, trips), *values]

    def _induction_steps(self, op: Loop, local: set[Value]) -> dict[int, Value]:
        """The carried ints that each iteration adds the same amount to, by position."""
        steps = {}
        for k, (value, following) in enumerate(zip(op.carried, op.nexts, strict=True)):
            terms = made_by(following, "add") or []
            if value in terms and value.scalar.kind == "int" and (step := terms[terms[0] is value]) not in local:
                steps[k] = self[step]
        return steps

    def _counting(self, op: Loop, steps: dict[int, Value], local: set[Value]) -> tuple[Value, Value, Value] | None:
        """For a `while` that compares a counter with a fixed bound: its limit, and what is left of both conditions."""
        b, going, go = self.b, op.body.yields[0], self[op.args[1]]
        both = made_by(going, "and")
        for test, rest in (both, both[::-1]) if both else ([going, TRUE],):
            if not isinstance(compare := test.op, Prim) or compare.name not in _MIRRORED:
                continue
            for k, step in steps.items():
                if op.nexts[k] not in compare.args or not isinstance(step, Const):
                    continue
                flipped = compare.args[1] is op.nexts[k]
                name, bound = _MIRRORED[compare.name] if flipped else compare.name, compare.args[not flipped]
                if (
                    bound in local
                    or not 0 < abs(step.value) <= _WIDEST_STEP
                    or (step.value > 0) != (name in ("lt", "le"))
                ):
                    continue
                start, end = self[op.inits[k]], self[bound]
                first = b.prim(compare.name, *((end, start) if flipped else (start, end)))
                if go != first and first != TRUE and first not in (made_by(go, "and") or ()):
                    continue
                low, high = (b.cast(x, I64) for x in ((start, end) if step.value > 0 else (end, start)))
                return (
                    self._trips(low, high, abs(int(step.value)), name in ("le", "ge")),
                    TRUE if go == first else go,
                    rest,
                )
        return None

    def _trips(self, low: Value, high: Value, stride: int, inclusive: bool) -> Value:
        """The steps from `low` to `high`. The distance saturates, since a loop with a `break` may have any bound."""
        b = self.b
        distance = b.prim("span", high, low)
        if inclusive:
            distance = b.prim("span", distance, -1)
        return b.prim("max", b.divide_up(distance, stride), 0)

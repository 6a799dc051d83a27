"""The affine analysis, its proofs and the dependence test, against brute force on random loop nests."""

import random
from contextlib import suppress
from itertools import combinations, product
from math import prod

from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.analysis.dependence import independence
from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.analysis.proofs import Unproved
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Access, If, Load, Loop, Prim
from adnb.compiler.ir.primitives import PRIMITIVES, normalised
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import FALSE, TRUE, Const, Value
from adnb.language.layout import Buffer
from adnb.language.types import F64, I32, I64
from tests.sizes import size

SEEDS = range(size(400, 40_000))
EXTREMES = [2**15 + 1, 2**31 - 1, 2**31 - 3, -(2**31), 2**32 + 1, 2**62, 2**63 - 1, 2**63 - 3, -(2**63), 1 - 2**63]


class TooLong(Exception):
    pass


class Nest:
    """Two loops with random limits around a load and a store at random indices, all of one width."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.type = self.random.choice([I32, I64])
        self.parameters, cells = [Value(self.type), Value(self.type)], Value(Buffer(F64, 1))
        self.b = b = Builder([*self.parameters, cells])

        def loop(names, body):
            start, stop = (b.cast(self.expression(names, 1), I64) for _ in range(2))
            limit = b.prim("max", b.prim("span", stop, start), 0)
            b.repeat(limit, [], lambda k: body([*names, *[b.cast(b.add(start, k), self.type)] * 2]))

        def accesses(names):
            written = self.expression(names, 3)
            read = self.random.choice([written, b.add(written, self.expression(names, 0)), self.expression(names, 2)])
            b.store(cells, [b.cast(written, I64)], b.load(cells, [b.cast(read, I64)]))

        loop(self.parameters, lambda names: loop(names, accesses))
        self.tree = LoopTree(b.block, Aliases(b.block, None))
        self.node = self.tree.roots[0]
        self.index = self.node.children[0].loop.body.ops[-1].indices[0]

    def expression(self, names, depth):
        if not depth or self.random.random() < 0.2:
            small = Const(self.type, self.random.randint(-3, 6))
            return self.random.choice([*names, small, small])
        name = self.random.choice(["add", "add", "sub", "sub", "mul", "mul", "min", "max", "mod", "floordiv"])
        return self.b.prim(name, self.expression(names, depth - 1), self.expression(names, depth - 1))

    def runs(self):
        """For many arguments: the values before the loop, and each access with its outer index and its cell."""
        numbers = [*range(-2, 5), 9, *self.random.sample(EXTREMES, 3)]
        for arguments in self.random.sample(list(product(numbers, repeat=2)), 40):
            values = {x: normalised(self.type, n) for x, n in zip(self.parameters, arguments, strict=True)}
            accesses = []

            def note(op, values=values, accesses=accesses):
                accesses.append((op, values[self.node.loop.index], value_of(op.indices[0], values)))

            with suppress(TooLong):
                run(self.b.block, values, note)
                yield values, accesses

    def evaluate(self, polynomial, values):
        atoms = self.tree.affine.atoms
        return sum(factor * prod(values[atoms[v]] for v in monomial) for monomial, factor in polynomial.terms)


def value_of(value, values):
    return value.value if isinstance(value, Const) else values[value]


def run(block, values, note=None):
    for op in block.ops:
        args = [value_of(arg, values) for arg in op.args] if not isinstance(op, Access) else note(op)
        if isinstance(op, Prim):
            fails = op.name in ("mod", "floordiv") and args[1] == 0
            number = 0 if fails else args[0] if op.name == "cast" else PRIMITIVES[op.name].fold(*args)
            values[op.result] = normalised(op.result.type, number)
        elif isinstance(op, If):
            values.update(zip(op.results, run(op.then if args[0] else op.otherwise, values), strict=True))
        elif isinstance(op, Loop):
            if args[0] > 20:
                raise TooLong
            for values[op.index] in range(args[0]):
                run(op.body, values, note)
    return [value_of(value, values) for value in block.yields]


def versioned(proof):
    """The conclusion, and whether the test that `version` writes passes for some values."""
    rewriter, facts = Rewriter(), []
    rewriter.b.block.yields = proof.version(rewriter, lambda fact: facts.append(fact) or [TRUE], lambda: [FALSE])
    return facts and facts[0], lambda values: run(rewriter.b.block, dict(values))[0]


def test_bounds_hold_wherever_their_conditions_do():
    held = refused = 0
    for nest in map(Nest, SEEDS):
        with suppress(Unproved):
            prover = nest.node.prover()
            index = prover.exact(nest.index)
            bounds, passes = versioned(prover.conclude((prover.least(index), prover.greatest(index))))
            for values, accesses in nest.runs():
                cells = [cell for op, _, cell in accesses if not isinstance(op, Load)]
                refused += bool(cells) and not passes(values)
                if cells and passes(values):
                    low, high = ([nest.evaluate(bound, values) for bound in side] for side in bounds)
                    assert min(low) <= min(cells) and max(cells) <= max(high)
                    held += 1
    assert held > len(SEEDS) and refused > len(SEEDS) / 4


def test_an_interval_holds_whatever_the_arguments():
    tested = 0
    for nest in map(Nest, SEEDS):
        affine = nest.tree.affine
        for values, _ in nest.runs():
            for atom in (value for value in values if value in affine.atoms_of(affine.polynomial(value))):
                low, high = affine.interval(affine.polynomial(atom))
                assert low <= values[atom] <= high
                tested += high - low < 2**32 - 1
    assert tested > len(SEEDS)


def test_independent_iterations_never_meet():
    held = 0
    for nest in map(Nest, SEEDS):
        with suppress(Unproved):
            _, passes = versioned(independence(nest.node))
            for values, accesses in nest.runs():
                if len({iteration for _, iteration, _ in accesses}) > 1 and passes(values):
                    for (first, i, x), (second, j, y) in combinations(accesses, 2):
                        assert i == j or x != y or (isinstance(first, Load) and isinstance(second, Load))
                    held += 1
    assert held > len(SEEDS) / 10


def test_a_conclusion_is_not_given_without_its_conditions():
    proofs = []
    for nest in map(Nest, range(100)):
        with suppress(Unproved):
            proofs.append(independence(nest.node))
    assert {(proof.certain() is None, bool(proof.conditions)) for proof in proofs} == {(True, True), (False, False)}

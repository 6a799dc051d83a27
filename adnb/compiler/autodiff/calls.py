"""One differentiated call of a function, in either mode, that leaves its inputs as they were.

The public transforms are made of these. Values come and go as lists of leaves.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from adnb.compiler.analysis.aliases import Aliases, is_memory
from adnb.compiler.autodiff.buffers import add_into, as_type_of, check_shapes, copy_back, private_copy, zeros_like
from adnb.compiler.autodiff.library import Library
from adnb.compiler.autodiff.pullbacks import linearise
from adnb.compiler.autodiff.reverse import Adjoints, Sweeps
from adnb.compiler.autodiff.rules import by_parameter
from adnb.compiler.autodiff.traces import Plan
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import Value, is_float
from adnb.language.layout import leaves
from adnb.language.recipes import Recipe, Tangent
from adnb.language.signatures import Signature
from adnb.language.source import with_purpose

Leaves = list[Value]
Partial = list[Value | None]
"""Leaves of which some are left out."""


@dataclass
class Callee:
    """A function about to be called by `b`. Its `signature` may be that of another recipe with the same leaves."""

    b: Builder
    library: Library
    recipe: Recipe
    signature: Signature
    memory: int | None
    counts_paths: bool = False

    @property
    def written(self) -> frozenset[int]:
        return self.library.summary(self.recipe).writes

    @property
    def outs(self) -> list[int]:
        """The positions of the leaves of `Out` parameters."""
        modes = [parameter.mode for parameter in self.signature.parameters for _ in parameter.leaves]
        return [k for k, mode in enumerate(modes) if mode == "out"]

    def protected(self, args: Leaves) -> Leaves:
        """The arguments, with a copy of each that the function writes or that is an `Out`."""
        changed = self.written.union(self.outs)
        return [private_copy(self.b, arg) if k in changed else arg for k, arg in enumerate(args)]

    def write_back(self, args: Leaves, copies: Leaves) -> None:
        for k in self.outs:
            if k in self.written:
                copy_back(self.b, args[k], copies[k])

    def outputs(self, results: Leaves, args: Leaves) -> Leaves:
        """The result's leaves, then those of each `Out` as a value."""
        found = list(results)
        for parameter, own in by_parameter(self.signature, args):
            if parameter.mode == "out":
                found += [as_type_of(self.b, x, leaf.type) for x, leaf in zip(own, leaves(parameter.type), strict=True)]
        return found

    def plain(self, args: Leaves) -> Leaves:
        return self.b.call(self.recipe, args, [value.type for value in self.library.body(self.recipe).body.yields])

    def forward(self, args: Leaves, tangents: Partial) -> tuple[Leaves, Leaves]:
        """Gives the results and their tangents. It may write any buffer that it is passed."""
        recipe = Tangent(self.recipe, tuple(tangent is not None for tangent in tangents), self.counts_paths)
        given = Rewriter(self.b).splice(self.library.body(recipe).body, [*args, *filter(None, tangents)])
        count = len(self.library.body(self.recipe).body.yields)
        slopes = iter(given[count:])
        return given[:count], [next(slopes) if is_float(x) else zeros_like(self.b, x) for x in given[:count]]

    def jvp(self, args: Leaves, tangents: Partial) -> tuple[Leaves, Leaves, Leaves]:
        """Gives the outputs, their tangents, and the copies of the arguments that the function worked on."""
        b, copies, outs, written = self.b, self.protected(args), self.outs, self.written
        own = [
            zeros_like(b, arg) if k in outs else tangent and (private_copy(b, tangent) if k in written else tangent)
            for k, (arg, tangent) in enumerate(zip(args, tangents, strict=True))
        ]
        results, slopes = self.forward(copies, [t if is_float(arg) else None for arg, t in zip(args, own, strict=True)])
        after = [tangent or arg for arg, tangent in zip(args, own, strict=True)]
        return self.outputs(results, copies), self.outputs(slopes, after), copies

    def reverse(
        self, args: Leaves, shadows: Partial, scalars: Sequence[bool], seeds: Partial
    ) -> tuple[Leaves, Leaves, list[bool]]:
        """Runs both sweeps. No argument that is written may overlap another.

        It adds to `shadows`, and gives the results, the adjoints of the parameters marked in `scalars` (zero for
        others), and which parameters can influence an output. `seeds` are the adjoints of the results.
        """
        b, library = self.b, self.library
        given = [shadow is not None or flag for shadow, flag in zip(shadows, scalars, strict=True)]
        source = library.cleaned(self.recipe, aliased=False)
        linearised = linearise(
            library,
            self.recipe,
            source,
            given,
            [seed is not None for seed in seeds],
            [False] * len(args),
            False,
            self.memory,
        )
        body = linearised.function.body
        plan = Plan(linearised, Aliases(body, library.summary))
        library.note(plan)
        sweeps = Sweeps(b, library, plan)
        sweeps.bind(body.params, [*args, *filter(None, shadows)])
        adjoints: Adjoints = {}
        for value, seed in zip(body.yields, seeds, strict=False):
            sweeps.add(adjoints, value, seed)
        site = b.site
        yields = sweeps.forward_in_scope(body, adjoints)
        b.site = site = with_purpose(site, "reverse")
        buffers = [seed for seed in seeds if seed and is_memory(seed) and is_float(seed)]
        for shadow, seed in zip(yields[len(seeds) :], buffers, strict=True):
            check_shapes(b, seed, shadow, "the adjoint of the result must be shaped like the result")
            add_into(b, shadow, seed)
        sweeps.backward(body, adjoints)
        b.site = site
        found = [adjoints.get(param) or constant(param.type) for param in body.params[: len(args)]]
        return yields[: len(seeds)], found, linearised.useful

    def vjp(self, args: Leaves, wanted: Sequence[bool], seeds: Partial) -> tuple[Leaves, Leaves, Leaves, list[bool]]:
        """Gives the outputs, the gradient for each `wanted` leaf, the copies of the arguments, and which matter.

        `seeds` are for the result's leaves, and then for those of each `Out` as a value, if there are so many.
        """
        b, copies = self.b, self.protected(args)
        count = len(self.library.body(self.recipe).body.yields)
        gradients = [zeros_like(b, arg) if flag else None for arg, flag in zip(args, wanted, strict=True)]
        shadows = [x if x and is_memory(x) and is_float(x) else None for x in gradients]
        for k, seed in zip(self.outs, seeds[count:], strict=False):
            if seed and is_float(seed):
                shadows[k] = shadow = as_type_of(b, private_copy(b, seed), args[k].type)
                check_shapes(b, shadow, args[k], "the cotangent of an `Out` must be shaped like that `Out`")
        scalars = [flag and is_float(arg) and not is_memory(arg) for arg, flag in zip(args, wanted, strict=True)]
        results, adjoints, useful = self.reverse(copies, shadows, scalars, seeds[:count])
        found = [adjoint if flag else x for x, adjoint, flag in zip(gradients, adjoints, scalars, strict=True)]
        return self.outputs(results, copies), list(filter(None, found)), copies, useful

"""The order of the passes that follow the last differentiation.

Before them, `build.functions` has normalised the source, and for each derivative has inlined and tidied the function,
built its loop tree, specialised its branch traces and written its sweeps.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.ir.operations import Block, Function
from adnb.compiler.ir.strides import known_strides
from adnb.compiler.optimise.loops.algebra_expansion import expand_small_algebra
from adnb.compiler.optimise.loops.allocation_merging import join_rows
from adnb.compiler.optimise.loops.distribution import split_recurrences
from adnb.compiler.optimise.loops.idiom_recognition import find_moves
from adnb.compiler.optimise.loops.index_widening import widen_indices
from adnb.compiler.optimise.loops.partitioning import split_interiors, split_windows
from adnb.compiler.optimise.loops.reversal import mirror_triangles
from adnb.compiler.optimise.loops.scatter_inversion import gather_scatters
from adnb.compiler.optimise.scalar.clean_up import tidy
from adnb.compiler.optimise.scalar.code_motion import hoist, hoist_memory
from adnb.compiler.optimise.scalar.dead_code import remove_dead_code
from adnb.compiler.optimise.scalar.load_forwarding import forward_memory
from adnb.compiler.optimise.scalar.strength_reduction import cheapen_products
from adnb.compiler.optimise.simd.parallelisation import add_fast_versions
from adnb.compiler.optimise.simd.remarks import Remark
from adnb.compiler.optimise.simd.vectorisation import put_on_lanes
from adnb.language.target import Target


def optimise(
    function: Function,
    steps: Sequence[int],
    target: Target,
    aliases: Callable[[Block], Aliases],
    verify: Callable[[Function, str], None],
) -> tuple[Function, list[Remark]]:
    """Makes an inlined function ready for the back end, and says what became of each loop."""
    function = tidy(function, aliases, verify)
    facts = aliases(function.body)

    # Make more loops parallel.
    for reshape in (
        expand_small_algebra,
        join_rows,
        widen_indices,
        split_windows,
        gather_scatters,
        mirror_triangles,
        split_recurrences,
    ):
        if (reshaped := reshape(function, facts)) is not function:
            verify(reshaped, reshape.__name__)
            function = tidy(reshaped, aliases, verify)
            facts = aliases(function.body)
    if (split := split_interiors(function, facts)) is not function:
        verify(split, "splitting interiors")
        function = forward_memory(split, aliases(split.body))
        hoist(function.body)
        remove_dead_code(function.body, facts := aliases(function.body))
    if (cheaper := cheapen_products(function, facts)) is not function:
        verify(function := cheaper, "cheapening products")
        hoist(function.body)
        remove_dead_code(function.body, facts := aliases(function.body))
    hoist_memory(function.body, facts)
    verify(function, "hoisting memory")

    # Run them so. With their checks gone, more can be hoisted from the fast versions.
    function, lanes, remarks = add_fast_versions(function, facts, known_strides(function.body, steps), target)
    verify(function, "adding fast versions")
    if lanes:
        hoist(function.body)
        hoist_memory(function.body, facts := aliases(function.body))
        function = put_on_lanes(function, facts, lanes)
        verify(function, "lanes")

    hoist(function.body)
    remove_dead_code(function.body, facts := aliases(function.body))
    find_moves(function.body, facts, known_strides(function.body, steps), 8 * target.vector_bytes)
    verify(function, "the last clean-up")
    return function, remarks

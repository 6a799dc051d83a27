"""The order of the passes that follow the last differentiation.

Before them, `build.functions` has normalised the source, and for each derivative has inlined and tidied the function,
built its loop tree, specialised its branch traces and written its sweeps.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from adnb.analysis.aliases import Aliases
from adnb.ir.operations import Block, Function
from adnb.ir.steps import known_steps
from adnb.language.target import Target
from adnb.optimise.dead_code import remove_dead_code
from adnb.optimise.forwarding import forward_memory
from adnb.optimise.gather import gather_scatters
from adnb.optimise.hoist import hoist, hoist_memory
from adnb.optimise.lanes import put_on_lanes
from adnb.optimise.moves import find_moves
from adnb.optimise.parallel import add_fast_versions
from adnb.optimise.products import cheapen_products
from adnb.optimise.recurrences import split_recurrences
from adnb.optimise.rows import join_rows
from adnb.optimise.small_algebra import expand_small_algebra
from adnb.optimise.splitting import split_interiors, split_windows
from adnb.optimise.tidy import tidy
from adnb.optimise.triangles import mirror_triangles
from adnb.optimise.verdicts import Verdict
from adnb.optimise.widen import widen_indices


def optimise(
    function: Function,
    steps: Sequence[int],
    target: Target,
    aliases: Callable[[Block], Aliases],
    verify: Callable[[Function, str], None],
) -> tuple[Function, list[Verdict]]:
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
    function, lanes, verdicts = add_fast_versions(function, facts, known_steps(function.body, steps), target)
    verify(function, "adding fast versions")
    if lanes:
        hoist(function.body)
        hoist_memory(function.body, facts := aliases(function.body))
        function = put_on_lanes(function, facts, lanes)
        verify(function, "lanes")

    hoist(function.body)
    remove_dead_code(function.body, facts := aliases(function.body))
    find_moves(function.body, facts, known_steps(function.body, steps), 8 * target.vector_bytes)
    verify(function, "the last clean-up")
    return function, verdicts

"""The order of all the passes.

    source ─ normalise ─ inline ─ prepare ─ differentiate ─ inline ─ prepare ─ RESHAPE ─ LOWER ─ C
                         └─── once for each derivative ───┘

    prepare = INDICES ─ LENGTHS ─ SHAPES ─ clean-up ─ SUBSTITUTION ─ FUSE ─ LAY_OUT

A pass takes a `Context` and gives a function: the same one if it changed nothing, or else a new one.
`ADNB_DISABLE_PASSES` turns off those that it names, which may change the speed of a program but never its meaning.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from adnb.compiler.analysis.context import Context
from adnb.compiler.ir.operations import Function
from adnb.compiler.ir.verifier import verify
from adnb.compiler.optimise.loops.algebra_expansion import expand_algebra, expand_small_algebra
from adnb.compiler.optimise.loops.allocation_merging import merge_allocations
from adnb.compiler.optimise.loops.array_contraction import contract_arrays
from adnb.compiler.optimise.loops.broadcast_versioning import version_broadcasts
from adnb.compiler.optimise.loops.column_packing import pack_columns
from adnb.compiler.optimise.loops.data_layout import transpose_short_rows
from adnb.compiler.optimise.loops.delayed_updates import delay_updates
from adnb.compiler.optimise.loops.distribution import distribute_loops
from adnb.compiler.optimise.loops.forward_substitution import substitute_arrays
from adnb.compiler.optimise.loops.fusion import fuse_loops
from adnb.compiler.optimise.loops.idiom_recognition import recognise_idioms
from adnb.compiler.optimise.loops.partitioning import partition_boundaries, partition_windows
from adnb.compiler.optimise.loops.privatisation import privatise_scratch
from adnb.compiler.optimise.loops.recurrence_forwarding import forward_recurrences
from adnb.compiler.optimise.loops.reversal import reverse_triangles
from adnb.compiler.optimise.loops.scatter_inversion import invert_scatters
from adnb.compiler.optimise.loops.wrap_versioning import version_wraps
from adnb.compiler.optimise.loops.zero_elision import elide_zeros
from adnb.compiler.optimise.scalar.check_elimination import eliminate_checks
from adnb.compiler.optimise.scalar.check_hoisting import hoist_checks
from adnb.compiler.optimise.scalar.code_motion import hoist, hoist_memory
from adnb.compiler.optimise.scalar.copy_insertion import insert_copies
from adnb.compiler.optimise.scalar.dead_code import remove_dead_code
from adnb.compiler.optimise.scalar.dead_stores import remove_dead_stores
from adnb.compiler.optimise.scalar.index_cancellation import cancel_indices
from adnb.compiler.optimise.scalar.length_inference import infer_lengths
from adnb.compiler.optimise.scalar.load_forwarding import forward_memory
from adnb.compiler.optimise.scalar.negative_indices import resolve_negative_indices
from adnb.compiler.optimise.scalar.reshape_elimination import eliminate_reshapes
from adnb.compiler.optimise.scalar.scalar_replacement import replace_scalars
from adnb.compiler.optimise.scalar.simplification import simplify
from adnb.compiler.optimise.scalar.speculation import speculate
from adnb.compiler.optimise.simd.parallelisation import parallelise
from adnb.compiler.optimise.simd.vectorisation import vectorise
from adnb.language.errors import ToolchainError


@dataclass(frozen=True)
class Pass:
    name: str
    run: Callable[[Context], Function]
    in_place: bool = False
    """It moves or removes operations in the function that it is given, and no buffer gets another name."""
    takes_lowered: bool = False
    """It knows of masks, lanes and threads. Any other pass is skipped once the function is lowered."""


FORWARDING = Pass("load_forwarding", forward_memory)
DEAD_CODE = Pass("dead_code", remove_dead_code, in_place=True, takes_lowered=True)
HOISTING = Pass("code_motion", hoist, in_place=True, takes_lowered=True)
MEMORY_HOISTING = Pass("memory_motion", hoist_memory, in_place=True, takes_lowered=True)

INDICES = Pass("negative_indices", resolve_negative_indices)
LENGTHS = Pass("length_inference", infer_lengths)
CHECK_HOISTING = Pass("check_hoisting", hoist_checks)

# These settle the shapes of a function that has just been inlined.
SHAPES = (
    Pass("broadcast_versioning", version_broadcasts),
    Pass("reshape_elimination", eliminate_reshapes),
    Pass("small_algebra", expand_small_algebra),
)

# The clean-up, which is safe anywhere: `FORWARDING`, then `SETTLE` until nothing more turns up, and then `FINISH`.
SETTLE = (
    DEAD_CODE,
    Pass("copy_insertion", insert_copies),
    Pass("scalar_replacement", replace_scalars),
    HOISTING,
    Pass("simplification", simplify),
)
FINISH = (
    Pass("index_cancellation", cancel_indices),
    Pass("check_elimination", eliminate_checks, in_place=True),
    Pass("dead_stores", remove_dead_stores, in_place=True),
    DEAD_CODE,
    Pass("privatisation", privatise_scratch),
    HOISTING,
)
_MOST_ROUNDS = 5

# These cut the passes over memory, before differentiation and again after it.
FUSE = (Pass("fusion", fuse_loops), Pass("array_contraction", contract_arrays))
SUBSTITUTION = Pass("forward_substitution", substitute_arrays)
LAY_OUT = (
    Pass("data_layout", transpose_short_rows),
    Pass("column_packing", pack_columns),
    Pass("wrap_versioning", version_wraps),
    Pass("recurrence_forwarding", forward_recurrences),
)

# These make more loops parallel, with indices that walk along memory. The clean-up follows each that changes anything.
RESHAPE = (
    Pass("algebra_expansion", expand_algebra),
    Pass("delayed_updates", delay_updates),
    Pass("allocation_merging", merge_allocations),
    Pass("window_partitioning", partition_windows),
    Pass("scatter_inversion", invert_scatters),
    Pass("reversal", reverse_triangles),
    Pass("distribution", distribute_loops),
    Pass("boundary_partitioning", partition_boundaries),
)

# These run the loops in parallel. A fast version has lost its checks, so more can be hoisted from it.
LOWER = (
    MEMORY_HOISTING,
    Pass("parallelisation", parallelise, takes_lowered=True),
    HOISTING,
    MEMORY_HOISTING,
    Pass("vectorisation", vectorise, takes_lowered=True),
    HOISTING,
    DEAD_CODE,
    Pass("idiom_recognition", recognise_idioms, takes_lowered=True),
    Pass("zero_elision", elide_zeros, in_place=True, takes_lowered=True),
)

# It runs only where the caller can make the call again.
SPECULATION = Pass("speculation", speculate, takes_lowered=True)

PASSES = (
    INDICES,
    LENGTHS,
    CHECK_HOISTING,
    *SHAPES,
    FORWARDING,
    *SETTLE,
    *FINISH,
    SUBSTITUTION,
    *FUSE,
    *LAY_OUT,
    *RESHAPE,
    *LOWER,
    SPECULATION,
)
# The last two are steps of `parallelisation` and of `vectorisation`.
OPTIONAL = (*dict.fromkeys(each.name for each in PASSES), "packing", "predictive_commoning")


class Pipeline:
    def __init__(self, verifying: bool, disabled: Collection[str]) -> None:
        if unknown := set(disabled).difference(OPTIONAL, ["all"]):
            raise ToolchainError(f"ADNB_DISABLE_PASSES names {min(unknown)!r}; the passes are {', '.join(OPTIONAL)}")
        self.disabled = frozenset(OPTIONAL if "all" in disabled else disabled)
        self.verifying = verifying

    def verify(self, function: Function, after: str, lowered: bool = False) -> None:
        if self.verifying:
            verify(function, after, lowered)

    def run(self, context: Context, passes: Sequence[Pass]) -> bool:
        """Whether any of them gave a new function."""
        before = context.function
        for each in passes:
            if each.name not in self.disabled and (each.takes_lowered or not context.lowered):
                function = each.run(context)
                if each.in_place or function is not context.function:
                    context.changed(function)
                    self.verify(function, each.name, context.lowered)
        return context.function is not before

    def clean_up(self, context: Context) -> None:
        self.run(context, [FORWARDING])
        finish: Sequence[Pass] = FINISH
        for _ in range(_MOST_ROUNDS):
            context.unsettled = False
            self.run(context, SETTLE)
            if not context.unsettled:
                break
            finish = (FORWARDING, *FINISH)
        self.run(context, finish)

    def prepare(self, context: Context) -> None:
        """Makes an inlined function as plain as it can be, whether or not it is to be differentiated."""
        if self.run(context, [INDICES]):
            self.run(context, [DEAD_CODE])
        if self.run(context, [LENGTHS]) and self.run(context, [CHECK_HOISTING]):
            self.run(context, [LENGTHS])
        self.run(context, SHAPES)
        self.clean_up(context)
        if self.run(context, [INDICES]):  # The clean-up has made the counters of `while`s plain.
            self.clean_up(context)
        if self.run(context, [SUBSTITUTION]):
            self.clean_up(context)
        if self.run(context, FUSE):
            self.clean_up(context)
        if self.run(context, LAY_OUT):
            self.run(context, [DEAD_CODE])

    def optimise(self, context: Context) -> None:
        """Makes an inlined function ready for the back end."""
        self.prepare(context)
        for each in RESHAPE:
            if self.run(context, [each]):
                self.clean_up(context)
        context.lowered = True
        self.run(context, LOWER)

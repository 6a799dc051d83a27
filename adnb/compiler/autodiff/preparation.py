"""What is done to a function just before it is differentiated, in either mode."""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.autodiff.convergence import differentiate_limits
from adnb.compiler.autodiff.kinks import smooth_kinks
from adnb.compiler.autodiff.library import Library
from adnb.compiler.autodiff.linearisations import expand_linearisations
from adnb.compiler.ir.operations import Function
from adnb.language.recipes import Recipe, remaining_order


def prepared(
    library: Library, recipe: Recipe, source: Function, given: Sequence[bool], wanted: Sequence[bool]
) -> Function:
    """`source` is the code of `recipe`. `given` marks the parameters that are active, and `wanted` the results."""
    source = smooth_kinks(source, remaining_order(recipe))
    source = expand_linearisations(library, source, given, wanted)
    return differentiate_limits(library, source, given, wanted)

"""The scalar optimisations, in the order that they feed one another. They run before and after differentiation."""

from __future__ import annotations

from collections.abc import Callable

from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.ir.operations import Block, Function
from adnb.compiler.optimise.loops.privatisation import privatise_scratch
from adnb.compiler.optimise.scalar.check_elimination import remove_certain_checks
from adnb.compiler.optimise.scalar.code_motion import hoist
from adnb.compiler.optimise.scalar.dead_code import remove_dead_code
from adnb.compiler.optimise.scalar.index_cancellation import cancel_indices
from adnb.compiler.optimise.scalar.load_forwarding import forward_memory
from adnb.compiler.optimise.scalar.scalar_replacement import promote_to_registers
from adnb.compiler.optimise.scalar.simplification import simplify

_MOST_ROUNDS = 5


def tidy(function: Function, aliases: Callable[[Block], Aliases], verify: Callable[[Function, str], None]) -> Function:
    """May change `function` itself, so the caller must not keep it."""
    function = forward_memory(function, aliases(function.body))
    verify(function, "forwarding")
    rounds = 0
    while rounds < _MOST_ROUNDS:
        facts = aliases(function.body)
        remove_dead_code(function.body, facts)
        verify(function, "dead code")
        promoted = promote_to_registers(function)
        hoist(promoted.body)
        verify(promoted, "registers and hoisting")
        again = promoted is not function
        function, reshaped = simplify(promoted, aliases(promoted.body) if again else facts)
        verify(function, "simplification")
        if not (reshaped or again):
            break
        rounds += 1
    function = cancel_indices(function)
    verify(function, "cancelling indices")
    remove_certain_checks(function.body)
    if rounds:
        function = forward_memory(function, aliases(function.body))
        verify(function, "forwarding")
    facts = aliases(function.body)
    remove_dead_code(function.body, facts)
    privatise_scratch(function.body, facts)
    hoist(function.body)
    verify(function, "scratch")
    return function

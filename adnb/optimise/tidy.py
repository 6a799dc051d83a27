"""The scalar optimisations, in the order that they feed one another. They run before and after differentiation."""

from __future__ import annotations

from collections.abc import Callable

from adnb.analysis.aliases import Aliases
from adnb.ir.operations import Block, Function
from adnb.optimise.cancel import cancel_indices
from adnb.optimise.checks import remove_certain_checks
from adnb.optimise.dead_code import remove_dead_code
from adnb.optimise.forwarding import forward_memory
from adnb.optimise.hoist import hoist
from adnb.optimise.registers import promote_to_registers
from adnb.optimise.scratch import privatise_scratch
from adnb.optimise.simplify import simplify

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

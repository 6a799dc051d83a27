"""Chooses the types for a call from Python: the most general ones that the function can be compiled for.

An int, a bool or a length is a constant of the code only if the function needs that, as it does for an `axis`.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import count

from adnb.compiler.frontend.program import Program
from adnb.language.errors import Refusal
from adnb.language.recipes import Written
from adnb.language.types import Tuple, Type, with_parts

_MOST_TRIES = 24


def arguments_for(program: Program, function: Written, exact: tuple[Type, ...] | None) -> tuple[Type, ...] | None:
    """Without `exact`: the function's own `arguments` if they will do, else None. With it, it raises if none do."""

    def refusal(arguments: tuple[Type, ...]) -> Refusal | None:
        try:
            program.check_call(replace(function, arguments=arguments))
        except Refusal as found:
            return found
        return None

    if exact is None:
        return None if refusal(function.arguments) else function.arguments
    if found := refusal(exact):
        # The same mistakes read better without lengths that have nothing to do with them.
        plain = refusal(function.arguments) or found
        raise plain if [x.site for x in plain.findings] == [x.site for x in found.findings] else found

    def mixed(general: Container[int], numbers: Iterator[int]) -> tuple[Type, ...]:
        return tuple(_mixed(*pair, general, numbers) for pair in zip(function.arguments, exact, strict=True))

    mixed((), numbers := count())
    general: list[int] = []
    for fact in range(min(next(numbers), _MOST_TRIES)):
        general += [] if refusal(mixed([*general, fact], count())) else [fact]
    return mixed(general, count())


def _mixed(loose: Type, exact: Type, general: Container[int], numbers: Iterator[int]) -> Type:
    """Numbers each place where the two types differ, and takes the loose one at those that are `general`."""
    if isinstance(loose, Tuple) and isinstance(exact, Tuple) and len(loose.items) == len(exact.items):
        return with_parts(
            loose, [_mixed(*pair, general, numbers) for pair in zip(loose.items, exact.items, strict=True)]
        )
    return loose if loose == exact or next(numbers) in general else exact

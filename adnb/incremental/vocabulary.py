"""The words that the compiler knows, for an editor to offer. Each import is slow, so it waits until it is needed."""

from __future__ import annotations

from collections.abc import Sequence

from adnb.language.definitions import RULE_DECORATORS, TRANSFORMS


def built_in_names() -> list[str]:
    from adnb.compiler.frontend.check import builtins, library

    types = ("Array", "Callable", "Diff", "In", "Out", "float32", "float64", "int32", "int64")
    return [*builtins.names(), *library.NUMBERS, *TRANSFORMS, *RULE_DECORATORS, *types]


def stages() -> Sequence[str]:
    from adnb.compiler.driver.compiler import STAGES

    return STAGES

"""The names that the compiler knows, for tab completion. The compiler is slow to import, so that is deferred."""

from __future__ import annotations

from collections.abc import Sequence

from adnb import library
from adnb.language.definitions import RULE_DECORATORS, TRANSFORMS


def built_in_names() -> list[str]:
    from adnb.compiler.frontend.check import builtins, names

    types = ("Array", "Callable", "Diff", "In", "Out", "float32", "float64", "int32", "int64")
    return [
        *builtins.names(),
        *names.NUMBERS,
        *(name for home in names.BARE_HOMES for name in library.public_names(home)),
        *TRANSFORMS,
        *RULE_DECORATORS,
        *types,
    ]


def stages() -> Sequence[str]:
    from adnb.compiler.driver.compiler import STAGES

    return STAGES

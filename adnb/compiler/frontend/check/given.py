"""The arguments of a call, once they are checked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from adnb.compiler.frontend import tree

MANY = 10**9
"""As the most arguments that a built-in takes: any number."""


class Given(NamedTuple):
    positional: Sequence[tree.Expr]
    keywords: Mapping[str, tree.Expr] = MappingProxyType({})
    before: Sequence[tree.Statement] = ()
    """What has to run first. `calls.call` sees to that."""
    open_ended: int | None = None
    """The position of a starred array whose length is not known. It has as many items as the callee lacks."""

    def after(self, receiver: tree.Expr) -> Given:
        """The arguments of a method."""
        shifted = None if self.open_ended is None else self.open_ended + 1
        return self._replace(positional=[receiver, *self.positional], open_ended=shifted)

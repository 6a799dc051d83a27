"""What both tools need: each thread keeps a stack of the loops and calls that it is in, in `adnb_thread.scopes`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from adnb.compiler.backend.statements import Statements
from adnb.compiler.ir.operations import Call, Op, Prim, Print
from adnb.language.target import TOOLS


class ScopedStatements(Statements):
    """A tool calls its function several times, so nothing is printed."""

    def write(self) -> None:
        self.code.headers["tools.h"] = None
        super().write()

    @property
    def _tools(self) -> str:
        return f"((const adnb_tools *){self.code.bound_address((TOOLS, 0))})"

    @contextmanager
    def _scope(self, site: str) -> Iterator[None]:
        """`site` is a C expression. Deep in a recursion the last entry is shared, so it is put back afterwards."""
        code, depth, outer = self.code, self.code.unique("depth"), self.code.unique("outer")
        code.line(f"i64 {depth} = t->depth;" + f" adnb_scope {outer} = SCOPE({depth});" * self.recursive)
        code.line(f"SCOPE({depth}).site = {site}; DEPTH = {depth} + 1;")
        yield
        code.line(f"DEPTH = {depth};" + f" SCOPE({depth}) = {outer};" * self.recursive)

    def _for_tracebacks(self, op: Call, call: str) -> str:
        return call

    def _op(self, op: Op, product: Prim | None) -> None:
        if not isinstance(op, Print):
            super()._op(op, product)

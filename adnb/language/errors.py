"""The exceptions and warnings that users see."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from adnb.language.pickling import Reduction, public, reduction
from adnb.language.recipes import Cell
from adnb.language.source import Site

BUG_ADVICE = "This is a bug in adnb, not in your program. Please report it with the source."


class _Picklable(Exception):
    def __reduce__(self) -> Reduction:
        return *reduction("exception", type(self), self.args), vars(self)


def restore_exception(cls: type[Exception], args: tuple[object, ...]) -> Exception:
    return cls(*args)


@public
class CompileError(_Picklable):
    """Mistakes in a loma program. `lineno` is the line of the first."""

    def __init__(self, message: str, lineno: int | None = None) -> None:
        super().__init__(message)
        self.lineno = lineno


@public
class ToolchainError(_Picklable):
    """The C compiler is missing, or failed."""


@public
class InternalError(_Picklable):
    """A bug in adnb."""


@public
class DerivativeWarning(_Picklable, UserWarning):
    """A derivative is valid, but probably not the one that was meant."""


@dataclass(frozen=True)
class Finding:
    """A diagnostic about a place in the program. It holds no line number, so it stays valid when code moves."""

    message: str
    site: Site
    fix: str = ""
    notes: tuple[tuple[str, Site], ...] = ()
    cells: tuple[Cell, ...] = ()
    """Boxing these would mend it, which the checker goes on to try."""


class Refusal(Exception):
    """Raised by passes that see no source text. The build turns it into a `CompileError`."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(*findings)
        self.findings = tuple(findings)

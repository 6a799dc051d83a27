"""The exceptions and warnings that users see."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from adnb.language.source import Site

BUG_ADVICE = "This is a bug in adnb, not in your program. Please report it with the source."


class CompileError(Exception):
    """Mistakes in a loma program. `lineno` is the line of the first."""

    def __init__(self, message: str, lineno: int | None = None) -> None:
        super().__init__(message)
        self.lineno = lineno


class ToolchainError(Exception):
    """The C compiler is missing, or failed."""


class InternalError(Exception):
    """A bug in adnb."""


class DerivativeWarning(UserWarning):
    """A derivative is valid, but probably not the one that was meant."""


@dataclass(frozen=True)
class Finding:
    """A diagnostic about a place in the program. It holds no line number, so it stays valid when code moves."""

    message: str
    site: Site
    fix: str = ""
    notes: tuple[tuple[str, Site], ...] = ()


class Refusal(Exception):
    """Raised by passes that see no source text. The build turns it into a `CompileError`."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(*findings)
        self.findings = tuple(findings)

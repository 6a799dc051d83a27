"""What differentiation needs to know of other functions. The build provides it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Protocol

from adnb.compiler.analysis.aliases import Summary
from adnb.compiler.ir.operations import Function
from adnb.language.errors import Finding
from adnb.language.recipes import Recipe
from adnb.language.signatures import Signature
from adnb.language.source import Site

if TYPE_CHECKING:
    from adnb.compiler.autodiff.traces import Plan

Mode = Literal["rev", "fwd"]


class Library(Protocol):
    def body(self, recipe: Recipe) -> Function:
        """The function as it was written or derived. It must not be changed."""

    def inlined(self, recipe: Recipe) -> Function:
        """A copy with small callees inlined. Where the function is opaque, it is just a call of that."""

    def cleaned(self, recipe: Recipe, aliased: bool) -> Function:
        """`inlined`, and optimised as far as is safe before differentiating."""

    def result_lengths(self, recipe: Recipe) -> Function:
        """`inlined`, but it gives the lengths of its results, each traced as far back as length inference can."""

    def summary(self, recipe: Recipe) -> Summary:
        """Builds all that the function reaches, so it raises `Refusal` if any of that cannot be."""

    def signature(self, recipe: Recipe) -> Signature: ...

    def site(self, recipe: Recipe) -> Site:
        """Where the function, or the declaration of the derivative, stands."""

    def rule(self, recipe: Recipe, mode: Mode) -> Recipe | None: ...

    def linearisation(self, recipe: Recipe) -> Recipe | None:
        """The rule of a library function for both modes: see `autodiff.linearisations`."""

    def transpose(self, recipe: Recipe) -> Recipe | None:
        """For a library function that is linear in its first parameter, an array: the function that gives the adjoint
        of that, from the adjoint of the result and then the arguments. Any other float needs a `linearisation`."""

    def is_opaque(self, recipe: Recipe) -> bool:
        """Whether it is an extern or has a rule, so that its body is never differentiated."""

    def is_implicit_truncation(self, site: Site) -> bool: ...

    def note(self, plan: Plan) -> None:
        """Attaches the plan of its tape to the function that is being built, for `show`."""

    def warn(self, finding: Finding) -> None:
        """Attaches a warning to the function that is being built."""

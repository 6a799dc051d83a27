"""What the compiler is told about the machine, and what it hands back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from adnb.language.recipes import Request, Written
from adnb.language.types import Scalar

SPECIAL = "scipy.special."
"""How the name of one of SciPy's special functions starts, as a primitive and in `CallAttributes.bound`."""
TOOLS = "adnb tools"
"""The name in `CallAttributes.bound` of the runtime's `adnb_tools`."""


@dataclass(frozen=True)
class Target:
    vector_bytes: int
    """16, 32 or 64."""
    fma: bool
    vector_maths: frozenset[str]
    """The C names (`exp`, `expf`) that glibc's libmvec has at this width; empty where there is no libmvec."""


@dataclass(frozen=True)
class CallAttributes:
    """What the runtime must know of an artefact to call it."""

    writes: tuple[bool, ...]
    """For each parameter leaf, whether the call may write it, or anything that it refers to."""
    exclusive: tuple[bool, ...]
    """For each, whether it must not overlap another, since a transform writes it and treats inputs as separate."""
    recursive: bool = False
    """It may reach a recursion, so it needs a deep stack."""
    capped: bool = False
    """Its tape may outgrow the default budget. It is then stopped, and a variant that recomputes runs instead."""
    algebra: bool = False
    """It, or something that it calls, uses the service `algebra`."""
    speculative: bool = False
    """It has no guard against zero times infinity. If a result holds a NaN, the guarded variant must run instead."""
    unstretched: bool = False
    """It may raise `STRETCHED`. The stretched variant must then run instead."""
    bound: tuple[tuple[str, int], ...] = ()
    """What the loader puts the addresses of in `adnb_bound`. An array is a definition and a position in its `Value`,
    and a special function is its path and its arity."""


@dataclass(frozen=True)
class Piece:
    """A C function that is compiled and cached on its own: see compiler/backend/pieces.py."""

    symbol: str
    """It follows from the text."""
    text: str
    is_cold: bool
    """It almost never runs, so it is not worth optimising."""
    preamble: tuple[str, ...]
    """What must stand between runtime/abi.h and it. Pieces in one unit need each of these only once."""
    libraries: tuple[str, ...]
    """The C libraries to link with: `m` stands for `-lm`."""


Taker = Callable[[Piece], None]


def constants_symbol(piece: str) -> str:
    """What a piece leaves undefined, apart from the functions of C libraries."""
    return f"{piece}_k"


Constant = tuple[Scalar, bool | int | float]


@dataclass(frozen=True)
class Template:
    """A translation with holes for its numbers, and what has to hold of other numbers for it to serve them too.

    See compiler/driver/templates.py.
    """

    sources: tuple[tuple[Written, str, tuple[Constant, ...]], ...]
    """Each function that the passes started from, a hash of its IR without the numbers, and those."""
    fixed: tuple[Constant, ...]
    folds: tuple[tuple[str, Scalar, tuple[Constant, ...], Constant | None], ...]
    ties: str
    holes: tuple[Constant, ...]
    pieces: tuple[str, ...]


@dataclass(frozen=True)
class Translation:
    """What an artefact has besides its pieces, and what loading and calling it needs."""

    ties: str
    """A unit of C, to follow runtime/abi.h, that defines the pieces' constants and all that the artefact exports."""
    links: tuple[Request, ...]
    """The artefacts that it calls, in the order of its `links` table. They may lead back to it."""
    libraries: tuple[str, ...]
    """Those of its `@extern` functions."""
    attributes: CallAttributes
    template: Template

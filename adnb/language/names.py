"""loma's own names as real ones, so that a module which uses them passes a linter and a type checker.

The compiler knows each by its name. In plain Python the types and the decorators do nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Generic, NoReturn, TypeAlias, TypeVar

from adnb.language.pickling import public

_T = TypeVar("_T")
_F = TypeVar("_F", bound=Callable[..., Any])

RULES = "__adnb_rules__"
"""The attribute in which a function holds its custom rules."""

if TYPE_CHECKING:
    import numpy as np

    class _ArrayOf(np.ndarray[Any, Any], Generic[_T]):
        """Only gives the alias a use for its parameter."""

    class Diff(Generic[_T]):
        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...
        def __getitem__(self, index: Any) -> Any: ...

    Array: TypeAlias = np.ndarray[Any, Any] | _ArrayOf[_T]
    In: TypeAlias = Annotated[_T, "in"]
    Out: TypeAlias = Annotated[_T, "out"]
else:

    class _Form:
        def __class_getitem__(cls, item: object) -> object:
            return Annotated[cls, item]

    @public
    class Array(_Form):
        """`Array[float]` is a vector, and `Array[Array[float]]` a matrix."""

    @public
    class In(_Form):
        """A parameter that is a private copy, unless it is an array."""

    @public
    class Out(_Form):
        """A parameter that is shared with the caller."""

    @public
    class Diff(_Form):
        """A type with each float replaced by a pair `.val`, `.dval`."""


@public
def stop_gradient(x: _T) -> _T:
    """`x`, which derivatives treat as a constant."""
    return x


@public
def custom_rev(f: Callable[..., Any]) -> Callable[[_F], _F]:
    """Marks a function with the signature of `rev_diff(f)` as the reverse rule of `f`."""
    return _rule_for(f, "rev")


@public
def custom_fwd(f: Callable[..., Any]) -> Callable[[_F], _F]:
    """Marks a function with the signature of `fwd_diff(f)` as the forward rule of `f`."""
    return _rule_for(f, "fwd")


def _rule_for(f: Callable[..., Any], mode: str) -> Callable[[_F], _F]:
    def mark(rule: _F) -> _F:
        plain = getattr(f, "py_func", f)
        setattr(plain, RULES, getattr(plain, RULES, {}) | {mode: rule})
        return rule

    return mark


@public
def simd(f: _F) -> _F:
    """Marks a function that runs once for each `thread_id()`."""
    return f


@public
def extern(library: str = "", *, python: str = "") -> Callable[[_F], _F]:
    """Marks a function whose code is in a C library, or is the Python function with that dotted path."""
    if not isinstance(library, str):
        raise TypeError('write `@extern("m")` for a C library, or `@extern(python="module.name")`')
    return lambda f: f


def _only_compiled(name: str) -> NoReturn:
    raise RuntimeError(f"`adnb.{name}` works only in compiled code; put `@adnb.jit` on the function that calls it")


@public
def thread_id() -> int:
    """The number of this run of a `@simd` function."""
    _only_compiled("thread_id")


@public
def atomic_add(place: Any, amount: float) -> None:
    """Adds to what the threads of a `@simd` function share."""
    _only_compiled("atomic_add")


@public
def uniform(*keys: int) -> float:
    """A random number in (0, 1) that depends on the keys alone."""
    _only_compiled("uniform")


@public
def normal(*keys: int) -> float:
    """A standard normal number that depends on the keys alone."""
    _only_compiled("normal")


@public
def make__dfloat(val: float, dval: float) -> Any:
    """A `Diff[float]`."""
    _only_compiled("make__dfloat")

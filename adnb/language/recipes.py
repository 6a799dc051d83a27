"""Recipes: names for every function that can be built, whether the user wrote it or it is derived from one.

A recipe is plain data. With the definitions that it mentions it determines the function, so it serves as the callee of
a call in the IR, as a part of a cache key, and as what a handle such as `grad(loss)` remembers.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from adnb.language.types import Type, definitions_in, short_name

DEFAULT_BUDGET = 0
"""The value of `memory` that means the default budget, which is known only at run time."""
STRETCHED = "Stretched"
"""The `error` of a check that holds an assumption of `Written.unstretched`."""
Axis = tuple[int, int, int]
"""The position of a parameter, one of its leaves, and an axis of that."""
FixedLength = tuple[int, int, int, int]
"""An `Axis` and its length."""
Cell = tuple[Any, Any, Type]
"""What is boxed, as its owner and its key, and the type that it holds: see compiler/frontend/check/cells.py."""
TransformKind = Literal[
    "rev_diff", "fwd_diff", "grad", "value_and_grad", "jvp", "vjp", "jacobian", "hessian", "hvp", "vmap",
    "jacobian_columns", "jacobian_rows", "jacobian_paths", "hessian_columns", "hessian_paths",
]  # fmt: skip
COMPRESSED: dict[str, TransformKind] = {
    "jacobian_columns": "jacobian",
    "jacobian_rows": "jacobian",
    "jacobian_paths": "jacobian",
    "hessian_columns": "hessian",
    "hessian_paths": "hessian",
}
"""The kinds behind `sparse=True`, and the matrix that each multiplies: see compiler/autodiff/compression.py."""
PATH_MODULUS = 2_147_483_629
"""The prime by which `Tangent.counts_paths` reduces its counts. sparsity.c has it too."""
Tool = Literal["", "find_nan", "profile"]
Axes = int | None | tuple[Any, ...]
"""Where a value has the batch axis of a `vmap`. A container may have one for each part: in a tuple, or as
`("dict", keys, axes)`."""


@dataclass(frozen=True)
class Written:
    """A function in the source. A method is `Struct.method`, and a nested function `outer.inner@7`, by its node."""

    name: str
    arguments: tuple[Type, ...] = ()
    """The type of each argument, if it is generic. One whose annotation settles it is `UNKNOWN`. After them comes the
    closure, if there is one."""
    ragged: tuple[int, ...] = ()
    """The positions of the parameters whose type is `make_ragged` of the declared one."""
    lengths: tuple[FixedLength, ...] = ()
    """The lengths of arguments that are constants of the code, in order."""
    unstretched: bool = False
    """Its code may assume that two lengths which are broadcast together are equal, unless one is the constant 1,
    that a short slice lies within its array, and that an index is not negative. Where that is wrong, it raises
    `STRETCHED`, and the caller has to make the call again without those assumptions."""
    weak: tuple[int, ...] = ()
    """The positions of the `arguments` that are Python's floats, and so take the width of what they meet."""
    precision: int | None = None
    """That of its caller, if it is in the library."""
    cells: tuple[Cell, ...] = ()
    """Those that its callers want in the objects and dicts that it makes."""
    order: int = 1
    """How often it is to be differentiated, if it has kinks that make that matter: see compiler/autodiff/kinks.py."""


@dataclass(frozen=True)
class Transform:
    """A derivative, or a `vmap`, with a public signature: see `signatures.transformed`."""

    kind: TransformKind
    of: Recipe
    wrt: tuple[int, ...] = ()
    single: bool = True
    """`wrt` was given as one parameter, not as a tuple."""
    has_aux: bool = False
    memory: int | None = None
    """The bytes that its tape may hold before loops recompute, or `DEFAULT_BUDGET`. None builds no checkpoints."""
    in_axes: tuple[Axes, ...] = ()
    """For `vmap`, one for each parameter but the closure."""
    out_axes: Axes = 0


@dataclass(frozen=True)
class Tangent:
    """A callee in forward mode. After its parameters come the tangents of the `active` leaves, and after its results
    those of the float ones.
    """

    of: Recipe
    active: tuple[bool, ...]
    counts_paths: bool = False
    """Each partial derivative that is not zero is taken to be 1: see compiler/autodiff/path_counts.py."""


@dataclass(frozen=True)
class Half:
    """One sweep of a callee in reverse mode: see compiler/autodiff/callees.py. Each parameter leaf has a flag."""

    of: Recipe
    active: tuple[bool, ...]
    overwritten: tuple[bool, ...]
    aliased: bool
    memory: int | None
    backward: bool = False


@dataclass(frozen=True)
class Quiet:
    """A function without its `print`s, for when it is run more often than the user asked."""

    of: Recipe


@dataclass(frozen=True)
class Unbounded:
    """A callee that passes on ints which may have overflowed: see compiler/unbounded. The leaves at these
    positions each have an estimate, a float64 that comes after all the other parameters or results.
    """

    of: Recipe
    parameters: tuple[int, ...]
    results: tuple[int, ...]


Recipe = Written | Transform | Tangent | Half | Quiet | Unbounded


SomeRecipe = TypeVar("SomeRecipe", bound=Recipe)


@dataclass(frozen=True)
class Request:
    """One artefact: a function, and what its machine code may assume of the buffers that it is given."""

    recipe: Recipe
    strides: tuple[int, ...]
    """For each parameter leaf, the stride of its last axis in elements; 0 where that is unknown or there is none."""
    aliased: bool = False
    """A cell that is written through one leaf may also be reached through another, or twice through the same."""
    guarded: bool = False
    """Products in the chain rule must guard against zero times infinity: see `CallAttributes.speculative`."""
    stretched: bool = False
    """The compiler must not make it `Written.unstretched`: see `CallAttributes.unstretched`."""
    tool: Tool = ""
    """What it is instrumented for. Its callees are as well."""


def written(recipe: Recipe) -> Written:
    """The source function that a recipe starts from."""
    return recipe if isinstance(recipe, Written) else written(recipe.of)


def with_written(recipe: SomeRecipe, **changes: Any) -> SomeRecipe:
    """The recipe with some fields of its source function changed."""
    return replace(recipe, **(changes if isinstance(recipe, Written) else {"of": with_written(recipe.of, **changes)}))


def derivatives_in(recipe: Recipe) -> int:
    """How many differentiations lead to it from its source function."""
    if isinstance(recipe, Written):
        return 0
    if isinstance(recipe, Transform):
        is_second = "hessian" in recipe.kind or recipe.kind == "hvp"
        return derivatives_in(recipe.of) + (2 if is_second else recipe.kind != "vmap")
    return derivatives_in(recipe.of) + isinstance(recipe, Tangent | Half)


def remaining_order(recipe: Recipe) -> int:
    """The `order` of a function that is about to be differentiated, or 0 if it is a derivative already."""
    return 0 if derivatives_in(recipe) else written(recipe).order


def budgeted(recipe: Recipe) -> Recipe:
    """The recipe with the default budget on each transform that has none."""
    if not isinstance(recipe, Transform):
        return recipe
    return replace(recipe, of=budgeted(recipe.of), memory=recipe.memory or DEFAULT_BUDGET)


def mentions(recipe: Recipe) -> list[str]:
    """The functions and classes that a recipe names directly."""
    source = written(recipe)
    return [source.name, *(name for type in source.arguments for name in definitions_in(type))]


def artefact_name(recipe: Recipe) -> str:
    """The name in reports: `loss`, `_d_rev_loss`, `_d_fwd__d_rev_loss`."""
    match recipe:
        case Written(name):
            return short_name(name)
        case Tangent(of, counts_paths=True) | Transform("jacobian_paths" | "hessian_paths", of):
            return f"_paths_{artefact_name(of)}"
        case Tangent(of) | Transform("fwd_diff" | "jvp", of):
            return f"_d_fwd_{artefact_name(of)}"
        case Quiet(of) | Unbounded(of):
            return artefact_name(of)
        case Transform("vmap", of):
            return f"_vmap_{artefact_name(of)}"
        case Transform("hessian" | "hessian_columns" | "hvp", of):
            return f"_d_fwd__d_rev_{artefact_name(of)}"
        case Transform("jacobian" | "jacobian_columns" | "jacobian_rows", of):
            return f"_d_jac_{artefact_name(of)}"
    return f"_d_rev_{artefact_name(recipe.of)}"

"""Says what an artefact is for, in the user's terms, since many share one name such as `_d_rev_loss`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from adnb.language.batching import written_axes
from adnb.language.layout import arrays_around
from adnb.language.recipes import (
    DEFAULT_BUDGET,
    FixedLength,
    Half,
    Quiet,
    Recipe,
    Request,
    Tangent,
    Transform,
    Unbounded,
    Written,
    written,
)
from adnb.language.signatures import Signature
from adnb.language.types import DEFAULT, UNKNOWN, short_name


def label(request: Request, source_signature: Callable[[Recipe], Signature]) -> str:
    """As in `value_and_grad(loss, wrt=1), x: (?, 3), guarded`."""
    recipe, source = request.recipe, written(request.recipe)
    shapes = _shapes(source_signature(recipe), source.lengths) if source.lengths else ()
    variants = {
        "ragged": bool(source.ragged),
        "aliased": request.aliased,
        "guarded": request.guarded,
        "stretched": request.stretched,
        "recomputing": recomputes(recipe),
        f"for {request.tool}": bool(request.tool),
    }
    return ", ".join([_spelling(recipe), *shapes, *(name for name, applies in variants.items() if applies)])


def _shapes(signature: Signature, lengths: Sequence[FixedLength]) -> Iterator[str]:
    fixed = {(position, k, axis): length for position, k, axis, length in lengths}
    for position, k in dict.fromkeys(each[:2] for each in lengths):
        parameter = signature.parameters[position]
        leaf = parameter.leaves[k]
        arrays = arrays_around(parameter.type, leaf)
        shape = [str(fixed.get((position, k, axis), array.length or "?")) for axis, array in enumerate(arrays)]
        yield f"{leaf.spelled(parameter.name)}: ({', '.join(shape)}{',' * (len(shape) == 1)})"


def recomputes(recipe: Recipe) -> bool:
    """Whether it is the variant that keeps within the default memory budget."""
    return isinstance(recipe, Transform | Half) and recipe.memory == DEFAULT_BUDGET


def _spelling(recipe: Recipe) -> str:
    match recipe:
        case Written(name, arguments):
            given = [str(each).removeprefix("function ") for each in arguments[:-1] if each not in (UNKNOWN, DEFAULT)]
            return f"{short_name(name)}[{', '.join(given)}]" if given else short_name(name)
        case Quiet(of):
            return f"{_spelling(of)} without prints"
        case Unbounded(of):
            return f"{_spelling(of)} on large ints"
        case Tangent(of, active):
            return f"fwd({_spelling(of)}, {_positions(active)})"
        case Half(of, active, backward=backward):
            return f"{'back' if backward else 'rev'}({_spelling(of)}, {_positions(active)})"
    options = [_spelling(recipe.of)]
    if (wrt := recipe.wrt[0] if recipe.single and recipe.wrt else recipe.wrt) not in (0, ()):
        options.append(f"wrt={wrt}")
    if any(axes != 0 for axes in recipe.in_axes):
        options.append(f"in_axes={written_axes(recipe.in_axes)}")
    if recipe.out_axes != 0:
        options.append(f"out_axes={written_axes(recipe.out_axes)}")
    if recipe.has_aux:
        options.append("has_aux=True")
    if recipe.memory:
        options.append(f"memory={recipe.memory}")
    return f"{recipe.kind}({', '.join(options)})"


def _positions(active: tuple[bool, ...]) -> str:
    return str([position for position, flag in enumerate(active) if flag]).replace(" ", "")

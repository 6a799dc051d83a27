"""Says what an artefact is for, in the user's terms, since many share one name such as `_d_rev_loss`."""

from __future__ import annotations

from adnb.language.recipes import DEFAULT_BUDGET, Half, Quiet, Recipe, Request, Tangent, Transform, Written, written


def label(request: Request) -> str:
    """As in `value_and_grad(loss, wrt=1), guarded`."""
    recipe = request.recipe
    variants = {
        "ragged": bool(written(recipe).ragged),
        "aliased": request.aliased,
        "guarded": request.guarded,
        "recomputing": recomputes(recipe),
    }
    return ", ".join([_spelling(recipe), *(name for name, applies in variants.items() if applies)])


def recomputes(recipe: Recipe) -> bool:
    """Whether it is the variant that keeps within the default memory budget."""
    return isinstance(recipe, Transform | Half) and recipe.memory == DEFAULT_BUDGET


def _spelling(recipe: Recipe) -> str:
    match recipe:
        case Written(name, functions):
            return f"{name}[{', '.join(map(_spelling, functions))}]" if functions else name
        case Quiet(of):
            return f"{_spelling(of)} without prints"
        case Tangent(of, active):
            return f"fwd({_spelling(of)}, {_positions(active)})"
        case Half(of, active, backward=backward):
            return f"{'back' if backward else 'rev'}({_spelling(of)}, {_positions(active)})"
    arguments = [_spelling(recipe.of)]
    if (wrt := recipe.wrt[0] if recipe.single and recipe.wrt else recipe.wrt) not in (0, ()):
        arguments.append(f"wrt={wrt}")
    if recipe.has_aux:
        arguments.append("has_aux=True")
    if recipe.memory:
        arguments.append(f"memory={recipe.memory}")
    return f"{recipe.kind}({', '.join(arguments)})"


def _positions(active: tuple[bool, ...]) -> str:
    return str([position for position, flag in enumerate(active) if flag]).replace(" ", "")

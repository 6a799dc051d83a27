"""What a function takes and gives, and how each transform changes that."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from adnb.language.batching import AxesError, Placement, batch_of, written_axes
from adnb.language.layout import Buffer, Leaf, leaves, scalar_of
from adnb.language.recipes import COMPRESSED, Axes, Transform, written
from adnb.language.types import F64, I64, NONE, UNKNOWN, Array, Scalar, Tuple, Type, dual, gradient_of, has_floats

Default = bool | int | float | None
EXTRA_PARAMETERS = {"jvp": "tangent", "vjp": "cotangent", "hvp": "vector"} | dict.fromkeys(COMPRESSED, "seeds")


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Type
    mode: Literal["plain", "in", "out"] = "plain"
    default: Default = None
    origin: int | None = None
    """The position of the source function's parameter that this one is shaped like, if any."""
    adjoint_of: int | None = None
    """For the adjoint of an input of `rev_diff`: that input's position in this signature."""
    passing: Literal["either", "keyword", "rest", "options"] = "either"
    """How its argument is written. The last two are `*args` and `**kwargs`."""
    optional: bool = False
    """It has a default, which need not be a number."""
    batch_axes: tuple[tuple[int, ...], ...] = ()
    """For each leaf, the axes that `vmap`s have added to those of its `origin`. Empty if that is not known."""

    @property
    def leaves(self) -> list[Leaf]:
        return leaves(self.type, shared=self.mode == "out")


@dataclass(frozen=True)
class Signature:
    """In the IR and in C, the parameters' leaves go in, in order, and the result's come out."""

    parameters: tuple[Parameter, ...]
    result: Type | None
    simd: bool = False
    """The last parameter is the number of threads."""

    @property
    def is_generic(self) -> bool:
        """Whether it waits for the types of a call."""
        return self.result == UNKNOWN or any(p.type == UNKNOWN for p in self.parameters)

    @property
    def outputs(self) -> list[Type]:
        """The result, then the `Out` parameters."""
        result = [] if self.result is None else [self.result]
        return result + [p.type for p in self.parameters if p.mode == "out"]


class TransformError(ValueError):
    """A transform does not apply to a signature; the message says why."""


def transformed(signature: Signature, transform: Transform) -> Signature:
    """The signature of `transform`, given that of the function that it applies to."""
    if transform.kind == "vmap":
        try:
            return _batched(signature, transform)
        except AxesError as error:
            raise TransformError(str(error)) from None
    if signature.is_generic:
        return _generic(signature, transform)
    if transform.kind in COMPRESSED:
        transformed(signature, replace(transform, kind=COMPRESSED[transform.kind]))  # It applies where that one does.
        matrix = Array(Array(F64))
        return Signature(_followed_by(signature, Parameter("seeds", matrix)), Tuple((matrix, Array(I64))))
    if transform.kind == "rev_diff":
        return _reverse(signature)
    if transform.kind == "fwd_diff":
        parameters = tuple(replace(p, type=dual(p.type), default=None, batch_axes=()) for p in signature.parameters)
        return Signature(parameters, signature.result and dual(signature.result), signature.simd)

    def like_wrt(types: list[Type]) -> Type:
        return types[0] if transform.single else Tuple(tuple(types))

    inputs = [_input(signature, position, transform.kind) for position in transform.wrt]
    direction = like_wrt([p.type for p in inputs])
    gradient = gradient_of(direction)
    origin = inputs[0].origin if transform.single else None
    extra: Parameter | None = None
    result: Type
    match transform.kind:
        case "grad":
            _, auxiliary = _loss(signature, transform)
            result = Tuple((gradient, auxiliary)) if auxiliary else gradient
        case "value_and_grad":
            loss, auxiliary = _loss(signature, transform)
            result = Tuple((Tuple((loss, auxiliary)) if auxiliary else loss, gradient))
        case "jvp":
            outputs = _bundle(_outputs(signature, transform))
            extra, result = Parameter("tangent", direction, origin=origin), Tuple((outputs, outputs))
        case "vjp":
            outputs = _bundle(_outputs(signature, transform))
            extra, result = Parameter("cotangent", outputs), Tuple((outputs, gradient))
        case "hvp":
            _loss(signature, transform)
            extra, result = Parameter("vector", direction, origin=origin), gradient
        case "jacobian":
            result = _bundle([like_wrt([_block(y, p.type) for p in inputs]) for y in _outputs(signature, transform)])
        case "hessian":
            _loss(signature, transform)
            result = like_wrt([like_wrt([_block(p.type, q.type) for q in inputs]) for p in inputs])
    if extra is None:
        return Signature(signature.parameters, result)
    return Signature(_followed_by(signature, extra), result)


def _followed_by(signature: Signature, extra: Parameter) -> tuple[Parameter, ...]:
    # A parameter without a default cannot follow one with a default.
    parameters = tuple(replace(p, default=None, optional=False, passing="either") for p in signature.parameters)
    return (*parameters, replace(extra, name=_unused(extra.name, parameters)))


def _generic(signature: Signature, transform: Transform) -> Signature:
    """Only the parameters' names are known. The rest is checked for the types of each call."""
    if transform.kind in ("rev_diff", "fwd_diff"):
        name = next((p.name for p in signature.parameters if p.type == UNKNOWN), "the result")
        raise TransformError(f"{transform.kind} needs the type of `{name}`; annotate it, or use `vjp` or `jvp`")
    if transform.kind not in EXTRA_PARAMETERS:
        return Signature(signature.parameters, UNKNOWN)
    return Signature(_followed_by(signature, Parameter(EXTRA_PARAMETERS[transform.kind], UNKNOWN)), UNKNOWN)


def axes_by_parameter(signature: Signature, in_axes: Axes) -> tuple[Axes, ...]:
    """The `Transform.in_axes` for what the user gave. A tuple may stop short of the parameters that have defaults."""
    parameters, given = signature.parameters, written_axes(in_axes)
    if isinstance(given, dict):
        raise TransformError("`in_axes` needs an entry for each argument; put the dict in a tuple")
    if not isinstance(in_axes, tuple):
        return (in_axes,) * len(parameters)
    rest = next((k for k, p in enumerate(parameters) if p.passing == "rest"), None)
    axes = in_axes if rest is None or len(in_axes) <= rest else (*in_axes[:rest], in_axes[rest:])
    left = parameters[len(axes) :]
    if len(axes) > len(parameters) or any(p.passing == "either" and not p.optional and p.default is None for p in left):
        listing = ", ".join(p.name for p in parameters)
        raise TransformError(f"in_axes={given} does not fit the parameters ({listing}); give one entry for each")
    return (*axes, *[None] * len(left))


def argument_placements(signature: Signature, vmap: Transform) -> list[Placement]:
    """One for each leaf of the parameters. `signature` is that of the function that is mapped."""
    pairs = zip(signature.parameters, _with_closure(vmap), strict=True)
    return [place for p, axes in pairs for place in _batched_parameter(p, axes)[1]]


def _with_closure(vmap: Transform) -> tuple[Axes, ...]:
    *own, closure = written(vmap).arguments or (NONE,)
    return vmap.in_axes if closure == NONE else (*vmap.in_axes[: len(own)], None, *vmap.in_axes[len(own) :])


def _batched(signature: Signature, vmap: Transform) -> Signature:
    pairs = zip(signature.parameters, _with_closure(vmap), strict=True)
    parameters = tuple(_batched_parameter(*pair)[0] for pair in pairs)
    if signature.is_generic and any(axes is not None for axes in vmap.in_axes):
        return Signature(parameters, UNKNOWN)
    if all(place.axis is None for place in argument_placements(signature, vmap)):
        raise TransformError("vmap has no array to map; `in_axes` must give an axis for at least one")
    return Signature(parameters, signature.result and batch_of(signature.result, vmap.out_axes, "the result")[0])


def _batched_parameter(parameter: Parameter, axes: Axes) -> tuple[Parameter, list[Placement]]:
    if parameter.type == UNKNOWN:
        return parameter, []
    type, placements = batch_of(parameter.type, axes, f"`{parameter.name}`")
    if any(place.constant is not None for place in placements):
        raise AxesError(f"vmap cannot map `{parameter.name}`, which holds a constant; give None for that in `in_axes`")
    if parameter.mode == "out" and any(place.axis is None for place in placements):
        raise AxesError(f"every item would write the `Out` parameter `{parameter.name}`; give it an axis in `in_axes`")
    added = tuple(
        earlier if place.axis is None else (place.axis, *(axis + (axis >= place.axis) for axis in earlier))
        for place, earlier in zip(placements, parameter.batch_axes or [()] * len(placements), strict=True)
    )
    return replace(parameter, type=type, batch_axes=added), placements


def dense_rank(type: Type) -> int | None:
    """The number of axes of a scalar or a plain array. Jacobians treat any other type as a vector of its floats."""
    if isinstance(type, Array) and not type.ragged:
        inner = dense_rank(type.element)
        return None if inner is None else inner + 1
    return 0 if isinstance(type, Scalar) else None


def _reverse(signature: Signature) -> Signature:
    given = signature.parameters[:-1] if signature.simd else signature.parameters
    new: list[Parameter] = []
    for p in given:
        adjoint = Parameter(_unused(f"_d{p.name}", (*signature.parameters, *new)), p.type, "in", origin=p.origin)
        if p.mode == "out":
            new.append(adjoint)
        else:
            new.append(Parameter(p.name, p.type, "in", origin=p.origin, batch_axes=p.batch_axes))
            if p.leaves:
                new.append(replace(adjoint, mode="out", adjoint_of=len(new) - 1))
    if signature.result is not None:
        new.append(Parameter(_unused("_dreturn", tuple(new)), signature.result, "in"))
    return Signature((*new, *signature.parameters[len(given) :]), None, signature.simd)


def _unused(name: str, parameters: tuple[Parameter, ...]) -> str:
    while any(p.name == name for p in parameters):
        name += "_"
    return name


def _bundle(types: list[Type]) -> Type:
    return types[0] if len(types) == 1 else Tuple(tuple(types))


def _input(signature: Signature, position: int, kind: str) -> Parameter:
    parameter = signature.parameters[position]
    if parameter.mode == "out":
        raise TransformError(f"{kind} needs an input, but `{parameter.name}` is an `Out`; choose another with `wrt=`")
    if not has_floats(parameter.type):
        others = [p.name for p in signature.parameters if p.mode != "out" and has_floats(p.type)]
        fix = f'choose one with `wrt="{others[0]}"`' if others else "the function has none"
        raise TransformError(f"{kind} needs a float input, but `{parameter.name}` is {parameter.type}; {fix}")
    return parameter


def _outputs(signature: Signature, transform: Transform) -> list[Type]:
    if not any(map(has_floats, signature.outputs)):
        raise TransformError(f"{transform.kind} needs a float output, but the function has none{_out_hint(signature)}")
    return signature.outputs


def _out_hint(signature: Signature) -> str:
    arrays = [p for p in signature.parameters if p.mode != "out" and isinstance(p.type, Array) and has_floats(p.type)]
    return "; if it writes its answer to an array, mark that parameter `Out[...]`" if arrays else ""


def _loss(signature: Signature, transform: Transform) -> tuple[Scalar, Type | None]:
    """The float that is differentiated, and the other result under `has_aux`."""
    _outputs(signature, transform)
    match signature.result, transform.has_aux:
        case Scalar("float") as loss, False:
            return loss, None
        case Tuple((Scalar("float") as loss, auxiliary), "tuple"), True:
            return loss, auxiliary
        case result, True:
            raise TransformError(f"has_aux needs a function that returns `tuple[float, ...]`, not {result}")
    fix = "`has_aux=True`, `vjp` or `jacobian`" if isinstance(signature.result, Tuple) else "`vjp` or `jacobian`"
    raise TransformError(f"{transform.kind} needs a function that returns a float, not {signature.result}; try {fix}")


def _block(output: Type, input: Type) -> Type:
    """The array of the derivatives of each float of `output` by each float of `input`."""
    numbers = [leaf.type for leaf in leaves(Tuple((output, input)))]
    block: Type = Scalar("float", max(_float_bits(leaf) for leaf in numbers))
    for type in (output, input):
        rank = dense_rank(type)
        for _ in range(1 if rank is None else rank):
            block = Array(block)
    return block


def _float_bits(leaf: Scalar | Buffer) -> int:
    scalar = scalar_of(leaf)
    return scalar.bits if scalar.kind == "float" else 0

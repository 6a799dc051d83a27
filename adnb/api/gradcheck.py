"""`adnb.gradcheck`: compares derivatives with central finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from adnb.api.handles import Function
from adnb.api.transforms import Wrt, jacobian, jvp, require_function, vjp
from adnb.language.errors import CompileError
from adnb.language.layout import leaves, scalar_of
from adnb.language.pickling import public
from adnb.language.recipes import Transform
from adnb.language.signatures import dense_rank
from adnb.language.types import F32, Array, Scalar, Struct, Tuple, Type, has_floats, is_complex
from adnb.runtime.shapes import axes
from adnb.runtime.sparse_matrices import is_scipy_sparse, sparse_members
from adnb.runtime.structs import flatten, struct_class

Floats = NDArray[np.float64]

# Reverse mode takes a call for each output, so beyond this many it is checked on a few random sums of them.
_MOST_OUTPUTS, _RANDOM_SUMS = 256, 8
_ROUNDING_ULPS = 16


@public
def gradcheck(
    f: Callable[..., Any],
    *args: Any,
    wrt: Wrt = 0,
    step: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> bool:
    """Checks the derivatives of `f` at `args`, in each mode that `f` has. The arguments are left unchanged.

    Returns True, or raises `AssertionError` with the worst entry. `step` is relative to inputs larger than 1. The
    defaults of `step`, `rtol` and `atol` suit the narrowest float in the signature.
    """
    for parameter in wrt if isinstance(wrt, tuple | list) else [wrt]:
        _Check(*_typed(require_function(f, "gradcheck"), args, parameter), parameter).run(step, rtol, atol)
    return True


def _typed(f: Function, args: Sequence[Any], wrt: Any) -> tuple[Function, Sequence[Any]]:
    """A generic function for the types that its derivative would have, and all of its arguments."""
    f = f.with_defaults(len(args))
    if not f.resolved().signature.is_generic:
        return f, args
    derivative: Function = jacobian(f, wrt)
    return derivative.for_call(tuple(args), {}, f.spec)


class _Flat(NamedTuple):
    vector: Floats
    rebuild: Callable[[Floats], Any]


def _flat(value: Any, type: Type) -> _Flat:
    """As `flatten`, but by the declared type: ints given for floats count, and a dict's keys may be in any order."""
    match type:
        case _ if not has_floats(type):
            return _Flat(np.empty(0), lambda _: value)
        case Tuple(items):
            value = sparse_members(value, type.name) if is_scipy_sparse(value) else value
            get = value.__getitem__ if isinstance(value, dict) else partial(getattr, value)
            given = value if isinstance(value, tuple | list) else map(get, type.keys)
            return _joined([_flat(*pair) for pair in zip(given, items, strict=True)], tuple)
        case Array() | Struct() if is_complex(axes(type)[1] if isinstance(type, Array) else type):
            pairs = np.array(value, np.complex128, ndmin=1)
            return _Flat(
                pairs.ravel().view(float), lambda vector: vector.copy().view(complex).reshape(np.shape(value))[()]
            )
        case Struct(_, members):
            get = value.__getitem__ if isinstance(value, dict | np.void) else partial(getattr, value)
            return _joined([_flat(get(name), each) for name, each in members], lambda parts: struct_class(type)(*parts))
        case Array(element) if isinstance(value, list | tuple) and dense_rank(element) != 0:
            return _joined([_flat(item, element) for item in value], list)
    if dense_rank(type) is None or (isinstance(value, np.ndarray) and value.dtype.hasobject):
        vector, rebuild = flatten(value)
        return _Flat(np.array(vector, np.float64), rebuild)
    array = np.array(value, np.float64)
    shape = array.shape if dense_rank(type) else ()
    return _Flat(array.ravel(), lambda vector: vector.reshape(shape).copy()[()])


def _joined(parts: list[_Flat], make: Callable[[list[Any]], Any]) -> _Flat:
    ends = np.cumsum([len(part.vector) for part in parts], dtype=int)
    return _Flat(
        np.concatenate([np.empty(0), *(part.vector for part in parts)]),
        lambda vector: make([part.rebuild(piece) for part, piece in zip(parts, np.split(vector, ends), strict=False)]),
    )


class _Check:
    """Checks the derivatives with respect to one parameter."""

    def __init__(self, f: Function, args: Sequence[Any], wrt: Any) -> None:
        self._f, self._modes = f, _modes(f, wrt)
        recipe = next(iter(self._modes.values())).resolved().recipe
        assert isinstance(recipe, Transform)
        [self._position] = recipe.wrt
        self._signature = signature = f.resolved().signature
        bound = f.__signature__.bind(*args)
        bound.apply_defaults()
        self._args = list(bound.args)
        self._parameter = signature.parameters[self._position]
        self._input = _flat(self._args[self._position], self._parameter.type)
        self._output_type = signature.outputs[0] if len(signature.outputs) == 1 else Tuple(tuple(signature.outputs))
        self._output = self._outputs_at(self._input.vector)
        count = len(self._output.vector)
        self._weights = np.eye(count) if count <= _MOST_OUTPUTS else _random_sums(count)

    def run(self, step: float | None, rtol: float | None, atol: float | None) -> None:
        types = Tuple((self._output_type, self._parameter.type))
        narrow = any(scalar_of(leaf.type) == F32 for leaf in leaves(types))
        epsilon = float(np.finfo(np.float32 if narrow else np.float64).eps)
        # This step balances the error of the formula against that of rounding.
        steps = (epsilon ** (1 / 3) if step is None else step) * np.maximum(1, np.abs(self._input.vector))
        if not (steps.size and self._weights.size):
            return
        with np.errstate(all="ignore"):
            expected = np.stack([self._difference(k, each) for k, each in enumerate(steps)], axis=1)
            rounding = (
                _ROUNDING_ULPS * epsilon * np.outer(np.abs(self._weights) @ np.abs(self._output.vector), 1 / steps)
            )
            allowed = (rounding + epsilon ** (1 / 2) if atol is None else atol) + np.abs(expected) * (
                (1e-2 if narrow else 1e-5) if rtol is None else rtol
            )
            for mode in self._modes:
                found = self._reverse() if mode == "reverse" else self._forward()
                excess = np.where(found == expected, 0, np.nan_to_num(np.abs(found - expected) / allowed, nan=np.inf))
                if excess.max() > 1:
                    raise AssertionError(self._failure_message(mode, found, expected, excess))

    def _arguments(self, vector: Floats) -> list[Any]:
        """Copies of the arguments, since the function may write them, with `vector` as the one that is checked."""
        return [self._input.rebuild(vector) if k == self._position else deepcopy(x) for k, x in enumerate(self._args)]

    def _outputs_at(self, vector: Floats) -> _Flat:
        arguments = self._arguments(vector)
        returned = self._f(*arguments)
        outs = [x for x, p in zip(arguments, self._signature.parameters, strict=True) if p.mode == "out"]
        # An `Out` that was given as None is returned after the result.
        has_result = self._signature.result is not None
        values = iter(returned if has_result + sum(x is None for x in outs) > 1 else [returned])
        outputs = [next(values) if x is None else x for x in [None] * has_result + outs]
        return _flat(outputs[0] if len(outputs) == 1 else outputs, self._output_type)

    def _difference(self, k: int, step: float) -> Floats:
        above, below = self._input.vector.copy(), self._input.vector.copy()
        above[k] += step
        below[k] -= step
        return self._weights @ (self._outputs_at(above).vector - self._outputs_at(below).vector) / (2 * step)

    def _derivative(self, mode: str, seed: Any) -> Any:
        returned = self._modes[mode](*self._arguments(self._input.vector), seed)
        pairs = zip(self._args, self._signature.parameters, strict=True)
        return (returned[0] if any(x is None and p.mode == "out" for x, p in pairs) else returned)[1]

    def _reverse(self) -> Floats:
        gradients = (self._derivative("reverse", self._output.rebuild(row)) for row in self._weights)
        return np.stack([_flat(gradient, self._parameter.type).vector for gradient in gradients])

    def _forward(self) -> Floats:
        count = len(self._input.vector)
        tangents = (self._derivative("forward", self._input.rebuild(np.eye(1, count, k)[0])) for k in range(count))
        return np.stack([self._weights @ _flat(tangent, self._output_type).vector for tangent in tangents], axis=1)

    def _failure_message(self, mode: str, found: Floats, expected: Floats, excess: Floats) -> str:
        row, column = np.unravel_index(excess.argmax(), excess.shape)
        example = self._input.rebuild(self._input.vector)
        entry = self._parameter.name
        if isinstance(example, np.ndarray) and example.dtype.kind == "f":
            entry += f"[{', '.join(map(str, np.unravel_index(column, example.shape)))}]"
        elif len(self._input.vector) > 1:
            entry = f"flatten({entry})[0][{column}]"
        count = len(self._output.vector)
        output = "the output" if count == 1 else f"output {row}" if count <= _MOST_OUTPUTS else "a sum of the outputs"
        return (
            f"gradcheck of {self._f.__name__}: {np.count_nonzero(excess > 1)} of {excess.size} entries differ. "
            f"The worst is the derivative of {output} by {entry}: {mode} mode gives {found[row, column]:.10g}, "
            f"and finite differences give {expected[row, column]:.10g}{self._advice(mode, found)}"
        )

    def _advice(self, mode: str, found: Floats) -> str:
        name = self._f.__name__
        wrt = f", {self._parameter.name!r}" * bool(self._position)
        if not np.isfinite(self._output.vector).all():
            call = f"{name}, *args"
        elif np.isfinite(found).all():
            return ""
        elif mode == "forward":
            call = f"adnb.jvp({name}{wrt}), *args, tangent"
        elif isinstance(self._signature.result, Scalar) and len(self._signature.outputs) == 1:
            call = f"adnb.grad({name}{wrt}), *args"
        else:
            call = f"adnb.vjp({name}{wrt}), *args, cotangent"
        return f". To see where a NaN or an infinity is made, call adnb.find_nan({call})"


def _modes(f: Function, wrt: int | str) -> dict[str, Function]:
    """The transform for each mode that `f` supports. A custom rule for one mode alone rules out the other."""
    modes, refusals = {}, []
    for mode, transform in (("reverse", vjp), ("forward", jvp)):
        try:
            modes[mode] = transform(f, wrt)
        except CompileError as refusal:
            refusals.append(refusal)
    if not modes:
        raise refusals[0]
    return modes


def _random_sums(count: int) -> Floats:
    return np.random.default_rng(0).standard_normal((_RANDOM_SUMS, count))

"""A flat function as a primitive of JAX's. Each rule binds the same primitive to a derivative.

`custom_vjp` would rule out forward mode, and `custom_jvp` on a callback cannot be transposed. The parameters are:

    flat, depth   as for `FlatFunction.run`
    shapes        those of the results, without the batch; None if they have to be inferred
    known         the scalar inputs that are not traced, for inferring them
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from adnb.api.handles import Function
from adnb.interop.flat import Derivative, FlatFunction, Port, Shape, batch_shape, item_shapes
from adnb.interop.shapes import ADVICE, fixed_shapes, output_shapes
from adnb.interop.subnormals import default_float_environment
from adnb.interop.wrapper import Wrapper
from adnb.language.pickling import Reduction, reduction
from adnb.runtime.coercion import assign, out_of_range
from adnb.runtime.shapes import AnyArray

loma = Primitive("loma")
loma.multiple_results = True


def _dtype(port: Port) -> Any:
    """The dtype that JAX uses for a port: at most 32 bits wide, unless `jax_enable_x64` is set."""
    return jax.dtypes.canonicalize_dtype(port.dtype)


def _assign(target: AnyArray, values: AnyArray, name: str) -> None:
    if (number := out_of_range(values, target.dtype)) is not None:
        raise OverflowError(f"{name} holds {number}, which JAX cannot; set `jax_enable_x64`")
    assign(target, values)


def _converted(array: AnyArray, port: Port) -> AnyArray:
    if array.dtype == (dtype := _dtype(port)):
        return array
    _assign(converted := np.empty(array.shape, dtype), array, f"`{port.name}`")
    return converted


def _describe(*operands: Any, flat: FlatFunction, depth: int, shapes: Sequence[Shape] | None, known: Any) -> list[Any]:
    outputs = zip(output_shapes(flat, operands, depth, shapes, known), flat.outputs, strict=True)
    return [jax.core.ShapedArray(shape, _dtype(port)) for shape, port in outputs]


def _trace(*operands: Any, flat: FlatFunction, **rest: Any) -> list[Any]:
    """The abstract evaluation rule, which JAX calls when it records the primitive in a jaxpr."""
    # `jit`, `scan` and `checkpoint` cache their jaxprs, which a redefinition makes unusable. Only a new trace picks up
    # the new definition, and JAX cannot drop just the entries that hold one primitive. A derivative is cached only
    # beside its original, so an eager `jax.grad` need not cost the user those caches.
    if not isinstance(flat, Derivative):
        for handle in flat.pin.handles:
            handle.on_redefinition.add(jax.clear_caches)
    return _describe(*operands, flat=flat, **rest)


def _run_now(*operands: Any, flat: FlatFunction, depth: int, **rest: Any) -> Any:
    if depth and 0 in batch_shape(operands, depth):
        return [jnp.zeros(each.shape, each.dtype) for each in _describe(*operands, flat=flat, depth=depth, **rest)]
    outputs = zip(flat.run(operands, depth), flat.outputs, strict=True)
    return [jax.device_put(_converted(output, port)) for output, port in outputs]


def _stage(*operands: Any, flat: FlatFunction, depth: int, **rest: Any) -> Any:
    """The lowering rule. It uses `buffer_callback`, because `pure_callback` would copy each operand first."""
    # Build now, so that an error is an ordinary exception. JAX wraps those that a callback raises.
    flat.build_for_batch([np.shape(operand) for operand in operands], depth)

    def callback(_: object, buffers: Sequence[Any], *inputs: Any) -> None:
        targets = [np.asarray(buffer) for buffer in buffers]
        if 0 in targets[0].shape[:depth]:
            return
        with default_float_environment():
            outputs = flat.run(inputs, depth)
        for output, target, port in zip(outputs, targets, flat.outputs, strict=True):
            if output.shape != target.shape:
                shapes = f"has shape {output.shape[depth:]}, but was traced with {target.shape[depth:]}"
                raise ValueError(f"{flat.name}(): {port.name} {shapes}; {ADVICE}")
            _assign(target, output, port.name)

    return buffer_callback(callback, _describe(*operands, flat=flat, depth=depth, **rest))(*operands)


def _bind_derivative(
    derivative: Derivative, depth: int, primals: Sequence[Any], outputs: Sequence[Any], seeds: Any
) -> Any:
    """Applies a derivative to `seeds`. Only the shapes of `outputs` are used, as those of the original's outputs."""
    shapes = derivative.result_shapes(item_shapes(primals, depth), item_shapes(outputs, depth))
    return loma.bind(*primals, *seeds, flat=derivative, depth=depth, shapes=shapes, known=())[derivative.derivatives]


def _or_zeros(seed: Any, like: Any, port: Port) -> Any:
    return seed if port.is_float and type(seed) is not ad.Zero else jnp.zeros(np.shape(like), _dtype(port))


def _differentiate(primals: Any, tangents: Any, *, flat: FlatFunction, depth: int, **rest: Any) -> tuple[Any, Any]:
    outputs = loma.bind(*primals, flat=flat, depth=depth, **rest)
    zeros = [ad.Zero(jax.typeof(output).to_tangent_aval()) for output in outputs]
    active = tuple(type(x) is not ad.Zero and port.is_float for x, port in zip(tangents, flat.inputs, strict=True))
    if not flat.varies(active):
        return outputs, zeros
    derivative = flat.derivative("jvp", active)
    seeds = [_or_zeros(tangents[k], primals[k], flat.inputs[k]) for k in derivative.chosen]
    derivatives = _bind_derivative(derivative, depth, primals, outputs, seeds)
    return outputs, [
        x if port.is_float else zero for x, zero, port in zip(derivatives, zeros, flat.outputs, strict=True)
    ]


def _transpose(cotangents: Any, *operands: Any, flat: FlatFunction, depth: int, shapes: Any, **_: Any) -> list[Any]:
    """The transpose rule. A `jvp` is linear in its tangents, and its transpose is the `vjp`."""
    if not isinstance(flat, Derivative) or flat.mode != "jvp":
        raise NotImplementedError(f"`{flat.name}` is not known to be linear, so it cannot be transposed")
    original, count = flat.of, len(flat.of.inputs)
    primals, tangents = operands[:count], operands[count:]
    derivative = original.derivative("vjp", tuple(k in flat.chosen for k in range(count)))
    seeds = [
        _or_zeros(seed, seed.aval if type(seed) is ad.Zero else seed, port)
        for seed, port in zip(cotangents[flat.derivatives], original.outputs, strict=True)
    ]
    gradients = zip(_bind_derivative(derivative, depth, primals, seeds, seeds), tangents, strict=True)
    return [None] * count + [
        _summed(x, like.aval.shape) if ad.is_undefined_primal(like) else None for x, like in gradients
    ]


def _summed(gradient: Any, shape: Shape) -> Any:
    """Sums a gradient over the batch axes along which its input was broadcast."""
    axes = tuple(axis for axis, length in enumerate(shape) if length != gradient.shape[axis])
    return gradient.sum(axes, keepdims=True) if axes else gradient


def _batch(operands: Any, axes: Any, *, depth: int, **rest: Any) -> tuple[Any, list[int]]:
    moved = (
        jnp.expand_dims(x, 0) if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in zip(operands, axes, strict=True)
    )
    outputs = loma.bind(*moved, depth=depth + 1, **rest)
    return outputs, [0] * len(outputs)


loma.def_impl(_run_now)
loma.def_abstract_eval(_trace)
mlir.register_lowering(loma, mlir.lower_fun(_stage), platform="cpu", cacheable=False)
ad.primitive_jvps[loma] = _differentiate
ad.primitive_transposes[loma] = _transpose
batching.primitive_batchers[loma] = _batch


class JaxWrapper(Wrapper):
    _registered = set()

    def __init__(self, function: Function, memory: int | None, result_like: Callable[..., Any] | None) -> None:
        super().__init__(function, memory)
        self._result_like = result_like

    def __reduce__(self) -> Reduction:
        return reduction("jax", self._function, self._memory, self._result_like)

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, jax.Array)

    def kind(self, tensor: Any) -> str:
        return _kind(tensor.dtype)

    def operand(self, value: Any, port: Port) -> Any:
        if isinstance(value, np.ndarray):
            return _converted(value, port)
        # Ints keep their width, so that one that does not fit is refused, not wrapped around.
        return value.astype(_dtype(port)) if port.is_float and value.dtype != _dtype(port) else value

    def stack(self, operands: Sequence[Any]) -> Any:
        return jnp.stack(operands)

    def register(self, cls: type, names: list[str]) -> None:
        jax.tree_util.register_dataclass(cls, names, [])

    def apply(self, flat: FlatFunction, operands: list[Any], arguments: Sequence[Any]) -> Any:
        shapes, known = fixed_shapes(flat), tuple[Any, ...]()
        if shapes is None and self._result_like and flat.signature.result:
            model = self.split(self._result_like(*arguments), flat.signature.result, "result_like")
            shapes = tuple(leaf.shape for leaf in model)
        elif shapes is None:
            known = tuple(None if x.ndim or isinstance(x, jax.core.Tracer) else x.item() for x in operands)
        return loma.bind(*operands, flat=flat, depth=0, shapes=shapes, known=known)

    def cast_like(self, output: Any, tensors: list[Any]) -> Any:
        dtypes = {tensor.dtype for tensor in tensors if not tensor.weak_type}
        return output if dtypes <= {output.dtype} else output.astype(jnp.result_type(*dtypes))


@lru_cache
def _kind(dtype: Any) -> str:
    if jnp.issubdtype(dtype, jnp.floating):
        return "float"
    return "int" if jnp.issubdtype(dtype, jnp.integer) or dtype == np.bool_ else "other"

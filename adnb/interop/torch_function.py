"""A flat function as an operation of PyTorch's. Each rule applies the same operation to a derivative."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import register_pytree_node

from adnb.interop.flat import FlatFunction, Port, batch_shape
from adnb.interop.shapes import fixed_shapes, output_shapes
from adnb.interop.wrapper import Wrapper
from adnb.language.pickling import Reduction, reduction
from adnb.language.types import BOOL, F32, F64, I32, I64

_DTYPES = {F32: torch.float32, F64: torch.float64, I32: torch.int32, I64: torch.int64, BOOL: torch.bool}


class Loma(torch.autograd.Function):  # type: ignore[misc]
    """`apply(flat, depth, *tensors)` calls `FlatFunction.run`. The class's name shows in a tensor's `grad_fn`."""

    @staticmethod
    def forward(*given: Any) -> tuple[Any, ...]:
        flat, depth, *tensors = given
        arrays = [tensor.resolve_neg().numpy() for tensor in tensors]
        if depth and 0 in batch_shape(arrays, depth):
            shapes = output_shapes(flat, arrays, depth, fixed_shapes(flat), (None,) * len(arrays))
            return tuple(_or_zeros(None, shape, port) for shape, port in zip(shapes, flat.outputs, strict=True))
        return tuple(map(torch.from_numpy, flat.run(arrays, depth)))

    @staticmethod
    def setup_context(context: Any, given: tuple[Any, ...], outputs: tuple[Any, ...]) -> None:
        context.flat, context.depth, *tensors = given
        context.shapes = [output.shape for output in outputs]
        context.save_for_backward(*tensors)
        context.save_for_forward(*tensors)
        # So that an input with no tangent can be told from one whose tangent is zero.
        context.set_materialize_grads(False)

    @staticmethod
    def backward(context: Any, *cotangents: Any) -> tuple[Any, ...]:
        flat, tensors, needed = context.flat, context.saved_tensors, context.needs_input_grad[2:]
        derivative = flat.derivative("vjp", needed)
        seeds = map(_or_zeros, cotangents, context.shapes, flat.outputs)
        derivatives = Loma.apply(derivative, context.depth, *tensors, *seeds)[derivative.derivatives]
        gradients = {
            k: x.sum_to_size(tensors[k].shape) for k, x in zip(derivative.chosen, derivatives, strict=True) if needed[k]
        }
        return None, None, *map(gradients.get, range(len(tensors)))

    @staticmethod
    def jvp(context: Any, _flat: None, _depth: None, *tangents: Any) -> tuple[Any, ...]:
        flat, tensors = context.flat, context.saved_tensors
        active = tuple(x is not None and port.is_float for x, port in zip(tangents, flat.inputs, strict=True))
        if not flat.varies(active):
            return (None,) * len(flat.outputs)
        derivative = flat.derivative("jvp", active)
        seeds = (
            _or_zeros(tangents[k] if active[k] else None, tensors[k].shape, flat.inputs[k]) for k in derivative.chosen
        )
        derivatives = Loma.apply(derivative, context.depth, *tensors, *seeds)[derivative.derivatives]
        return tuple(slope if port.is_float else None for slope, port in zip(derivatives, flat.outputs, strict=True))

    @staticmethod
    def vmap(_: Any, axes: tuple[Any, ...], flat: FlatFunction, depth: int, *tensors: Any) -> tuple[Any, Any]:
        moved = (x[None] if axis is None else x.movedim(axis, 0) for x, axis in zip(tensors, axes[2:], strict=True))
        return Loma.apply(flat, depth + 1, *moved), (0,) * len(flat.outputs)


# `apply` inspects this signature on every call, which would double the call's overhead unless it is precomputed.
Loma.forward.__signature__ = inspect.signature(Loma.forward)  # type: ignore[attr-defined]


def _or_zeros(seed: Any, shape: Sequence[int], port: Port) -> Any:
    return torch.zeros(shape, dtype=_DTYPES[port.scalar]) if seed is None else seed


class TorchWrapper(Wrapper):
    _registered = set()

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        # `torch.compile` would try to trace all of adnb.
        call = torch.compiler.disable(Wrapper.__call__) if torch.compiler.is_compiling() else Wrapper.__call__
        return call(self, *arguments, **keywords)

    def __reduce__(self) -> Reduction:
        return reduction("torch", self._function, self._memory)

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, torch.Tensor)

    def kind(self, tensor: Any) -> str:
        dtype = tensor.dtype
        return "float" if dtype.is_floating_point else "complex" if dtype.is_complex else "int"

    def operand(self, value: Any, port: Port) -> Any:
        if isinstance(value, np.ndarray):
            # A copy, since autograd would not notice a change to the original before the backward pass.
            return torch.from_numpy(np.array(value, port.dtype, order="C"))
        # Ints keep their width, so that one that does not fit is refused, not wrapped around.
        wanted = _DTYPES[port.scalar]
        return value.to(wanted) if port.is_float and value.dtype != wanted else value

    def stack(self, operands: Sequence[Any]) -> Any:
        return torch.stack(operands)

    def register(self, cls: type, names: list[str]) -> None:
        register_pytree_node(cls, lambda x: ([getattr(x, name) for name in names], None), lambda parts, _: cls(*parts))

    def apply(self, flat: FlatFunction, operands: list[Any], arguments: Sequence[Any]) -> Any:
        return Loma.apply(flat, 0, *operands)

    def cast_like(self, output: Any, tensors: list[Any]) -> Any:
        dtype = reduce(torch.promote_types, {tensor.dtype for tensor in tensors} or [output.dtype])
        return output if dtype == output.dtype else output.to(dtype)

"""A loma function as a pure function from a list of arrays to a list of arrays, one for each leaf.

The inputs are the leaves of all parameters, where an `Out` gives what it starts as. The outputs are those of the result
and then of the `Out` parameters. A derivative has this form again, so a library that can differentiate a flat function
once can do so to any order.
"""

from __future__ import annotations

import math
import operator
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import product, repeat
from typing import Any, Literal, NamedTuple

import numpy as np

from adnb.api.handles import Function
from adnb.api.transforms import jvp, vjp, vmap
from adnb.language import types
from adnb.language.errors import DerivativeWarning
from adnb.language.layout import Leaf, arrays_around, leaves, scalar_of
from adnb.language.recipes import Transform, Written
from adnb.language.signatures import Signature, TransformError, dense_rank, transformed
from adnb.language.types import Scalar, Type
from adnb.runtime.coercion import out_of_range
from adnb.runtime.results import assemble
from adnb.runtime.shapes import AnyArray, DType, dtype_of, has_objects

Shape = tuple[int, ...]
Mode = Literal["jvp", "vjp"]


class Port(NamedTuple):
    """One input or output."""

    name: str
    scalar: Scalar
    dtype: DType
    lengths: tuple[int | None, ...]
    is_float: bool
    parameter: int | None
    """Its position in the signature. None for a part of the result."""
    is_out: bool


def ports(type: Type, name: str, parameter: int | None = None, is_out: bool = False) -> list[Port]:
    found = []
    for leaf in leaves(type):
        scalar, lengths = scalar_of(leaf.type), tuple(array.length for array in arrays_around(type, leaf))
        is_float = scalar.kind == "float"
        found.append(Port(leaf.spelled(name), scalar, dtype_of(scalar), lengths, is_float, parameter, is_out))
    return found


class Pin:
    """The current definitions of a function and of the functions that are passed to it.

    A library records a call and runs its derivative later. The pin detects a redefinition in between, which would
    otherwise give the derivative of another function than the one that ran.
    """

    def __init__(self, handles: Sequence[Function]) -> None:
        self.handles = handles
        self._versions = [handle.version for handle in handles]

    def is_current(self) -> bool:
        return self._versions == [handle.version for handle in self.handles]

    def check(self) -> None:
        if not self.is_current():
            name = self.handles[0].__name__
            raise RuntimeError(f"`{name}` has been redefined since the forward pass was run or traced; do that again")


class FlatFunction:
    """It stands for one definition, as do its derivatives. After a redefinition they raise instead of running."""

    def __init__(
        self, name: str, signature: Signature, find: Callable[[], Function], memory: int | None, pin: Pin
    ) -> None:
        self.name, self.signature, self.memory, self.pin = name, signature, memory, pin
        self._find = find
        passed = [p for p in signature.parameters if not isinstance(p.type, types.Callable)]
        self._compound_types = [p.type if dense_rank(p.type) is None else None for p in passed]
        self._routes = [(0, *leaf.path) for leaf in leaves(signature.result)] if signature.result else []
        self._routes += [(1 + k, *leaf.path) for k, p in enumerate(passed) if p.mode == "out" for leaf in p.leaves]
        """From `(result, *arguments)` to each output."""
        self.inputs = [
            port for k, p in enumerate(signature.parameters) for port in ports(p.type, p.name, k, p.mode == "out")
        ]
        self.results = [] if signature.result is None else ports(signature.result, "the result")
        self.outputs = self.results + [port for port in self.inputs if port.is_out]
        self._derivatives: dict[tuple[Mode, tuple[bool, ...]], Derivative] = {}
        self._batched: dict[tuple[int | None, ...], FlatFunction | None] = {}
        self._function: Function | None = None
        self._preparations: list[Callable[[AnyArray], Any]] | None = None

    def __repr__(self) -> str:
        return self.name

    @property
    def function(self) -> Function:
        self.pin.check()
        # Derived on first use: JAX traces a `jvp` on its way to reverse mode but never runs it, and a function with
        # only a reverse rule has no `jvp`.
        self._function = self._function or self._find()
        return self._function

    def varies(self, active: Sequence[bool]) -> bool:
        return any(active) and any(port.is_float for port in self.outputs)

    def derivative(self, mode: Mode, active: tuple[bool, ...]) -> Derivative:
        """The derivative with respect to each parameter that has an `active` input."""
        if (mode, active) not in self._derivatives:
            chosen = [port for port, is_active in zip(self.inputs, active, strict=True) if is_active]
            if outs := [port.name for port in chosen if port.is_out]:
                raise TypeError(
                    f"{self.name}(): there is no derivative by `{outs[0]}`, which is an `Out`; pass it a constant, "
                    "such as zeros, and any input that it should start from as another parameter"
                )
            wrt = tuple(sorted({port.parameter for port in chosen if port.parameter is not None}))
            self._derivatives[mode, active] = Derivative(self, mode, wrt)
        return self._derivatives[mode, active]

    def batched(self, in_axes: tuple[int | None, ...]) -> FlatFunction | None:
        """Its `vmap`, if that has the same inputs and outputs, each with one more axis where it is mapped."""
        if in_axes not in self._batched:
            self._batched[in_axes] = None
            with suppress(TransformError):
                signature = transformed(self.signature, Transform("vmap", Written(self.name), in_axes=in_axes))
                if _is_dense(signature) and len(_result_leaves(signature)) == len(self.results):
                    self._batched[in_axes] = FlatFunction(
                        self.name, signature, lambda: self._map(in_axes), self.memory, self.pin
                    )
        return self._batched[in_axes]

    def _map(self, in_axes: tuple[int | None, ...]) -> Function:
        original = self.function
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DerivativeWarning)  # The original has given them.
            return vmap(original, in_axes)

    def _over_batch(self, shapes: Sequence[Shape], depth: int) -> tuple[FlatFunction | None, list[Shape], list[Shape]]:
        """A `vmap` for each batch axis. With it come the shape to broadcast each input to, and then the shape to pass.

        A parameter that is the same for all items along an axis is passed whole. Each item has its own `Out`s.
        """
        batch = np.broadcast_shapes(*(shape[:depth] for shape in shapes))
        flat: FlatFunction | None = self
        broadcast, passed = [shape[depth:] for shape in shapes], [shape[depth:] for shape in shapes]
        for axis in reversed(range(depth)):
            pairs = zip(self.inputs, shapes, strict=True)
            mapped = {port.parameter for port, shape in pairs if port.is_out or shape[axis] == batch[axis]}
            flat = flat and flat.batched(
                tuple(0 if k in mapped else None for k in range(len(self.signature.parameters)))
            )
            for k, port in enumerate(self.inputs):
                length = (batch[axis],) * (port.parameter in mapped)
                broadcast[k], passed[k] = (length or (1,)) + broadcast[k], length + passed[k]
        return flat, broadcast, passed

    def build_for_batch(self, shapes: Sequence[Shape], depth: int) -> None:
        """Builds what `run` needs for inputs of these shapes."""
        batched, _, passed = self._over_batch(shapes, depth)
        if batched:
            batched.build(passed)
        else:
            self.build([shape[depth:] for shape in shapes])

    def build(self, shapes: Sequence[Shape]) -> list[Callable[[AnyArray], Any]]:
        """Builds the function for inputs of these shapes. Returns, for each, what turns an array into its leaf."""
        written = self.function.written_leaves(shapes)
        self._preparations = [_preparation(*each) for each in zip(self.inputs, written, strict=True)]
        return self._preparations

    def run(self, arrays: Sequence[AnyArray], depth: int = 0) -> list[AnyArray]:
        """Calls the function, and returns new arrays. The first `depth` axes of each input are batch axes.

        An input's batch axes broadcast. The batch must not be empty, since only a call tells the outputs' shapes.
        """
        arrays = [self._converted(np.asarray(array), port) for array, port in zip(arrays, self.inputs, strict=True)]
        self.pin.check()
        if not depth:
            preparations = self._preparations or self.build(item_shapes(arrays, 0))
            return _separate(self._call(map(operator.call, preparations, arrays)), self.outputs, arrays)
        batched, broadcast, passed = self._over_batch([array.shape for array in arrays], depth)
        if batched is None:
            return self._run_each(arrays, depth)
        triples = zip(arrays, broadcast, passed, strict=True)
        return batched.run(
            [(x if x.shape == to else np.broadcast_to(x, to)).reshape(shape) for x, to, shape in triples]
        )

    def _run_each(self, arrays: Sequence[AnyArray], depth: int) -> list[AnyArray]:
        """Makes a call for each item, where the leaves of a `vmap` would not be this function's with more axes."""
        preparations = self._preparations or self.build(item_shapes(arrays, depth))
        batch = batch_shape(arrays, depth)
        columns = (_items(array, prepare, batch) for array, prepare in zip(arrays, preparations, strict=True))
        rows = [self._call(parts) for parts in zip(*columns, strict=True)]
        stacks = []
        for column, port in zip(zip(*rows, strict=True), self.outputs, strict=True):
            if port.lengths and len(shapes := {output.shape for output in column}) > 1:
                raise ValueError(
                    f"{self.name}(): {port.name} has shapes {min(shapes)} to {max(shapes)} within one batch"
                )
            stacks.append(np.array(column, port.dtype).reshape(batch + np.shape(column[0])))
        return stacks

    def _converted(self, array: AnyArray, port: Port) -> AnyArray:
        if array.dtype == port.dtype:
            return array
        if (number := out_of_range(array, port.dtype)) is not None:
            raise ValueError(f"{self.name}(): `{port.name}` wants {port.scalar}, but got {number}, which does not fit")
        return array.astype(port.dtype)

    def _call(self, parts: Iterable[Any]) -> list[Any]:
        remaining = iter(parts)
        arguments = [next(remaining) if type is None else assemble(type, remaining) for type in self._compound_types]
        values = self.function(*arguments), *arguments
        return [reduce(_part, route, values) for route in self._routes]


class Derivative(FlatFunction):
    """After the original's inputs, it takes *seeds*: tangents of the `chosen` inputs, or cotangents of all outputs."""

    def __init__(self, of: FlatFunction, mode: Mode, wrt: tuple[int, ...]) -> None:
        self.of, self.mode, self._wrt = of, mode, wrt
        self.chosen = [k for k, port in enumerate(of.inputs) if port.parameter in wrt]
        signature = transformed(of.signature, Transform(mode, Written(of.name), wrt, single=False))
        super().__init__(f"{mode}({of.name})", signature, self._derive, of.memory, of.pin)
        count = len(of.outputs)
        self.derivatives = slice(count, count + (count if mode == "jvp" else len(self.chosen)))
        """Where the derivatives are among its outputs: of all the original's outputs, or by the `chosen` inputs."""

    def run(self, arrays: Sequence[AnyArray], depth: int = 0) -> list[AnyArray]:
        outputs = super().run(arrays, depth)
        # Another thread may have redefined the function between the last check and the call.
        self.pin.check()
        return outputs

    def _derive(self) -> Function:
        transform = jvp if self.mode == "jvp" else partial(vjp, memory=self.memory)
        original = self.of.function
        with warnings.catch_warnings():
            # The first derivative has already warned about the user's code, and it is normal for a higher one to be
            # zero.
            if isinstance(self.of, Derivative):
                warnings.simplefilter("ignore", DerivativeWarning)
            return transform(original, self._wrt)

    def result_shapes(self, inputs: Sequence[Shape], outputs: Sequence[Shape]) -> tuple[Shape, ...]:
        """The shapes of this derivative's results, given those of the original's inputs and outputs."""
        return (*outputs, *(outputs if self.mode == "jvp" else (inputs[k] for k in self.chosen)))


def _result_leaves(signature: Signature) -> list[Leaf]:
    return leaves(signature.result) if signature.result else []


def _is_dense(signature: Signature) -> bool:
    every = [*signature.outputs, *(p.type for p in signature.parameters)]
    has_lists = any(isinstance(each, types.Array) and each.is_list for type in every for each in types.within(type))
    return not has_lists and not any(map(has_objects, every))


def batch_shape(arrays: Sequence[Any], depth: int) -> Shape:
    return np.broadcast_shapes(*(np.shape(array)[:depth] for array in arrays))


def item_shapes(arrays: Sequence[Any], depth: int) -> tuple[Shape, ...]:
    return tuple(np.shape(array)[depth:] for array in arrays)


def _preparation(port: Port, changes: bool) -> Callable[[AnyArray], Any]:
    if port.is_out or changes:
        return np.ndarray.copy
    if port.lengths:
        return np.ascontiguousarray
    return np.ndarray.item


def _items(array: AnyArray, prepare: Callable[[AnyArray], Any], batch: Shape) -> Iterable[Any]:
    """An input's leaf for each call of a batch."""
    depth, count = len(batch), math.prod(batch)
    if math.prod(array.shape[:depth]) == 1 and prepare is not np.ndarray.copy:
        return repeat(prepare(array.reshape(array.shape[depth:])), count)
    whole: Any = np.broadcast_to(array, batch + array.shape[depth:])
    return (prepare(whole[(*index, ...)]) for index in product(*map(range, batch)))


def _part(value: Any, key: str | int) -> Any:
    if isinstance(value, np.ndarray):
        return value[str(key)]
    if isinstance(key, int) and not isinstance(value, tuple | list):  # A dict or an object, which keeps its order.
        return list((value if isinstance(value, dict) else vars(value)).values())[key]
    return getattr(value, key) if isinstance(key, str) else value[key]


def _separate(found: list[Any], outputs: list[Port], inputs: list[AnyArray]) -> list[AnyArray]:
    """Copies each output that aliases an input or another output, since PyTorch and JAX assume that none does."""
    separate: list[AnyArray] = []
    for output, port in zip(found, outputs, strict=True):
        linked = port.lengths and any(np.may_share_memory(output, other) for other in (*inputs, *separate))
        separate.append(np.array(output, port.dtype, order="C", copy=True if linked else None))
    return separate

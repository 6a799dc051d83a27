"""What `to_torch` and `to_jax` return. A *tensor* here is an array of either library.

Arguments are taken apart by the library's own operations, so that derivatives find their way back to them.
"""

from __future__ import annotations

import inspect
from abc import ABCMeta, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from adnb.api.handles import Function
from adnb.api.transforms import memory_bytes
from adnb.interop.flat import FlatFunction, Pin, Port, ports
from adnb.language.layout import Buffer, leaves, members
from adnb.language.signatures import Parameter, Signature
from adnb.language.types import Array, Callable, Scalar, Static, Struct, Tuple, Type, is_complex, parts, within
from adnb.runtime.coercion import ArgumentError, as_array, check_fit, converts, description, mismatch, rank_advice
from adnb.runtime.default_outputs import is_returned
from adnb.runtime.results import maker
from adnb.runtime.shapes import AnyArray, axes
from adnb.runtime.structs import struct_class
from adnb.runtime.views import plain_fields


# Not a subclass of `ABC`: api/pickle_format_1.py assigns this class to plain objects, which needs `object` as the base.
class Wrapper(metaclass=ABCMeta):
    _registered: ClassVar[set[type]]
    """The struct classes that the library can take apart."""

    def __init__(self, function: Function, memory: int | None) -> None:
        self._function, self._memory = function, memory_bytes(memory)
        self.__name__ = self.__qualname__ = function.__name__
        self.__doc__ = function.__doc__
        self._prepared: dict[Function, FlatFunction] = {}

    def validated(self) -> Self:
        """Raises if the function cannot be wrapped. Unpickling skips this, so that it never fails on one function."""
        if not self._function.resolved().signature.is_generic:
            self._prepare()
        return self

    @abstractmethod
    def is_tensor(self, value: object) -> bool: ...

    @abstractmethod
    def kind(self, tensor: Any) -> str:
        """`float`; `int`, which bools count as; or anything else."""

    @abstractmethod
    def operand(self, value: Any, port: Port) -> Any:
        """A tensor or a NumPy array, as `apply` wants it."""

    @abstractmethod
    def stack(self, operands: Sequence[Any]) -> Any: ...

    @abstractmethod
    def register(self, cls: type, names: list[str]) -> None:
        """Makes a struct's class a node of the library's trees."""

    @abstractmethod
    def apply(self, flat: FlatFunction, operands: list[Any], arguments: Sequence[Any]) -> Sequence[Any]: ...

    @abstractmethod
    def cast_like(self, output: Any, tensors: list[Any]) -> Any:
        """Casts `output` to the widest dtype among `tensors`."""

    @property
    def __signature__(self) -> inspect.Signature:
        return self._function.__signature__

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._function!r}>"

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if self._function.resolved().signature.is_generic:
            return self._typed(arguments, keywords)
        flat = self._prepare()
        parameters = flat.signature.parameters
        if keywords or len(arguments) != len(parameters):
            arguments = tuple(self._function.bind_arguments(arguments, keywords))
        if functions := [x for x, p in zip(arguments, parameters, strict=True) if isinstance(p.type, Callable)]:
            flat = self._prepare(*functions)
        try:
            given = self._given(arguments, parameters)
            operands = [self._checked(value, port) for value, port in zip(given, flat.inputs, strict=True)]
            outputs = list(self.apply(flat, operands, arguments))
        except ArgumentError as error:
            raise error.kind(f"{self.__name__}(): {error}") from None
        # A float32 model stays float32, though `float` is 64 bits wide within the function.
        for k, port in enumerate(flat.outputs):
            if port.is_float:
                alike = (x for x, p in zip(given, flat.inputs, strict=True) if p.scalar == port.scalar)
                outputs[k] = self.cast_like(outputs[k], [x for x in alike if self._is_float_tensor(x)])
        return _returned(flat.signature, iter(outputs))

    def _typed(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Calls the wrapper of a generic function for these types. A float tensor counts as `float64`."""
        function, _ = self._function.for_call(self._stand_in(arguments), self._stand_in(keywords))
        wrapper = object.__new__(type(self))
        vars(wrapper).update(vars(self), _function=function)
        return wrapper(*self._function.generic_arguments(arguments, keywords))

    def _stand_in(self, value: Any) -> Any:
        if type(value) in (tuple, list):
            return type(value)(map(self._stand_in, value))
        if type(value) is dict:
            return {key: self._stand_in(item) for key, item in value.items()}
        if not self.is_tensor(value):
            return value
        return np.broadcast_to(0.0 if self.kind(value) == "float" else 0, tuple(value.shape))

    def _is_float_tensor(self, value: object) -> bool:
        return self.is_tensor(value) and self.kind(value) == "float"

    def _prepare(self, *functions: Function) -> FlatFunction:
        """The flat function of the current definition, with `functions` for its `Callable` parameters."""
        function = self._function.specialised(list(functions)) if functions else self._function
        flat = self._prepared.get(function)
        if flat is None or not flat.pin.is_current():
            pin = Pin([self._function, *functions])
            signature = function.resolved().signature
            _check_signature(signature, self.__name__)
            for type in (*signature.outputs, *(p.type for p in signature.parameters)):
                self._register_within(type)
            flat = FlatFunction(self.__name__, signature, lambda: function, self._memory, pin)
            self._prepared[function] = flat
        return flat

    def _register_within(self, type: Type) -> None:
        if isinstance(type, Struct) and (cls := struct_class(type)) not in self._registered:
            self._registered.add(cls)
            self.register(cls, [name for name, _ in type.members])
        for part in parts(type):
            self._register_within(part)

    def _given(self, arguments: Sequence[Any], parameters: Sequence[Parameter]) -> list[Any]:
        """A tensor or a NumPy array for each input."""
        groups: list[list[Any]] = []
        for value, parameter in zip(arguments, parameters, strict=True):
            if isinstance(parameter.type, Callable):
                groups.append([])
            elif value is None and parameter.mode == "out":
                groups.append(_default_output(parameter, groups))
            else:
                groups.append(self.split(value, parameter.type, parameter.name))
        return [leaf for group in groups for leaf in group]

    def split(self, value: Any, type: Type, place: str, outer: int = 0) -> list[Any]:
        """Splits a value into leaves. Each starts with the `outer` axes of the arrays that contain the value."""
        if isinstance(type, Static):
            return []
        if isinstance(type, Array) and isinstance(value, list | tuple) and not outer:
            if not value:
                return [np.zeros([0, *(length or 0 for length in p.lengths[1:])], p.dtype) for p in ports(type, place)]
            if self._is_mixed(value):
                return self._stacked(value, type, place)
        lengths, element = axes(type) if isinstance(type, Array) else ([], type)
        if not isinstance(element, Struct | Tuple):
            return [value if self.is_tensor(value) else as_array(value, type, place)]
        outer += len(lengths)
        found = []
        for (key, member), part in zip(members(element), self._members(value, element, place, outer), strict=True):
            found += self.split(part, member, f"{place}.{key}" if isinstance(key, str) else f"{place}[{key}]", outer)
        if len(shapes := {tuple(leaf.shape[:outer]) for leaf in found}) > 1:
            raise mismatch(ValueError, place, "members of one length", " and ".join(map(str, sorted(shapes))))
        return found

    def _is_mixed(self, items: Sequence[Any]) -> bool:
        """Whether a list holds more than plain numbers."""
        return any(
            self._is_mixed(item) if isinstance(item, list) else not isinstance(item, int | float | np.number)
            for item in items
        )

    def _stacked(self, items: Sequence[Any], type: Array, place: str) -> list[Any]:
        rows = [self.split(item, type.element, f"{place}[{k}]") for k, item in enumerate(items)]
        stacks = []
        for column, port in zip(zip(*rows, strict=True), ports(type.element, f"{place}[...]"), strict=True):
            if len(shapes := {tuple(leaf.shape) for leaf in column}) > 1:
                raise mismatch(ValueError, place, "rows of one shape", " and ".join(map(str, sorted(shapes))))
            if any(map(self.is_tensor, column)):
                stack = self.stack([self._checked(leaf, port) for leaf in column])
                stacks.append(self.cast_like(stack, list(filter(self._is_float_tensor, column))))
            else:
                stacks.append(np.stack(column))
        return stacks

    def _members(self, value: Any, type: Struct | Tuple, place: str, outer: int) -> list[Any]:
        is_record = isinstance(value, np.ndarray | np.void) and value.dtype.names is not None
        if not is_record and (self.is_tensor(value) or isinstance(value, np.ndarray)):
            return plain_fields(value, type, outer, lambda kind, why: mismatch(kind, place, type, _shaped(value), why))
        if isinstance(type, Tuple) and type.form in ("dict", "object"):
            return [value[key] if type.form == "dict" else getattr(value, key) for key in type.keys]
        if isinstance(type, Tuple) and not is_record:
            if not isinstance(value, list | tuple) or len(value) != len(type.items):
                raise mismatch(TypeError, place, type, description(value))
            return list(value)
        found = []
        for name in (str(key) for key, _ in members(type)):
            try:
                found.append(value[name] if is_record or isinstance(value, Mapping) else getattr(value, name))
            except (AttributeError, LookupError, ValueError):
                raise mismatch(TypeError, place, type, f"{description(value)}, which has no `{name}`") from None
        return found

    def _checked(self, value: Any, port: Port) -> Any:
        """Validates and converts an argument. Under `jit`, the function's own checks would run only after tracing."""
        is_tensor = self.is_tensor(value)
        if not (self.kind(value) in ("int", port.scalar.kind) if is_tensor else converts(value, port.scalar)):
            raise mismatch(TypeError, port.name, _type_of(port), _shaped(value))
        if value.ndim != len(port.lengths) or any(
            fixed not in (None, length) for fixed, length in zip(port.lengths, value.shape, strict=True)
        ):
            advice = rank_advice(value.ndim, len(port.lengths))
            raise mismatch(ValueError, port.name, _type_of(port), _shaped(value), advice)
        if not is_tensor:
            check_fit(value, port.scalar, port.name)
        return self.operand(value, port)


def _shaped(array: Any) -> str:
    return f"an array of {array.dtype} with shape {tuple(array.shape)}"


def _type_of(port: Port) -> Type:
    type: Type = port.scalar
    for length in reversed(port.lengths):
        type = Array(type, length)
    return type


def _check_signature(signature: Signature, name: str) -> None:
    if not signature.outputs:
        raise TypeError(f"`{name}` has no result; if it writes its answer to an array, mark that parameter `Out[...]`")
    for type in (*signature.outputs, *(p.type for p in signature.parameters)):
        if any(map(is_complex, within(type))):
            raise TypeError(f"`{name}` takes or returns complex numbers; pass their real and imaginary parts apart")
        for leaf in leaves(type):
            if isinstance(leaf.type, Buffer) and not isinstance(leaf.type.element, Scalar):
                raise TypeError(
                    f"`{name}` uses {type}, in which `{leaf.spelled('')[1:]}` may have another length in each element; "
                    "no tensor can hold that, so give the member a length, as in `Array[float, 3]`"
                )


def _default_output(parameter: Parameter, earlier: list[list[Any]]) -> list[AnyArray]:
    """Zeros for an `Out` parameter that was given None."""
    own = ports(parameter.type, parameter.name)
    shapes: list[Any] = [port.lengths for port in own]
    if parameter.adjoint_of is not None:
        shapes = [tuple(leaf.shape) for leaf in earlier[parameter.adjoint_of]]
    if any(None in shape for shape in shapes):
        raise mismatch(TypeError, parameter.name, parameter.type, "None", "its size is not known, so pass an array")
    return [np.zeros(shape, port.dtype) for shape, port in zip(shapes, own, strict=True)]


def _returned(signature: Signature, outputs: Iterator[Any]) -> Any:
    values = [] if signature.result is None else [_joined(signature.result, outputs)]
    for parameter in signature.parameters:
        if parameter.mode == "out":
            value = _joined(parameter.type, outputs)
            values += [value] * is_returned(parameter)
    return values[0] if len(values) == 1 else tuple(values)


def _joined(type: Type, outputs: Iterator[Any]) -> Any:
    """An array of structs becomes one instance, whose members have the array's axes first."""
    match type:
        case Array(element):
            return _joined(element, outputs)
        case Struct():
            return struct_class(type)(*(_joined(member, outputs) for _, member in type.members))
        case Tuple() | Static():
            return maker(type, None)(tuple(_joined(item, outputs) for item in parts(type)))
    return next(outputs)

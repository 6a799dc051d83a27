"""The Python classes of structs, and their floats as one vector."""

from __future__ import annotations

import copy
import copyreg
import ctypes
import dataclasses
import operator
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, ClassVar

import numpy as np

from adnb.language.pickling import Reduction, public, reduction
from adnb.language.types import F64, Array, Scalar, Struct, Tuple, Type, has_floats, is_complex, parts, with_parts
from adnb.runtime._native import Bufferless, Member
from adnb.runtime.shapes import OBJECT, AnyArray, DType, axes, dtype_of

_StructureClass: Any = type(ctypes.Structure)


# cloudpickle names it when it copies a user's subclass of a struct class.
@public
class StructClass(_StructureClass):  # type: ignore[misc]
    """The metaclass of struct classes. It lets pickle save a class as a description of its members."""

    __struct__: Struct

    def __mul__(cls, length: int) -> Callable[..., list[Any]]:
        """`(Vec3 * 3)(a, b)` is a list, filled as ctypes would fill an array."""
        return _ListType(cls.__struct__, operator.index(length))

    __rmul__ = __mul__

    def __repr__(cls) -> str:
        return f"<class 'adnb.{cls.__name__}'>"


class Instance(Bufferless, ctypes.Structure, metaclass=StructClass):
    """The base of struct classes. Members are not converted or checked until the instance is passed to a function.

    It derives from `ctypes.Structure` for classic host code, and has the size that C would give it. A member may be any
    object, so its memory mirrors only the numbers, and `Bufferless` hides that from NumPy.
    """

    dtype: ClassVar[DType]
    _fields_ = ()
    # These are read-only in ctypes, and a member may have any name.
    _objects = _b_base_ = _b_needsfree_ = None  # type: ignore[assignment]

    def __init__(self, /, *values: object, **named: object) -> None:
        struct = type(self).__struct__
        names = [name for name, _ in struct.members]
        if len(values) > len(names):
            raise TypeError(f"{struct.name}() has {len(names)} members, but got {len(values)} values")
        given = dict(zip(names, values, strict=False))
        for name in named:
            if name in given:
                raise TypeError(f"{struct.name}() got two values for `{name}`")
            if name not in names:
                raise TypeError(f"{struct.name}() has no member `{name}`; it has {', '.join(names)}")
        given |= named
        for name, member in struct.members:
            setattr(self, name, given[name] if name in given else zero(member))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in _members(self).items())})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Instance) or type(other) is not type(self):
            return NotImplemented
        return all(map(_equal, _members(self).values(), _members(other).values()))

    def __reduce__(self) -> Reduction:
        return reduction("instance", _class_of(type(self).__struct__), *_members(self).values())


def struct_class(struct: Struct) -> type:
    """The same class for the same name and members, whether or not their rows are ragged."""
    return _class_of(_dense(struct))


@cache
def _class_of(struct: Struct) -> type:
    attributes = {
        "__struct__": struct,
        "__module__": __name__,
        "__qualname__": repr(struct),
        "__doc__": f"{struct.name}({', '.join(f'{name}: {member}' for name, member in struct.members)})",
        "__match_args__": tuple(name for name, _ in struct.members),
        "dtype": (dtype := dtype_of(struct)),
        "_fields_": [(f"[{name}]", _c_type(dtype[name])) for name, _ in struct.members],
    }
    cls: type[Instance] = StructClass(struct.name, (Instance,), attributes)
    for name, (member, offset, *_) in (dtype.fields or {}).items():
        if not hasattr(cls, name):
            setattr(cls, name, Member(ctypes.Structure, name, member, offset))
    # Make a pointer give back the original instance. ctypes would create a new one on the same memory, without the
    # members that are not numbers.
    pointer: Any = ctypes.POINTER(cls)
    pointer.contents = property(_pointee)
    pointer.__getitem__ = lambda self, index: [_pointee(self)][index]
    # Register the class under its qualified name, or cloudpickle would copy it by value instead of using
    # `_reduce_class`. If two threads get here, the first wins.
    first: type = globals().setdefault(cls.__qualname__, cls)
    return first


def _c_type(dtype: DType) -> Any:
    """A number's own ctypes class. Anything else gets one that only has its size and alignment."""
    if dtype.kind in "fib":
        return np.ctypeslib.as_ctypes_type(dtype)
    return _c_type(np.dtype(f"i{dtype.alignment}")) * (dtype.itemsize // dtype.alignment)


def _pointee(pointer: Any) -> Any:
    """The object that `ctypes.pointer` was given, which ctypes keeps alive under this key; else None."""
    return (pointer._objects or {}).get("1")


@dataclasses.dataclass(frozen=True)
class _ListType:
    """`Vec * 3`, which makes lists of instances."""

    struct: Struct
    length: int

    def __call__(self, *items: object) -> list[Any]:
        struct, length = self.struct, self.length
        if len(items) > length:
            raise IndexError(f"{struct.name} * {length} has room for {length} items, but got {len(items)}")
        cls = struct_class(struct)
        given = [cls(*item) if isinstance(item, tuple) else item for item in items]
        return [*(_copied(item, struct) for item in given), *(cls() for _ in range(length - len(items)))]

    def __reduce__(self) -> Reduction:
        return reduction("struct list", struct_class(self.struct), self.length)


def _copied(value: Any, type: Type) -> Any:
    """Copies a value as loma's assignment does: a struct's unsized members stay shared."""
    if isinstance(type, Struct) and isinstance(value, struct_class(type)):
        return struct_class(type)(*(_copied(getattr(value, name), member) for name, member in type.members))
    return value if isinstance(type, Array) and type.length is None else copy.deepcopy(value)


def _dense(type: Type) -> Type:
    type = with_parts(type, [_dense(part) for part in parts(type)])
    return Array(type.element, type.length) if isinstance(type, Array) else type


def _to_plain(type: Type) -> object:
    """The form in which pickles store a struct, or the type of a member."""
    match type:
        case Scalar():
            return "scalar", type.kind, type.bits
        case Array():
            return "array", _to_plain(type.element), type.length
    assert isinstance(type, Struct)
    return "struct", type.name, tuple((name, _to_plain(member)) for name, member in type.members)


def _from_plain(plain: Any) -> Type:
    match plain:
        case "scalar", kind, bits:
            return Scalar(kind, bits)
        case "array", element, length:
            return Array(_from_plain(element), length)
    _, name, members = plain
    return Struct(name, tuple((member, _from_plain(type)) for member, type in members))


def restore_class(plain: object) -> type:
    struct = _from_plain(plain)
    assert isinstance(struct, Struct)
    return struct_class(struct)


def _reduce_class(cls: StructClass) -> Any:
    return cls.__qualname__ if cls is Instance else reduction("struct", _to_plain(cls.__struct__))


copyreg.pickle(StructClass, _reduce_class)


def _members(instance: Instance) -> dict[str, Any]:
    return {name: getattr(instance, name) for name, _ in type(instance).__struct__.members}


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, np.void) and isinstance(second, np.void):
        return first.dtype == second.dtype and all(map(_equal, first.item(), second.item()))
    sequences = [isinstance(each, list | tuple) or np.ndim(each) > 0 for each in (first, second)]
    if not any(sequences):
        return bool(first == second)
    if all(isinstance(each, np.ndarray) and not each.dtype.names and each.dtype != OBJECT for each in (first, second)):
        return np.array_equal(first, second)
    return all(sequences) and len(first) == len(second) and all(map(_equal, first, second))


def zero(type: Type) -> Any:
    """A new value that is zero throughout. Arrays whose length is not fixed are empty."""
    match type:
        case Scalar():
            return dtype_of(type).type().item()
        case Struct():
            return 0j if is_complex(type) else struct_class(type)()
        case Tuple(items):
            return tuple(map(zero, items))
        case Array():
            lengths, element = axes(Array(_dense(type.element), type.length))
            return np.zeros([length or 0 for length in lengths], dtype_of(element))


@public
def flatten(x: Any) -> tuple[AnyArray, Callable[[Any], Any]]:
    """The floats of `x` as a vector, and a function that makes a value like `x` from such a vector.

    Members come in the order of their declaration, tuples in order, and arrays element by element in C order. A
    complex number is its real part and then its imaginary part.
    """
    pieces: list[AnyArray] = []

    def collect(floats: AnyArray) -> AnyArray:
        pieces.append(floats)
        return floats

    model = map_floats(x, None, collect)
    return np.concatenate(pieces) if pieces else np.zeros(0), _Unflatten(model, [len(piece) for piece in pieces])


class _Unflatten:
    def __init__(self, model: Any, lengths: list[int]) -> None:
        self._model, self._size, self._ends = model, sum(lengths), np.cumsum(lengths, dtype=int)

    def __call__(self, vector: Any) -> Any:
        if np.shape(vector) != (self._size,):
            raise ValueError(f"unflatten wants a vector of {self._size} floats, but got shape {np.shape(vector)}")
        replacements = iter(np.split(np.asarray(vector), self._ends))
        return map_floats(self._model, None, lambda _: next(replacements))

    def __reduce__(self) -> Reduction:
        return reduction("unflatten", self._model)


def restore_unflatten(model: Any) -> Callable[[Any], Any]:
    return flatten(model)[1]


def map_floats(value: Any, declared: Type | None, replace: Callable[[AnyArray], AnyArray]) -> Any:
    """A copy of `value` whose floats have gone through `replace`, in order. A `declared` float may hold an int."""
    if (declared is not None and not has_floats(declared)) or value is None or isinstance(value, str):
        return value
    if isinstance(value, Instance):
        struct = type(value).__struct__
        return type(value)(*(map_floats(getattr(value, name), member, replace) for name, member in struct.members))
    if isinstance(value, dict):
        return {key: map_floats(item, None, replace) for key, item in value.items()}
    if isinstance(value, list | tuple):
        element = declared.element if isinstance(declared, Array) else None
        if element is None and isinstance(value, list) and any(isinstance(item, float) for item in value):
            element = F64
        items = [map_floats(item, element, replace) for item in value]
        return items if isinstance(value, list) else getattr(value, "_make", tuple)(items)
    if dataclasses.is_dataclass(value) or (hasattr(value, "__dict__") and not hasattr(value, "__array__")):
        if callable(value) and not vars(value):
            return value
        clone = copy.copy(value)
        for name in getattr(value, "__dict__", None) or [field.name for field in dataclasses.fields(value)]:
            object.__setattr__(clone, name, map_floats(getattr(value, name), None, replace))
        return clone
    array = np.array(value, order="C")
    if array.dtype == OBJECT and not isinstance(value, np.ndarray):
        raise TypeError(f"flatten wants numbers, arrays, or containers of them, but got {type(value).__name__}")
    if declared is not None and array.dtype.kind in "biu":
        array = array.astype(float)
    _map_cells(array.reshape(-1), replace)
    return array if isinstance(value, np.ndarray) or array.ndim else array[()] if array.dtype.names else array.item()


def _map_cells(cells: AnyArray, replace: Callable[[AnyArray], AnyArray]) -> None:
    if cells.dtype.hasobject:
        for position in range(len(cells)):
            for column in _columns(cells[position : position + 1]):
                column[0] = map_floats(column[0], None, replace)
    elif columns := [column for column in _columns(cells) if column.dtype.kind == "f"]:
        table = np.stack(columns, axis=1)
        for column, new in zip(columns, replace(table.reshape(-1)).reshape(table.shape).T, strict=True):
            column[...] = new


def _columns(array: AnyArray) -> Iterator[AnyArray]:
    """A view along the first axis for each number in an element, in order."""
    if array.ndim > 1:
        for position in range(array.shape[1]):
            yield from _columns(array[:, position])
    elif array.dtype.names is not None:
        for name in array.dtype.names:
            yield from _columns(array[name])
    elif array.dtype.kind == "c":
        yield from (array.real, array.imag)
    else:
        yield array

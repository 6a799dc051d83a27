"""Arrays, structs and places, with the language's rules for what is copied and what is shared."""

import math

import numpy

from .duals import Dual, primal, with_primal
from .loma_types import ArrayType, Scalar, StructType, TupleType


class OutOfRange(IndexError):
    def __init__(self, index, length):
        super().__init__(f"index {index} is out of range for length {length}")
        self.index, self.length = index, length


class Array:
    """`row_shape` is kept because a matrix without rows still knows how many columns it has.

    A view has `places`: a NumPy array of the cells that it shows.
    """

    __slots__ = ("cells", "element", "row_shape", "places")

    def __init__(self, cells, element, row_shape=()):
        self.cells, self.element, self.row_shape, self.places = cells, element, row_shape, None

    @property
    def shape(self):
        rows = self.cells[0].shape if self.cells and type(self.cells[0]) is Array else self.row_shape
        return (len(self.cells), *rows)


class Struct:
    __slots__ = ("type", "members")

    def __init__(self, struct_type, members):
        self.type, self.members = struct_type, members


class Place:
    """A variable, member or element. An `Out` scalar is passed as one of these."""

    __slots__ = ("container", "key", "type")

    def __init__(self, container, key, annotated):
        self.container, self.key, self.type = container, key, annotated

    def load(self):
        return self.container[self.key]

    def store(self, value):
        if type(value) is Wrapped and type(self.container) is not dict:
            value = int(value)  # An array holds only the wrapped int.
        old = self.container[self.key] if type(value) in (Struct, Array) else None
        # Overwriting in place keeps alive any `Out` that points inside the old value.
        if type(old) is Struct or type(old) is Array and (type(self.container) is list or self.type.length is not None):
            overwrite(old, value)
        else:
            self.container[self.key] = convert(value, self.type)


def overwrite(target, source):
    if type(target) is Struct:
        for name, member in target.type.members.items():
            Place(target.members, name, member).store(source.members[name])
        return
    if len(source.cells) != len(target.cells):
        raise ValueError(f"cannot store {len(source.cells)} elements in {len(target.cells)}")
    for index, cell in enumerate(source.cells):
        Place(target.cells, index, target.element).store(cell)


def is_floating(value):
    return type(value) is float or type(value) is Dual


def wrap(value, bits=64):
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half


class Wrapped(int):
    """An int that has overflowed, with the value that Python would give it. `is_fresh` means it was never named."""

    def __new__(cls, exact, bits, is_fresh):
        self = super().__new__(cls, wrap(exact, bits))
        self.exact, self.bits, self.is_fresh = exact, bits, is_fresh
        return self

    def __float__(self):
        return float(self.exact)

    def __reduce__(self):
        return Wrapped, (self.exact, self.bits, self.is_fresh)


def exact(value):
    return value.exact if type(value) is Wrapped else value


def truncate(value, bits=64):
    value, half = primal(value), 1 << (bits - 1)
    return int(value) if math.isfinite(value) and -half <= int(value) < half else -half


def convert(value, annotated):
    """What a place of that type holds once `value` is assigned to it."""
    if type(annotated) is Scalar:
        if annotated.kind == "float":
            value = value if is_floating(value) else float(value)
            if annotated.bits == 64:
                return value
            with numpy.errstate(all="ignore"):
                return with_primal(value, float(numpy.float32(primal(value))))
        if type(value) is Wrapped and annotated.kind == "int" and annotated.bits == value.bits:
            return value
        if annotated.kind == "int":
            return truncate(value, annotated.bits) if is_floating(value) else wrap(int(value), annotated.bits)
        return bool(primal(value)) if annotated.kind == "bool" else value
    if type(value) is Struct:
        members = value.type.members
        return Struct(value.type, {name: own(value.members[name], members[name]) for name in members})
    if type(value) is tuple:
        items = annotated.items if annotated else [None] * len(value)
        return tuple(map(convert, value, items))
    if type(value) is Array and annotated and annotated.length not in (None, len(value.cells)):
        raise ValueError(f"wanted {annotated.length} elements, got {len(value.cells)}")
    return value


def own(value, annotated):
    """What a new struct holds as a member: sized arrays are copied, and unsized ones shared."""
    if type(value) is Array and annotated.length is not None:
        return copy_array(convert(value, annotated), annotated.element)
    return convert(value, annotated)


def copy_array(array, element):
    cells = [int(cell) if type(cell) is Wrapped else cell for cell in array.cells]
    cells = [copy_array(c, element.element) if type(c) is Array else convert(c, element) for c in cells]
    return Array(cells, element, array.row_shape)


def zero(annotated):
    match annotated:
        case ArrayType(element, length):
            return Array([zero(element) for _ in range(length or 0)], element)
        case StructType(_, members):
            return Struct(annotated, {name: zero(member) for name, member in members.items()})
        case TupleType(items):
            return tuple(map(zero, items))
    return convert(0, annotated)


def type_of(value):
    if type(value) is Array:
        return ArrayType(value.element)
    if type(value) is Struct:
        return value.type
    return Scalar("float" if is_floating(value) else "int" if type(value) is Wrapped else type(value).__name__)


def map_floats(function, value):
    """A copy that shares no storage, with `function` applied to each float in order."""
    if type(value) is Array:
        return Array([map_floats(function, cell) for cell in value.cells], value.element, value.row_shape)
    if type(value) is Struct:
        return Struct(value.type, {name: map_floats(function, member) for name, member in value.members.items()})
    if type(value) is Place:
        return Place([map_floats(function, value.load())], 0, value.type)
    if type(value) in (tuple, list):
        return type(value)(map_floats(function, item) for item in value)
    return function(value) if is_floating(value) else value


def floats_in(value):
    found = []
    map_floats(found.append, value)
    return found


def with_floats(value, floats):
    remaining = iter(floats)
    return map_floats(lambda _: next(remaining), value)


def copy_back(target, source):
    """Writes through every level of `target`, unsized members included, as a callee's stores would have."""
    if type(target) is Place:
        target.store(source.load())
    elif type(target) in (Array, Struct):
        into, changed = (target.cells, source.cells) if type(target) is Array else (target.members, source.members)
        for key in range(len(into)) if type(target) is Array else into:
            if type(into[key]) in (Array, Struct):
                copy_back(into[key], changed[key])
            else:
                into[key] = changed[key]

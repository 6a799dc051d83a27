"""Views and operations on whole arrays. NumPy decides shapes, broadcasting and sharing, on arrays of Python objects."""

import functools

import numpy

from .loma_types import BOOL, FLOAT, INT, ArrayType
from .values import Array, Place, convert, is_floating


class _Window:
    """The cells of one row of a view, which lie in other arrays."""

    def __init__(self, places):
        self._places = places

    def __len__(self):
        return len(self._places)

    def __getitem__(self, index):
        return self._places[index].load()

    def __setitem__(self, index, value):
        self._places[index].store(value)


def innermost(array):
    element = array.element
    while type(element) is ArrayType:
        element = element.element
    return element


def _nested(grid, element, make_row):
    if grid.ndim == 1:
        return Array(make_row(grid), element)
    row = functools.reduce(lambda inner, _: ArrayType(inner), grid.shape[1:], element)
    return Array([_nested(part, element, make_row) for part in grid], row, grid.shape[1:])


def places_of(array):
    if array.places is not None:
        return array.places
    places = numpy.empty(array.shape, object)
    for index in range(len(places)):
        places[index] = places_of(array.cells[index]) if places.ndim > 1 else Place(array.cells, index, array.element)
    return places


def view(array, choose):
    """`choose` does to a NumPy array what is to be done to `array`. If that copies, so does this."""
    if type(array.element) is ArrayType and len({len(row.cells) for row in array.cells}) > 1:
        # Of a ragged array, only the rows can be sliced.
        return Array([array.cells[row] for row in choose(numpy.arange(len(array.cells)))], array.element)
    places = places_of(array)
    chosen = choose(places)
    result = _nested(chosen, innermost(array), _Window)
    if not numpy.may_share_memory(places, chosen):
        return from_grid(grid_of(result), innermost(array))
    result.places = chosen
    return result


def grid_of(value):
    """The numbers that an array holds now, as a NumPy array; a number gives one without axes."""
    if type(value) is Array:
        return numpy.frompyfunc(Place.load, 1, 1)(places_of(value))
    return numpy.array(value, object)


def from_grid(grid, element=None):
    """A new array, or a number if there are no axes."""
    grid = numpy.asarray(grid, object)
    if grid.ndim == 0:
        return grid.item()
    if element is None:
        is_float = not grid.size or any(map(is_floating, grid.flat))
        element = FLOAT if is_float else BOOL if type(grid.flat[0]) is bool else INT
    return _nested(grid, element, lambda row: [convert(number, element) for number in row])


def elementwise(function, *operands):
    if not any(type(operand) is Array for operand in operands):
        return function(*operands)
    with numpy.errstate(all="ignore"):
        return from_grid(numpy.frompyfunc(function, len(operands), 1)(*map(grid_of, operands)))


def assign(target, value):
    """The whole value is read before any cell is written."""
    numbers = numpy.empty(target.shape, object)
    numbers[...] = grid_of(value)
    for place, number in zip(places_of(target).flat, numbers.flat, strict=True):
        place.store(number)


def reduced(fold, array, axis=None, keepdims=False):
    """`fold` makes one number of a list of them."""
    grid = grid_of(array)
    axes = tuple(range(grid.ndim)) if axis is None else axis if type(axis) is tuple else (axis,)
    grid = numpy.moveaxis(grid, axes, range(-len(axes), 0))
    result = numpy.empty(grid.shape[: -len(axes)], object)
    for index in numpy.ndindex(result.shape):
        result[index] = fold(list(grid[index].flat))
    return from_grid(numpy.expand_dims(result, axes) if keepdims else result)

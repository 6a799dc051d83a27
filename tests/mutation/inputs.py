"""Varies a sample of a function's arguments: in length, in value, and in how they lie in memory."""

import copy
import functools
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy

import adnb
from tests.reference.loma_types import ArrayType, Scalar

RARITIES = ("aliased", "not finite", "stretched")
"""Each makes adnb build another version of a function, so only some mutants get them."""
_SHARED_PARTS = (slice(None), slice(None), slice(None, None, -1), slice(1, None))
_LAYOUTS = {
    "strided": lambda array: numpy.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "by columns": numpy.asfortranarray,
}


@dataclass(frozen=True)
class Input:
    values: list
    layout: str | None = None
    aliases: dict = field(default_factory=dict)
    """For a position, the position of the array whose memory it shares, and which slice of that it is."""

    def arguments(self):
        """Fresh copies, since a call may write to them."""
        lay_out = _LAYOUTS.get(self.layout, lambda array: array)
        values = [lay_out(value.copy()) if _is_array(value) else copy.deepcopy(value) for value in self.values]
        for position, (owner, part) in self.aliases.items():
            values[position] = values[owner][part]
        return values

    def nudged(self, amount, turn):
        """Moves every float a little, but keeps equal floats equal and zeros zero."""

        def nudge(value):
            if isinstance(value, dict):
                return {name: nudge(member) for name, member in value.items()}
            if isinstance(value, list):
                return list(map(nudge, value))
            if not _is_float(value):
                return value
            moved = value * (1 + amount * numpy.sin(1e4 * (turn + 1) * numpy.arctan(value, dtype=float)))
            return moved.astype(value.dtype) if _is_array(value) else float(moved)

        return replace(self, values=nudge(self.values))

    @property
    def size(self):
        return sum(value.size if _is_array(value) else 1 for value in self.values)


def _is_array(value):
    return isinstance(value, numpy.ndarray)


def _is_float(value):
    return type(value) is float or _is_array(value) and value.dtype.kind == "f"


def _axes(annotated):
    """For each axis, whether its length is free; and then the type of an element."""
    if type(annotated) is not ArrayType:
        return [], annotated
    inner, element = _axes(annotated.element)
    return [annotated.length is None, *inner], element


def conformed(value, annotated):
    """With the declared width, and as a NumPy array unless it is ragged or holds structs."""
    axes, element = _axes(annotated)
    if type(element) is not Scalar or (len(axes) > 1 and len(set(map(len, value))) > 1):
        return value
    array = numpy.asarray(value).astype(bool if element.kind == "bool" else f"{element.kind}{element.bits}")
    return array if axes else array.item()


def length_groups(values, types):
    """The lengths and counts in a sample. Neighbours, such as n and n + 1, are one group and change together."""
    lengths = {value for value in values if type(value) is int and 1 < value < 10**7}
    for value, annotated in zip(values, types, strict=True):
        if _is_array(value):
            lengths |= {n for n, is_free in zip(value.shape, _axes(annotated)[0], strict=False) if is_free and n}
    groups = []
    for length in sorted(lengths):
        if groups and groups[-1][-1] > 4 and length - groups[-1][-1] <= 1 + length // 50:
            groups[-1].append(length)
        else:
            groups.append([length])
    return groups


def resized(values, types, targets, random, most_cells):
    """`targets` has the new first length of each group. Gives `None` if the arrays would be too large."""
    pairs = zip(length_groups(values, types), targets, strict=True)
    lengths = {length: int(target) + length - group[0] for group, target in pairs for length in group}

    def shape_of(value, annotated):
        free = _axes(annotated)[0] + [False] * value.ndim
        return [lengths.get(n, n) if is_free else n for n, is_free in zip(value.shape, free, strict=False)]

    def resize(value, annotated):
        if not _is_array(value):
            return lengths.get(value, value) if type(value) is int else value
        new = value[
            numpy.ix_(
                *(numpy.arange(n) % (old or 1) for n, old in zip(shape_of(value, annotated), value.shape, strict=True))
            )
        ]
        if _is_float(value):
            return (new * random.uniform(0.8, 1.2, new.shape)).astype(value.dtype)
        if value.dtype.kind == "i" and value.size and value.min() >= 0:
            # These are taken for indices into the shortest array that has room for them.
            limit = next((lengths[old] for old in lengths if old > value.max()), None)
            return random.integers(limit, size=new.shape, dtype=value.dtype) if limit else new
        return new

    typed = list(zip(values, types, strict=True))
    if sum(numpy.prod(shape_of(*pair), dtype=float) for pair in typed if _is_array(pair[0])) > most_cells:
        return None
    return [resize(*pair) for pair in typed]


@functools.cache
def _magic_floats():
    """A float with many digits in the compiler's source may be a sentinel, which users must be free to pass."""
    text = "".join(path.read_text() for path in sorted(Path(adnb.__file__).parent.glob("compiler/**/*.py")))
    return [float(number) for number in re.findall(r"-?\d\.\d{9,}e-\d+", text)]


def _with_some(value, choices, random):
    """The value with a cell or two, or a share of all, taken from `choices`."""
    if not _is_array(value):
        return type(value)(random.choice(choices))
    chosen = random.random(value.shape) < random.choice([1.5 / max(value.size, 1), 0.3])
    return numpy.where(chosen, random.choice(choices, value.shape), value).astype(value.dtype)


def _with_ties(values, random):
    floats, level = [value for value in values if _is_float(value)], random.uniform(0.1, 1.5)
    change = random.choice(
        [
            lambda value: numpy.round(2 * value) / 2,
            lambda value: 0 * value + level,
            lambda value: floats[0] if numpy.shape(value) == numpy.shape(floats[0]) else value,
            lambda value: _with_some(value, [0.0, 0.0, 1.0, *_magic_floats()], random),
        ]
    )
    return [change(value) if _is_float(value) else value for value in values]


def _with_one_changed(values, types, kind, choices, random):
    """`choices(bits)` are the numbers that may go into one argument of that kind."""
    elements = [_axes(annotated)[1] for annotated in types]
    fit = [
        k for k, element in enumerate(elements) if getattr(element, "kind", "") == kind and type(values[k]) is not list
    ]
    chosen = random.choice(fit) if fit else None
    return [
        _with_some(value, choices(elements[k].bits), random) if k == chosen else value for k, value in enumerate(values)
    ]


def _extreme_ints(bits):
    half = 2 ** (bits - 1)
    return [-half, -half, -half + 1, half - 1, half - 2, half // 2, -(half // 2), 2 ** (bits * 5 // 8)]


def _aliases(values, types, random):
    arrays = [k for k, value in enumerate(values) if _is_array(value)]
    pairs = [(j, k) for j in arrays for k in arrays if j != k and types[j] == types[k]]
    if not pairs:
        return {}
    position, owner = pairs[random.integers(len(pairs))]
    return {position: (owner, _SHARED_PARTS[random.integers(len(_SHARED_PARTS))])}


def _with_an_axis_of_one(values, types, random):
    """In one array alone, so that broadcasting stretches it."""
    arrays = [k for k, value in enumerate(values) if _is_array(value)]
    axes = [(k, axis) for k in arrays for axis, is_free in enumerate(_axes(types[k])[0]) if is_free]
    chosen, axis = axes[random.integers(len(axes))] if axes else (None, 0)
    return [value[(slice(None),) * axis + (slice(1),)] if k == chosen else value for k, value in enumerate(values)]


def varied(values, types, rarities, random):
    """Most inputs are ordinary, or odd in one way."""
    if random.random() < 0.25:
        values = _with_ties(values, random)
    if random.random() < 0.25:
        values = _with_one_changed(values, types, "int", lambda bits: [-2, -1, -1, 0, 1, 2], random)
    if random.random() < 0.1:
        values = _with_one_changed(values, types, "int", _extreme_ints, random)
    if "not finite" in rarities and random.random() < 0.5:
        values = _with_one_changed(
            values, types, "float", lambda bits: [numpy.nan] * 2 + [numpy.inf, -numpy.inf], random
        )
    if "stretched" in rarities and random.random() < 0.3:
        values = _with_an_axis_of_one(values, types, random)
    aliases = _aliases(values, types, random) if "aliased" in rarities and random.random() < 0.5 else {}
    layout = str(random.choice(list(_LAYOUTS))) if random.random() < 0.15 and not aliases else None
    return Input(list(map(conformed, values, types)), layout, aliases)

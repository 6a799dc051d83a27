"""A whole random program, and the arguments to run it on."""

import random
import re
from dataclasses import dataclass

import numpy

from . import natural, nests, windows
from .array_statements import SOURCES, array_block, array_data_loop, array_steps
from .data_loops import array_of_structs, data_loop, simd_call, time_stepping
from .expressions import cell, constant
from .helpers import definitions
from .scope import Scope, Shaped, indented
from .statements import block, full_loop
from .stencils import stencil

FEATURES = ("core", "everyday", "derivatives", "arrays")
# With one of these, a program is made of other pieces altogether.
NESTS, WINDOWS, NATURAL = "nests", "windows", "natural"
_PIECES = {NESTS: nests.PIECES, WINDOWS: windows.PIECES, NATURAL: natural.PIECES}
# `n` is the length that varies and `d` a small one. Elements of `at` lie within `d`, and of `to` within `n`.
PARAMETERS = {
    "x": "Array[float]",
    "w": "Array[float]",
    "m": "Array[Array[float]]",
    "at": "Array[int]",
    "to": "Array[int]",
    "k": "float",
    "steps": "int",
    "cube": "In[Array[Array[Array[float]]]]",
    "p": "In[Vec]",
    "points": "Array[Vec]",
    "rows": "Array[Array[float]]",
    "single": "Array[float32]",
    "out": "Out[Array[float]]",
    "extra": "Out[float]",
}


@dataclass(frozen=True)
class RandomProgram:
    """Its main function is `f`, which gives a float. `wrt` names the parameters to differentiate by."""

    seed: int
    source: str
    parameters: tuple
    wrt: tuple
    lengths: tuple

    def arguments(self, length):
        generator = numpy.random.default_rng([self.seed, length])
        # It may be a constant of the build, so it is the same at each length.
        width = int(numpy.random.default_rng(self.seed).integers(2, 6))

        def floats(*shape):
            return generator.uniform(-1.4, 1.4, shape)

        values = {
            "x": floats(length),
            "w": floats(width),
            "m": floats(length, width),
            "at": generator.integers(0, width, length),
            "to": generator.integers(0, max(length, 1), length),
            "k": float(floats()),
            "steps": int(generator.choice([0, 1, 2, 2, 3, 3, 3])),
            "cube": floats(length, width, 2),
            "p": {"x": float(floats()), "y": float(floats())},
            "points": floats(length, 2),
            "rows": [floats(int(size)) for size in generator.integers(0, 5, length)],
            "single": floats(length).astype(numpy.float32),
            "out": floats(length),
            "extra": floats(1),
        }
        return {name: values[name] for name in self.parameters}


def _declare_parameters(scope):
    chances = {"cube": 0.15, "p": 0.25, "out": 0.25, "extra": 0.1, "single": float("float32" in scope.features)}
    chances |= dict.fromkeys(["points", "rows"], 0.2 * scope.everyday)
    names = [name for name in PARAMETERS if scope.chance(chances.get(name, 1))]
    arrays = {
        "x": [Shaped("x", ("n",))],
        "w": [Shaped("w", ("d",))],
        "m": [Shaped("m", ("n", "d"))],
        "cube": [Shaped("cube", ("n", "d", "2"))],
        "points": [Shaped("points", ("n",), "{}.x"), Shaped("points", ("n",), "{}.y")],
        "single": [Shaped("single", ("n",), "float({} * 0.7)")],
        "out": [Shaped("out", ("n",))],
    }
    for name in names:
        is_written = name == "out" or (name != "single" and scope.chance(0.15))
        for array in arrays.get(name, []):
            (scope.add_array if is_written else scope.arrays.append)(array)
    scope.index_arrays += [(Shaped("at", ("n",)), "d"), (Shaped("to", ("n",)), "n")]
    scope.ragged += [name for name in names if name == "rows"]
    scope.ints.append("steps")
    scope.add_float("k")
    if "p" in names:
        scope.add_struct("p")
    if "extra" in names:
        scope.add_float("extra")
    return names


def _ending(scope, names):
    """Folds nearly everything into the result, with weights that differ, so that no mistake can hide."""
    lines = ["result = 0.0"]
    for array in scope.mutable_arrays:
        positions = [scope.fresh("r") for _ in array.extents]
        value = cell(scope, array, positions)
        term = scope.pick([f"sin({value} + 0.3 * {' + '.join(positions)})", f"{value} * cos(1.0 + {positions[0]})"])
        loop = [f"result += 0.3 * {term}"]
        for position, extent in reversed(list(zip(positions, array.extents, strict=True))):
            loop = [f"for {position} in range({extent}):", *indented(loop)]
        lines += loop
    # Reading an `Out` that is never written would be refused.
    if "out" in names:
        lines += ["if n > 0:", "    out[0] += sin(result)"]
    if "extra" in names:
        lines.append("extra = extra * 0.5 + cos(result)")
    # A plain sum has an adjoint that is known beforehand, which the compiler treats specially.
    forms = ["{}"] if scope.chance(0.5) else ["{}", "sin({})", "tanh({}) * k"]
    terms = [f"{constant(scope)} * {scope.pick(forms).format(value)}" for value in dict.fromkeys(scope.floats)]
    return [*lines, f"return result + {' + '.join(terms)}"]


def _nests(scope, kinds):
    scope.effects = ["bad index"] * scope.chance(0.2)
    pieces = [scope.weighted(kinds) for _ in range(scope.pick([1, 1, 2]))]
    return ["n = len(x)", "d = len(w)", *(line for piece in pieces for line in piece)]


def _statements(scope):
    if scope.everyday:
        chances = {"print": 0.2, "raise": 0.08, "bad index": 0.12, "bad divisor": 0.08}
        scope.effects = [effect for effect, chance in chances.items() if scope.chance(chance)]
        scope.jumps = ["return"] * scope.chance(0.25)
    lines = ["n = len(x)", f"d = {scope.pick(['len(w)', 'w.shape[0]'])}", *block(scope, scope.pick([0, 0, 1, 2]))]
    if "arrays" in scope.features and scope.chance(0.85):
        pieces = [(4, array_block), (2, array_steps), (2, array_data_loop), (3, stencil), (0.7, data_loop)]
    elif scope.chance(0.8):
        pieces = [(6, data_loop), (2.5, time_stepping), (2, simd_call), (scope.everyday, array_of_structs)]
    else:
        pieces = [(2, full_loop), (1, lambda scope: block(scope, 4))]
    for _ in range(scope.pick([1, 1, 2, 2, 3])):
        lines += scope.weighted(pieces) + block(scope, scope.pick([0, 0, 1]))
    return lines


def _main_function(scope):
    names = _declare_parameters(scope)
    kinds = [piece for feature, pieces in _PIECES.items() if feature in scope.features for piece in pieces]
    lines = _nests(scope, kinds) if kinds else _statements(scope)
    header = f"def f({', '.join(f'{name}: {PARAMETERS[name]}' for name in names)}) -> float:"
    return names, "\n".join([header, *indented(lines + _ending(scope, names))])


def _with_what_it_uses(main, sources):
    used, count = {}, None
    while count != len(used):
        count = len(used)
        words = set(re.findall(r"\w+", " ".join([main, *used.values()])))
        used = {name: source for name, source in sources.items() if name in words}
    return "\n\n".join([*used.values(), main]) + "\n"


def generate(seed, features=FEATURES):
    """The same seed and features always give the same program. `core` is always on."""
    chooser = random.Random(f"{seed} {sorted({'core', *features})}")
    features = {*features, "float32"} if "everyday" in features and chooser.random() < 0.08 else set(features)
    helpers, sources = definitions(chooser, features)
    names, main = _main_function(Scope(chooser, features, helpers))
    inputs = [name for name in names if name not in ("at", "to", "steps", "out", "extra")]
    # Often only some inputs are active, as when the rest are data.
    wrt = inputs if chooser.random() < 0.5 else [name for name in inputs if name == "w" or chooser.random() < 0.4]
    lengths = (0, 1, 3, chooser.choice([4, 5, 7, 8, 9]), 15, 16, 17, chooser.choice([31, 32, 33, 33, 50]))
    if "arrays" in features:
        # The interpreter is slow on matrices.
        lengths = (0, 1, *lengths[3::2])
    if not features.isdisjoint(_PIECES):
        lengths = tuple(map(chooser.choice, natural.LENGTHS if NATURAL in features else nests.LENGTHS))
    source = _with_what_it_uses(main, sources | SOURCES | nests.SOURCES | natural.SOURCES)
    return RandomProgram(seed, source, tuple(names), tuple(wrt), lengths)

"""Draws a mutant and its inputs from a seed. The compiler has no say, so a seed means the same as that changes."""

import functools
import random
from dataclasses import dataclass, replace

import numpy

from tests.reference import interpreter
from tests.reference.expectation import flat
from tests.reference.fuel import TooLong
from tests.reference.loma_types import Scalar, is_float

from .answers import Interpreted
from .corpus import originals
from .inputs import RARITIES, Input, conformed, length_groups, resized, varied
from .mutations import mutate

# Around the widths of vectors, and of loops unrolled over several.
_SHORT = (9, 12, 16, 17, 19, 24, 33, 40)
# Each of these may need a build of its own, so a mutant gets only two.
_CONSTANT = (1, 1, 2, 3, 4, 5, 7, 8)
_LONG = (31, 64, 65, 100, 257, 1000, 2048, 4099)
_VECTOR = 4
_SAMPLE_FUEL, _SAMPLE_CELLS = 4_000, 400
LONG_INPUTS = 1000
"""Inputs with this number and above may have lengths in the thousands."""


@dataclass(frozen=True)
class Mutant:
    seed: int
    source: str
    entry: str
    sample: list
    precision: int = 64
    wrt: tuple = ()
    rarities: tuple = ()
    transform: str = "grad"
    """Or "value_and_grad". Without the value, more of the function is dead code."""
    history: str = ""
    only: int | None = None
    """The number of the one input to try, while shrinking."""
    off: str | None = None
    """Likewise, the pass to turn off."""

    @functools.cached_property
    def types(self):
        function = interpreter.compile(self.source, self.precision).functions[self.entry]
        return [parameter.type for parameter in function.parameters]

    @property
    def lengths(self):
        return [group[0] for group in length_groups(self.sample, self.types)]

    def numbers(self, start, count):
        return [number for number in range(start, start + count) if self.only in (None, number)]

    def random(self, number):
        return numpy.random.default_rng([self.seed, number])

    def resized(self, lengths, random, most_cells):
        values = resized(self.sample, self.types, lengths, random, most_cells)
        return values and Input(list(map(conformed, values, self.types)))

    def input(self, number):
        """The first is the sample itself."""
        random, is_long = self.random(number), number >= LONG_INPUTS
        constant = numpy.random.default_rng(self.seed).choice(_CONSTANT, 2)
        choices = _LONG if is_long else (0, *constant, *constant, *_SHORT)
        while True:
            lengths = [random.choice(choices) if number and random.random() < 0.65 else n for n in self.lengths]
            if number % 2:
                # A program may need its 3-vectors, whose length is a constant of the build beside an axis over 8.
                lengths = [old if old <= _VECTOR else new for old, new in zip(self.lengths, lengths, strict=True)]
            if given := self.resized(lengths, random, 50_000 if is_long else 2 * _SAMPLE_CELLS):
                return varied(given.values, self.types, self.rarities, random) if number else given


def _fate(mutant):
    """What the interpreter makes of the sample."""
    try:
        runner = Interpreted(mutant)
        runner.fuel = 2 * _SAMPLE_FUEL if mutant.history else _SAMPLE_FUEL
        return "raises" if runner.answer("value", mutant.input(0)).error else "returns"
    except TooLong as error:
        return "endless" if error.while_trips > 100 else "unfit"
    except Exception:
        # The interpreter trusts its source, so a mistake in a mutant can show as any error.
        return "unfit"


@functools.cache
def fitted(original):
    """The original, with its sample cut down until the interpreter runs it quickly; or `None`."""
    function = interpreter.compile(original.source).functions[original.entry]
    if any(
        parameter.direction == "Out" and not hasattr(parameter.type, "element") for parameter in function.parameters
    ):
        return None
    if any(parameter.type == Scalar("function") for parameter in function.parameters):
        return None
    types, chooser = [parameter.type for parameter in function.parameters], numpy.random.default_rng(0)
    sample = list(map(conformed, original.sample(), types))
    lengths = [group[0] for group in length_groups(sample, types)]
    for attempt in range(50):
        # Each group keeps a length of its own, and they stay in order.
        smaller = numpy.minimum(lengths, numpy.cumsum(chooser.integers(2, 6, len(lengths))) + attempt % 2)
        if attempt >= 30:
            # Or else short lengths are kept, and the others may fall below them.
            smaller = [n if n <= _VECTOR + attempt % 2 * 2 else chooser.integers(1, 7) for n in lengths]
        values = resized(sample, types, smaller if attempt else lengths, chooser, _SAMPLE_CELLS)
        if values and _fate(mutant := Mutant(0, original.source, original.entry, values)) == "returns":
            return mutant
    return None


def _ranked(seed):
    """The corpus in a random order that favours small programs. A new program changes only the seeds that it wins."""

    def wait(original):
        lines, has_loops = original.source.count("\n"), "for " in original.source or "np." in original.source
        weight = original.weight * min(1.0, (12 / lines) ** 2) * (1.0 if has_loops else 0.3)
        return random.Random(f"{seed} {original.name}").expovariate(weight)

    return sorted(originals(), key=wait)


def _wrt(mutant, chooser):
    function = interpreter.compile(mutant.source).functions[mutant.entry]
    pairs = enumerate(zip(function.parameters, mutant.sample, strict=True))
    floats = [k for k, (p, value) in pairs if p.direction != "Out" and flat(value, p.type).size]
    if not is_float(function.result) or not floats:
        return ()
    return tuple(floats if chooser.random() < 0.6 else [chooser.choice(floats)])


def draw(seed):
    chooser = random.Random(seed)
    # Most must return on their sample. The other inputs make them raise often enough.
    allowed = {"returns", "endless"} | ({"raises"} if chooser.random() < 0.15 else set())
    precision = 32 if chooser.random() < 0.15 else 64
    rarities = tuple(rarity for rarity in RARITIES if chooser.random() < 0.3)
    for original in _ranked(seed):
        for _ in range(8 if (start := fitted(original)) else 0):
            source, made = mutate(original.source, original.entry, chooser)
            history = f"{original.name} after {', '.join(made)}"
            mutant = Mutant(seed, source, start.entry, start.sample, precision, rarities=rarities, history=history)
            if len(mutant.types) > len(start.sample):
                mutant = replace(mutant, sample=[*start.sample, chooser.choice([-1, -1, 0, 1, 1, 2])])
            if made and (fate := _fate(mutant)) in allowed:
                transform = "grad" if fate == "endless" else chooser.choice(["grad", "value_and_grad"])
                return replace(mutant, wrt=_wrt(mutant, chooser), transform=transform)
    raise LookupError(f"no program of the corpus gives a mutant for seed {seed}")

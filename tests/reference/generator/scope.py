"""What the next statement may read and write. Taking things out of a scope is how a loop is made independent."""

import copy
import itertools
from dataclasses import dataclass

# How often a line may run at the longest length, which keeps the interpreter quick.
COST_LIMIT = 1300
# The inputs keep these extents at 2 or more; any other may be 0.
NEVER_EMPTY = ("d", "2", "3")


@dataclass(frozen=True)
class Shaped:
    """An array. Extents are source text, so equal text means equal length; `form` reads a float from an element."""

    name: str
    extents: tuple
    form: str = "{}"

    @property
    def is_vector(self):
        return len(self.extents) == 1 and self.form == "{}"


@dataclass(frozen=True)
class Helper:
    kind: str
    name: str
    cost: int = 1


class Scope:
    def __init__(self, random, features, helpers=()):
        self.random, self.features, self.helpers = random, features, list(helpers)
        self._counter = itertools.count()
        self.floats, self.ints, self.arrays, self.structs = [], [], [], []
        self.mutable_floats, self.mutable_ints, self.mutable_arrays, self.mutable_structs = [], [], [], []
        # These only receive `+=`, so they tie no iteration to another.
        self.sums, self.scatters = [], []
        # Pairs of an extent and an int that is known to lie within it.
        self.indices = []
        self.index_arrays, self.ragged = [], []
        self.jumps, self.effects = [], []
        self.cost, self.depth = 1, 0

    @property
    def everyday(self):
        return "everyday" in self.features

    def inner(self, repeats=1):
        """Names made in a block stay in it, since some path past the block would leave them unassigned."""
        scope = copy.copy(self)
        vars(scope).update({name: list(value) for name, value in vars(self).items() if type(value) is list})
        scope.cost, scope.depth = self.cost * repeats, self.depth + 1
        return scope

    def affords(self, repeats):
        return self.cost * repeats <= COST_LIMIT

    def fresh(self, stem):
        return f"{stem}{next(self._counter)}"

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, options):
        return self.random.choice(options)

    def weighted(self, options):
        """Tries `(weight, make)` pairs in a random order until one has something to offer."""
        options = [option for option in options if option[0]]
        while True:
            (index,) = self.random.choices(range(len(options)), [weight for weight, _ in options])
            if made := options.pop(index)[1](self):
                return made

    def helper(self, *kinds, repeats=1):
        found = [helper for helper in self.helpers if helper.kind in kinds and self.affords(helper.cost * repeats)]
        return self.pick(found).name if found else None

    def indices_of(self, extent):
        return [index for bound, index in self.indices if bound == extent]

    def reachable(self, arrays):
        return [a for a in arrays if all(extent in NEVER_EMPTY or self.indices_of(extent) for extent in a.extents)]

    def add_float(self, place):
        self.floats.append(place)
        self.mutable_floats.append(place)

    def add_array(self, array):
        self.arrays.append(array)
        self.mutable_arrays.append(array)

    def add_struct(self, place):
        self.structs.append(place)
        self.mutable_structs.append(place)
        self.add_float(f"{place}.x")
        self.add_float(f"{place}.y")

    def hide(self, array):
        self.arrays = [other for other in self.arrays if other.name != array.name]


def repeats_of(extent):
    return int(extent) if extent.isdigit() else 4 if extent == "d" or "rows" in extent else 50


def indented(lines):
    return ["    " + line for line in lines]

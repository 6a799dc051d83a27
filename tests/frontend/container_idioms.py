"""Ordinary Python that uses the containers and the classes beyond the basic ones. See test_idioms.py."""

import enum
import itertools
from collections import Counter, defaultdict, namedtuple
from dataclasses import dataclass, field, fields

import numpy as np

MASSES = {1: 1.008, 6: 12.011, 8: 15.999}
FIXED = {"b", "c"}
SURVEY = np.array([(0.5, 3, "a"), (1.5, 4, "b")], dtype=[("z", float), ("n", int), ("label", "U1")])


def case_a_dict_is_looked_up_by_an_int(x):
    z = int(2 * x[3])
    return MASSES[z], z in MASSES, z + 1 in MASSES, MASSES.get(z + 1, 0.0)


RUNS = {np.float64(0.5): 3.0, 2.0: 4.0}


def case_floats_as_keys(x):
    seen = {value: k for k, value in enumerate(x)}
    return RUNS[x[0]], sum(key * value for key, value in RUNS.items()), seen[2.0], x[0] / 3 in seen


def case_a_missing_key_raises(x):
    return MASSES[int(x[3])]


def case_a_dict_is_built_under_ints(x):
    totals, products = {}, {(0, 0): 1.0}
    for k in range(10 * len(x)):
        totals[k * k % 23] = totals.get(k * k % 23, 0) + x[k % len(x)]
        if k > 0:
            products[k, 0] = products[k - 1, 0] * 0.5 * x[3]
    squares = {n: n * x for n in set(range(len(x)))}
    return np.array(list(totals)), np.array(list(totals.values())), products[7, 0], len(products), squares[2]


def case_defaultdict_and_counter(x):
    change, by_position = defaultdict(float), defaultdict(float)
    for name, value in zip("abab", x, strict=True):
        change[name] += value
    for k, value in enumerate(x):
        by_position[k % 2] += value
    counts = Counter(int(value > 0) for value in x)
    return dict(change), change["c"], by_position[1], counts[1], counts[5], Counter("aab")["a"]


def case_sets(x):
    seen = set()
    for value in x:
        seen.add(int(abs(value)) // 2)
    return len(seen), 1 in seen, [name in FIXED for name in "ab"], sorted({"c", "a"} - FIXED)


def case_sorting_tuples(x):
    by_name = sorted({"b": x, "a": 1.0}.items())
    ranked = sorted((int(value > 0), value) for value in -x)
    return by_name[0][1], ranked[0][1], ranked[-1][1], sorted(["b", "a"], reverse=True)


def case_a_structured_global(x):
    z, n = SURVEY[0]["z"], SURVEY[0]["n"]
    return x[:2] * SURVEY["z"], z * n, sum(row["n"] for row in SURVEY), SURVEY[SURVEY["n"] > 3]["z"]


class Kernel(enum.Enum):
    BOX = "box"
    TENT = 2.5


def case_enums(x, kernel=Kernel.TENT):
    return x * kernel.value if kernel is Kernel.TENT else 0.0, kernel == Kernel.BOX, kernel.name


@dataclass
class Weights:
    scale: float = field(default=1.0, kw_only=True)
    first: float = 2.0


Pair = namedtuple("Pair", "left right")


def case_introspection(x):
    weights, pair = Weights(x[0]), Pair(x[0], x[1])
    total = sum(getattr(weights, each.name) * 2**k for k, each in enumerate(fields(weights)))
    return total, type(pair)(*reversed(pair)).left, pair._fields, weights.__dict__


class Base:
    weight_a = 2.0

    def __init__(self):
        self.__own = 1.0

    def size(self):
        return self.__own


class Left(Base):
    def size(self):
        return 10 + super().size()


class Right(Base):
    def size(self):
        return 100 + super().size()


class Both(Left, Right):
    def __init__(self):
        super().__init__()
        self.__own = 2.0

    def __getattr__(self, name):
        return 7.0


def case_inheritance(x):
    both = Both()
    return both.size(), isinstance(both, Right), both.missing, [getattr(Base(), f"weight_{k}", 0.0) for k in "ab"]


class Samples:
    def __init__(self, values):
        self.values = values

    def __len__(self):
        return len(self.values)

    def __getitem__(self, k):
        return self.values[k] * 2


class Line:
    def __init__(self, points, slope, offset):
        self.heights = slope * points + offset


def case_a_starred_array_goes_to_a_class(x):
    return Line(x[2:], *x[:2]).heights


def case_an_object_is_iterated(x):
    return sum(value for value in Samples(x))


def case_an_endless_count(x):
    for k in itertools.count(1):
        if k * x[0] > 3:
            break
    return k


ramp = np.vectorize(lambda t: t if t > 0 else 0.0)


def case_a_global_vectorize(x):
    return ramp(x)


def safe_log(t):
    t = np.asarray(t, dtype=float)
    out, positive = np.zeros_like(t), t > 0
    out[positive] = np.log(t[positive])
    return np.where(~positive, -1.0, out)


def case_a_helper_for_numbers_and_arrays(x):
    return safe_log(x), safe_log(x[0]), safe_log(x[1])


def case_out(x):
    y, z = x * 1, np.zeros(len(x))
    np.maximum(y, 0.0, out=y)
    np.log(y, out=z, where=y > 0)
    return y, z, np.exp(y, out=y)


def case_small_ints(x):
    pixels = (100 * x).astype(int).astype(np.uint8)
    return pixels / np.iinfo(np.uint8).max, (100 * x).astype(int).astype(np.int8), np.zeros(2, np.int16)


class Shape(str, enum.Enum):  # noqa: UP042
    ROUND = "round"


class Dial:
    def __init__(self, angle):
        self.angle = angle

    @property
    def angle(self):
        return self._angle

    @angle.setter
    def angle(self, value):
        self._angle = abs(value)


def case_setters_and_enums_of_text(x):
    return Dial(x[1]).angle, Shape.ROUND == "round", Shape.ROUND.value


def case_equal_numbers_are_one_key(x):
    halves = {k / 2: k for k in range(5 * len(x))}
    return halves[len(x)], {len(x): 1.0, 4.0: 2.0}[4], 2 in set(x)

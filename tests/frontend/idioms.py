"""Ordinary Python, without annotations. Each function whose name starts with `case_` is called with a vector."""

import copy
import functools
import itertools
import math
from collections import namedtuple
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

SETTINGS = {"rate": 0.5, "steps": 3, "name": "fast", "weights": np.array([1.0, 2.0, 3.0, 4.0])}
ORDERS = [1, 2, 3]
Point = namedtuple("Point", "x y")


def double(x):
    return 2 * x


def case_one_helper_for_numbers_and_arrays(x):
    return double(x[0]) + double(x).sum() + double(3)


def case_each_assignment_has_its_own_type(x):
    n = len(x)
    n = n / 2
    x = x.reshape(2, 2)
    x = x[1].sum()
    return x * n


def case_sum_of_arrays_starts_from_zero(x):
    total = 0
    for k in range(len(x)):
        total += x * k
    return total


def case_none_until_the_first_iteration(x):
    best, previous, total = None, None, 0.0
    for value in x:
        if best is None or value < best:
            best = value
        if previous is not None:
            total += value * previous
        previous = value
    return best + total


def case_assigned_only_in_a_loop(x):
    for k in range(len(x)):
        last = x[k] ** 2
    return last


def case_list_built_by_append(x):
    states = [x]
    for k in range(len(x) * 3):
        states.append(states[-1] * 0.5 + k)
    return np.array(states)[:, 1]


def case_list_with_a_filter(x):
    kept = []
    for value in x:
        if value > 0:
            kept.append(value**2)
    return len(kept), sum(kept), kept


def case_lists_join_repeat_and_copy(x):
    first = [x[0], x[1]] + [1.0] * 2
    before = first[:]
    alias = first
    alias[0] = 7.0
    return before, first, [0] * len(x)


def case_a_list_of_ints_takes_floats(x):
    counts = [0] * len(x)
    for k in range(len(x)):
        counts[k] += x[k]
    return counts


def case_a_list_refers_to_its_rows(x):
    u, v = x * 1.0, x * 2.0
    rows = [u, v]
    u[0] = 100.0
    table = [[1.0, 2.0], [3.0, 4.0]]
    table[0], table[1] = table[1], table[0]
    return rows[0][0], table[0][1], table[1][0]


def case_comprehensions(x):
    squares = [value**2 for value in x]
    pairs = [x[i] * x[j] for i in range(len(x)) for j in range(i) if i + j != 3]
    grid = np.array([[a - b for b in x] for a in x])
    return squares, pairs, grid, sum(k * value for k, value in enumerate(x, 1)), max(abs(v) for v in x)


def case_a_comprehension_hides_a_local(x):
    k = x[0]
    return [k for k in range(3)], k, [x for x in x]  # noqa: C416


def case_closures_bind_late(x):
    scale = 2.0

    def scaled(y, shift=1.0):
        return scale * y + shift

    first = scaled(x[0])
    scale = x[1]
    return first, scaled(x[0], shift=0.0), (lambda a, b=scale: a * b)(x[2])


def adder(amount):
    return lambda y: y + amount


def twice(function, y):
    return function(function(y))


def case_functions_as_values(x):
    steps = [np.sin, double, adder(x[0]), functools.partial(twice, math.cos)]
    y = x[1]
    for step in steps:
        y = step(y)
    return y


def spread(first, *rest, scale=1.0, **options):
    return scale * (first + sum(rest)) + options.get("shift", 0)


def three(a, b, c):
    return a - b * c


def case_starred_arguments(x):
    head, *tail = x
    return spread(x[0], x[1], x[2], scale=2.0, shift=1), three(*x[:3]), spread(**{"first": head}), tail


def optional(x, weights=None, kind="plain"):
    if weights is None:
        weights = np.ones(len(x))
    if kind == "plain":
        return weights @ x
    if kind in ("square", "quadratic"):
        return weights @ x**2
    raise ValueError(f"unknown kind {kind}")


def case_defaults_and_text(x):
    return optional(x), optional(x, SETTINGS["weights"], kind="square")


def case_dicts(x):
    options = dict(SETTINGS, rate=x[0])
    options["extra"] = 2
    named = {f"w{k}": x[k] for k in range(3)}
    both = dict(zip(["a", "b"], x, strict=False))
    return options["rate"] * options["steps"] * options["extra"], sum(named.values()), named, both["b"]


@dataclass
class Model:
    rate: float = 0.5
    history: list = field(default_factory=list)

    @property
    def half(self):
        return self.rate / 2

    def step(self, y):
        self.history.append(y)
        return y * self.half


class Base:
    unit = 10.0

    def __init__(self, gain):
        self.gain = gain

    def __call__(self, y):
        return self.gain * y * self.unit


class Counter(Base):
    def __init__(self, gain):
        super().__init__(2 * gain)
        self.total = 0

    def add(self, y):
        self.total += self(y)


class State(NamedTuple):
    position: float
    speed: float = 1.0


def case_classes(x):
    model, counter, state = Model(rate=x[0]), Counter(x[1]), State(x[2])
    for value in x:
        counter.add(model.step(value))
        state = state._replace(position=state.position + state.speed * value)
    position, _ = state
    return counter.total, model.history, position, replace(Model(), rate=3.0).half, Point(1, x[0]).y


def power(y, n):
    return 1 if n == 0 else y * power(y, n - 1)


def fibonacci(n):
    if n < 2:
        return n
    return fibonacci(n - 1) + fibonacci(n - 2)


def case_recursion(x):
    return fibonacci(10), repeated(x[0], 3)


def repeated(y, n):
    if n == 0:
        return 1
    return y * repeated(y, n - 1)


def case_recursion_in_an_expression(x):
    return power(x[0], 3)


def case_tuples(x):
    shape = x.shape + (1,)
    total = 0.0
    for order, value in zip(ORDERS, (x[0], x[1], 2), strict=True):
        if value > 5:
            continue
        total += value**order
    for part in (x, x.reshape(shape), 3.0):
        total += np.sum(part * np.ones(1))
        if total > 1e9:
            break
    return total, ORDERS[int(x[0] > 0)], shape[::-1]


def case_pythons_own_builtins(x):
    m = x.reshape(2, 2)
    return sum(m), min(x[0], 2), max(x), pow(2, 3), list(map(double, x)), min(x, key=abs), isinstance(x, np.ndarray)


def case_grids(x):
    m, total = x.reshape(2, 2), 0.0
    for at in np.ndindex(m.shape):
        total += m[at] * at[0]
    for i, j in itertools.product(range(2), range(len(m))):
        total += m[i, j] * j
    return total + sum(a * b for a, b in itertools.combinations(x, 2)) + sum(a * a for a, _ in itertools.pairwise(x))


def case_walrus_and_or(x):
    y, steps = x[0], 0
    while (size := abs(y)) > 0.01:
        y, steps = y / 2, steps + 1
    return size, steps or 7, (None or x[1])


def case_copies(x):
    original = {"a": x * 1.0, "b": [1.0, 2.0]}
    clone = copy.deepcopy(original)
    clone["a"][0] = 5.0
    return original["a"][0], clone["a"][0]


def case_a_ring(x):
    return sum(x[i] * x[i - 1] for i in range(len(x)))

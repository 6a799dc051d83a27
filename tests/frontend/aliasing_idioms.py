"""Ordinary Python in which an object has several names, or a function keeps state. See test_idioms.py."""

import copy
from dataclasses import dataclass

import numpy as np

EDGES = np.array([2, 0, 2])


class Car:
    def __init__(self, position):
        self.position, self.speed = position, 0

    def follow(self, leader):
        self.speed += 0.1 * (leader.position - self.position)
        self.position += self.speed


def case_objects_in_a_list_are_changed(x):
    cars = [Car(position) for position in x]
    first = cars[0]
    for _ in range(3):
        for leader, car in zip(cars, cars[1:], strict=False):
            car.follow(leader)
        first.position -= 1
        cars[-1].follow(cars[-1])
    return np.array([car.position for car in cars])


def drive(cars):
    for car in cars:
        car.speed = car.speed + car.position


def case_a_callee_changes_the_objects_of_a_list(x):
    car = Car(x[0])
    cars = [car, Car(x[1]), car]
    clone = copy.copy(car)
    drive(cars)
    return car.speed, cars[1].speed, float(clone.speed)


@dataclass
class Body:
    at: np.ndarray
    mass: float = 1.0


def case_an_attribute_that_is_an_array_is_replaced(x):
    bodies = [Body(row) for row in x.reshape(2, 2)]
    old = bodies[0].at
    for body in bodies:
        body.at = 2 * body.at
    return old, bodies[0].at, bodies[1].mass


def case_dicts_with_two_names(x):
    inner = {"k": 0}
    outer, agents = {"inner": inner}, [{"wealth": value} for value in x]
    inner["k"] = x[0]
    for agent in agents:
        agent["wealth"] *= 2
    return outer["inner"]["k"], sum(agent["wealth"] for agent in agents)


def make_sum():
    total = 0

    def add(value):
        nonlocal total
        total += value

    return add, lambda: total


def case_nonlocal(x):
    add, total = make_sum()
    calls = 0

    def visit(value):
        nonlocal calls, x
        calls, x = calls + 1, x * 0.5
        add(value)

    for value in x:
        visit(value)
    return total(), calls, x


def case_a_nested_function_appends(x):
    residuals = []

    def add(value):
        residuals.append(value**2)

    def descend(n):
        if n > 0:
            residuals.append(x[n])
            descend(n - 1)

    for value in x:
        add(value)
    descend(len(x) - 1)
    return np.array(residuals)


def case_an_empty_list_is_extended(x):
    parts, more = [], []
    parts.extend([x, 2 * x])
    more += [x[0]]
    return np.concatenate(parts), more


class Tally:
    def __init__(self):
        self.count, self.total = 0, 0.0

    def step(self, x):
        self.count += 1
        return x

    def add(self, x):
        self.total += self.count * x


def case_an_argument_changes_the_receiver(x):
    tally = Tally()
    tally.add(tally.step(x[0]))
    return tally.count, tally.total


class Grid:
    def __init__(self, n):
        self.edges, self.values = EDGES, np.zeros(n)


def case_a_global_beside_an_array_that_is_written(x):
    grid, y = Grid(len(x)), x * 1
    grid.values[grid.edges[0]] = x[0]
    y[EDGES] += 1
    np.add.at(y, EDGES, x[:3])
    return grid.values, y


def case_an_array_of_ints_truncates_until_it_is_replaced(x):
    u = first = np.array([3, 1, 1, 0])
    for _ in range(len(x) - 2):
        u[0] = x[0]
        u = 0.5 * (u + np.roll(u, 1))
    return u, first


def steps(y, n):
    y = y.copy()
    yield y
    for _ in range(n):
        y *= 0.5
        yield y


def pairs(x):
    for i in range(len(x)):
        if x[i] > 2.5:
            return
        yield from ((i, j) for j in range(i))


def case_generators(x):
    total = 0.0
    for y in steps(x, len(x)):
        total += y @ y
    return total, sum(x[i] * x[j] for i, j in pairs(x)), next(k for k, value in enumerate(x) if value > 1)


def accumulate(a, out):
    np.cumsum(a, out=out)


def case_a_helper_that_only_fills_an_array(x):
    y = np.zeros(len(x))
    accumulate(x, y)
    return y


def case_boxing_leaves_other_instances_as_they_are(x):
    shared = other = Body(x[:2])
    other.at = x[2:]
    counts = np.zeros(2, int)
    plain, listed = Body(counts), Body([1.0, 2.0])
    plain.at[0] = 2.7
    return shared.at, counts, listed.at * 2


def chunks(a):
    seen = np.zeros(1)
    for k in range(0, len(a), 2):
        seen[0] = k
        yield a[k : k + 2]


def case_a_generator_of_views(x):
    y = x * 1
    for chunk in chunks(y):
        chunk *= 2
    return y


def case_any_and_next_stop_at_the_first(x):
    return any(x[k] > 1 for k in range(99)), all(x[k] < 1 for k in range(99)), next(k for k in range(2**40) if k > x[3])


def widen(seen, items, entries):
    seen |= {7}
    items += [1.0]
    entries |= {"b": 2.0}


def case_operators_in_place_reach_the_caller(x):
    seen, items, entries = {1}, [x[0]], {"a": x[0]}
    widen(seen, items, entries)
    return len(seen), items, entries


def case_a_loop_sees_the_values_that_it_changes(x):
    entries, total = {0: x[0], 1: x[1]}, 0.0
    for key, value in entries.items():
        if key + 1 in entries:
            entries[key + 1] += value
        total += value
    del entries[0]
    return total, entries


def height(node, gaps):
    return 0.0 if isinstance(node, str) else max(height(child, gaps) for child in node) + next(gaps)


def case_an_iterator_keeps_its_place(x):
    gaps = iter(x)
    return height((("a", "b"), ("c", "d")), gaps), sum(gap for gap in gaps)

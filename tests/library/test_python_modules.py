"""Python's own functions, and the methods of its lists and dicts."""

import collections
import copy
import dataclasses
import functools
import itertools
import operator
import sys
from types import SimpleNamespace

import numpy as np

from tests.frontend import container_idioms
from tests.library.against_originals import array, case, test_of


@dataclasses.dataclass
class Point:
    x: float
    y: float = 1.0


SPACE = SimpleNamespace(scale=2.0)


def list_methods(x):
    items = list(x)
    items.extend([1.0, 2.0])
    items += [x[0]]
    items.insert(1, 5.0)
    last, first = items.pop(), items.pop(0)
    items.reverse()
    ordered = items.copy()
    ordered.sort(reverse=True)
    ordered[:2] = [0.0, 0.0]
    return items, ordered, first, last, items.index(5.0), items.count(1.0), 2.0 in items, items == ordered


def dict_methods(x):
    table = {"a": x[0]} | {"b": x[1]}
    table.update(c=x[2])
    table.setdefault("a", 9.0)
    removed = table.pop("b")
    return table.copy(), removed, table.pop("z", 3), table.get("z", 4), list(table.keys()), list(table.items())


def operators(x):
    a, b = x[0], x[1]
    arithmetic = [operator.add, operator.sub, operator.mul, operator.truediv]
    tests = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
    return [f(a, b) for f in arithmetic + tests], operator.pow(a, 2), operator.neg(a), operator.matmul(x, x)


def instances(x):
    point = dataclasses.replace(Point(x[0]), y=x[1])
    nested = copy.deepcopy({"points": [point], "x": x})
    return dataclasses.asdict(point), dataclasses.astuple(copy.copy(point)), vars(nested["points"][0]), SPACE.scale


def queues(x):
    window, totals = collections.deque([1.0], maxlen=2), collections.OrderedDict(sum=0.0)
    for value in x:
        window.append(value)
        totals["sum"] += sum(window) * window[0]
    window.appendleft(5.0)
    return totals["sum"], window.popleft(), window.pop()


CASES = {
    "list": case(list_methods, array(4)),
    "dict": case(dict_methods, array(3), smooth=False),
    "builtins.sum builtins.min builtins.max": case(
        lambda x: (sum(x, 1.0), min(x[0], key=abs), max(x[1], key=np.cos, default=0.0), min((1, 2.5), default=9)),
        array(2, 3),
    ),
    "builtins.any builtins.all builtins.pow builtins.str": case(
        lambda x: (any((x[0] > 5, 2)), all(()), any([]), pow(x[0], 3), "W" + str(2)), array(2), smooth=False
    ),
    "builtins.sorted builtins.map builtins.filter": case(
        lambda x: (sorted(x, key=abs), list(map(max, x, x[::-1])), list(filter(lambda v: v > 0, x))), array(5)
    ),
    "functools.partial functools.reduce": case(
        lambda x: (functools.reduce(operator.mul, x), functools.reduce(functools.partial(np.maximum), x, 0.0)), array(4)
    ),
    "itertools.accumulate itertools.chain itertools.combinations itertools.pairwise": case(
        lambda x: (
            list(itertools.accumulate(x, initial=1.0)),
            list(itertools.chain(x, x[:2])),
            list(itertools.combinations(x, 3)),
            list(itertools.pairwise(x)),
        ),
        array(4),
    ),
    "operator.add operator.sub operator.mul operator.truediv operator.pow operator.matmul operator.neg "
    "operator.lt operator.le operator.gt operator.ge operator.eq operator.ne": case(operators, array(2), smooth=False),
    "dataclasses.replace dataclasses.asdict dataclasses.astuple copy.copy copy.deepcopy builtins.vars": case(
        instances, array(2), smooth=False
    ),
    "itertools.combinations_with_replacement itertools.permutations itertools.starmap itertools.repeat "
    "itertools.islice builtins.iter builtins.next": case(
        lambda x: (
            list(itertools.starmap(operator.mul, itertools.combinations_with_replacement(x, 2))),
            list(itertools.islice(itertools.permutations(x, 2), 1, 4)),
            list(itertools.permutations((0, 1, 2))),
            (list(itertools.repeat(x[0], 2)), next(iter(x)), next((v for v in x if v > 5), 0.0)),
        ),
        array(3),
    ),
    "collections.defaultdict collections.Counter": case(
        container_idioms.case_defaultdict_and_counter, array(4), smooth=False
    ),
    "collections.deque collections.OrderedDict": case(queues, array(4)),
    "builtins.set builtins.frozenset": case(container_idioms.case_sets, 3 * array(4), smooth=False),
    "dataclasses.fields": case(container_idioms.case_introspection, array(2), smooth=False),
    "sys.float_info sys.maxsize": case(lambda: (sys.float_info.epsilon, sys.float_info.min, sys.maxsize)),
    "numpy.setdiff1d numpy.intersect1d numpy.union1d": case(
        lambda a, b: (np.setdiff1d(a, b), np.intersect1d(a, b), np.union1d(a, b)),
        np.array([3, 1, 1, 7]),
        np.array([7, 0]),
        edges=[(np.zeros(0, int), np.array([1]))],
    ),
}
test_against_originals = test_of(CASES)

"""Looks for work that grows faster than that of the function with every pass off.

The *excess* of a call is its counted cost, over the steps of that function plus the size of its arguments. No pass may
make the excess grow with the input, and neither may differentiation.
"""

import itertools

import numpy

from tests.reference.comparison import Mismatch

from .counting import OverBudget

# The lengths at which to compare: the first pair for which the plain function is quick enough.
_SIZES = ((250, 4000), (60, 1000), (15, 240))
MOST_STEPS = 400_000
_MOST_SCALINGS = 4
# An excess below the first is always fine, and one above the second never. In between, it must not have grown.
_FAIR_EXCESS, _ABSURD_EXCESS = 20, 2000
# A quadratic run's grows 16 times between the sizes.
_MOST_GROWTH = 4


def _scalings(mutant):
    """Sets of lengths that grow while the others stay: all of them, and a few others."""
    groups = range(len(mutant.lengths))
    parts = [part for count in (1, 2) for part in itertools.combinations(groups, count) if count < len(groups)]
    order = mutant.random(0).permutation(len(parts))
    return [tuple(groups), *(parts[k] for k in order)][:_MOST_SCALINGS] if groups else []


def _measured(mutant, plain, scaled, size):
    """An input, and the cost that it is entitled to; or `None` if the function fails or is slow on it."""
    lengths = [size if k in scaled else length for k, length in enumerate(mutant.lengths)]
    if not (given := mutant.resized(lengths, mutant.random(size), MOST_STEPS)):
        return None
    try:
        answer = plain.answer("value", given)
    except OverBudget:
        return None
    # A NaN would have the gradient built a second time, with guards.
    if answer.error or not numpy.isfinite(answer.numbers.get("result", 0)).all():
        return None
    return given, plain.cost.steps + given.size + 20


def assert_no_growth(mutant, plain, optimised, order):
    """`plain` and `optimised` are counted builds. Gives the number of scalings that could be measured."""
    measured = 0
    for scaled in _scalings(mutant):
        for sizes in _SIZES:
            large = _measured(mutant, plain, scaled, sizes[1])
            if small := large and _measured(mutant, plain, scaled, sizes[0]):
                break
        else:
            continue
        most = _ABSURD_EXCESS
        for size, (given, entitled) in zip(sizes, (small, large), strict=True):
            optimised.budget = most * entitled
            try:
                optimised.answer(order, given)
            except OverBudget as error:
                lengths = f"lengths {[mutant.lengths[k] for k in scaled]} made {size}"
                raise Mismatch("growth", f"over {most:.0f} times {entitled} steps with {lengths}: {error}") from None
            most = max(_FAIR_EXCESS, _MOST_GROWTH * optimised.cost.total / entitled)
        measured += 1
    return measured

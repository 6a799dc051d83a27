"""Notices when a right compiler, rounding differently, could get a different answer."""

import math

from .duals import components, primal

NOT_FINITE = "not finite"


def _is_short(x):
    """Small multiples of 1/1024 come out of exact arithmetic, on which every compiler agrees."""
    return type(x) is not float or (abs(x) < 1e6 and (x * 1024).is_integer())


def _is_exact(x):
    value, *slopes = components(x)
    return _is_short(value) and not slopes


class Doubts:
    """The reasons why a run should not be compared. The run itself goes on, and follows the language."""

    def __init__(self):
        self.reasons = set()
        self.margin = 1e-7
        self.huge, self.tiny = 1e5, 0.0

    def expect_single_precision(self):
        self.margin, self.huge, self.tiny = 2e-4, 1e3, 1e-30

    def _near(self, a, b):
        return abs(a - b) < self.margin * (1.0 + abs(a))

    def comparison(self, a, b):
        if a is not b and self._near(primal(a), primal(b)) and not (_is_exact(a) and _is_exact(b)):
            self.reasons.add("near tie")

    def kink(self, a, b):
        """Either side of a kink has the same value, so only a difference in slopes matters."""
        if self._near(primal(a), primal(b)):
            left, right = ([slope for slope in components(x)[1:] if slope] for x in (a, b))
            if len(left) != len(right) or not all(map(self._near, left, right)):
                self.reasons.add("near a kink")

    def rounding(self, x):
        value = primal(x)
        if math.isfinite(value) and self._near(value, round(value)) and not _is_exact(x):
            self.reasons.add("near an integer")

    def formatting(self, value, specification):
        step = self.margin * 0.1 * abs(value)
        if format(value - step, specification) != format(value + step, specification):
            self.reasons.add("near a printed digit")

    def overflow(self):
        """An int has overflowed where the language does not promise Python's value."""
        self.reasons.add("overflow")

    def size(self, x):
        if 0 < abs(primal(x)) < self.tiny:
            self.reasons.add("tiny value")
        if not abs(primal(x)) < self.huge:
            self.reasons.add("huge value" if math.isfinite(primal(x)) else NOT_FINITE)

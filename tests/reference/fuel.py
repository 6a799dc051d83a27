"""Bounds the interpreter's work without a clock: changing a statement can leave a loop that never ends."""

import math


class TooLong(Exception):
    """The program used up its fuel."""

    while_trips = 0
    """The most iterations that one `while` loop had made, among those that were running."""


class Fuel:
    """A unit is one operation, iteration or call, or one cell of a new array or view."""

    def __init__(self):
        self.left = math.inf

    def spend(self, amount=1):
        self.left -= amount
        if self.left < 0:
            raise TooLong
